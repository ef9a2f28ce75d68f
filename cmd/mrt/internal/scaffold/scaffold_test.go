package scaffold

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSDKNeedsAreWhatItImports(t *testing.T) {
	var imported []string
	for _, goos := range []string{"linux", "darwin"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", "../../../../plugin-sdk/...")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+goos), t.Output()
		out, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		imported = append(imported, strings.Fields(string(out))...)
	}
	slices.Sort(imported)
	if imported = slices.Compact(imported); !slices.Equal(sdkNeeds, imported) {
		t.Errorf("sdkNeeds should be %q", imported)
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
