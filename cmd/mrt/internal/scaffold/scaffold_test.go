package scaffold

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// goList returns the sorted, distinct words that go list prints for any of the platforms that mrt runs on.
func goList(t *testing.T, args ...string) (words []string) {
	for _, goos := range []string{"linux", "darwin"} {
		list := exec.Command("go", append([]string{"list"}, args...)...)
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+goos), t.Output()
		out, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		words = append(words, strings.Fields(strings.ReplaceAll(string(out), mrtModule+"/", ""))...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func TestPublicPackagesAreWhatGoLists(t *testing.T) {
	listed := slices.DeleteFunc(goList(t, mrtModule+"/plugin-sdk/..."), func(dir string) bool { return strings.Contains(dir, "/internal/") })
	if !slices.Equal(publicPackages, listed) {
		t.Errorf("publicPackages should be %q", listed)
	}
}

func TestCopyHasExactlyWhatAPackageNeeds(t *testing.T) {
	for _, dir := range publicPackages {
		c, err := newSDKCopy([]string{dir})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for name := range c.source {
			got = append(got, path.Dir(name))
		}
		for _, r := range c.module.Require {
			got = append(got, r.Mod.Path)
		}
		slices.Sort(got)
		got = slices.Compact(got)
		want := goList(t, "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.ImportPath}}{{else}}{{.Path}}{{end}}{{end}}", mrtModule+"/"+dir)
		if !slices.Equal(got, want) {
			t.Errorf("the copy of %s has the packages and modules\n%q, and needs\n%q: mend sdkDependencies", dir, got, want)
		}
	}
}

func TestModulePath(t *testing.T) {
	for dir, want := range map[string]string{
		"traffic": "traffic", "log": "log", "My Job (2)": "my-job-2", "-x.": "x", "a\"b\nc": "a-b-c",
		"日志": "job", "...": "job", "con": "job", "v1": "job", "vendor": "job",
	} {
		if got := modulePath(dir); got != "example.com/"+want {
			t.Errorf("modulePath(%q) = %q, want example.com/%s", dir, got, want)
		}
	}
}
