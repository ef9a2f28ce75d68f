package input

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func listNames(t *testing.T, in spec.Input, leaveOut ...string) (names []string, err error) {
	files, err := listFiles(t.Context(), in, leaveOut...)
	for _, f := range files {
		names = append(names, strings.TrimPrefix(f.Path, in.Dir+"/"))
	}
	return names, err
}

func TestPatternsAndExclusions(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "_job[1]")
	for _, name := range []string{"in/a.log", "in/b.tmp", "in/old/c.log", "in/old/deep/d.log", "in/.git/e.log", "in/work/f.log"} {
		write(t, filepath.Join(dir, name), "x")
	}
	must(t, os.Symlink("..", filepath.Join(dir, "in/old/up")))
	const all = "in/a.log in/b.tmp in/old/c.log in/old/deep/d.log"
	for _, c := range []struct {
		path, exclude string
		recursive     bool
		want          string
	}{
		{".", "", true, all},
		{"in/**", "", false, all},
		{"in/**", "", true, all},
		{"**/**/*", "", false, all},
		{"in/**/*.log", "", false, "in/a.log in/old/c.log in/old/deep/d.log"},
		{"**/deep", "", false, "in/old/deep/d.log"},
		{"in/*/*.log", "", false, "in/.git/e.log in/old/c.log"},
		{"in/{old/{c,x},a}.log", "", false, "in/a.log in/old/c.log"},
		{"in/{b..a}.*", "", false, "in/a.log in/b.tmp"},
		{"in/**/*.log", "{b..d}.log", false, "in/a.log"},
		{"../*/in/a.*", "", false, "in/a.log"},
		{"in", "old", false, "in/a.log in/b.tmp"},
		{"in", "*.log", true, "in/b.tmp"},
		{"in", "./in/old/deep/", true, "in/a.log in/b.tmp in/old/c.log"},
		{"in", "old/c.log", true, all},
		{"in", "/**/old", true, "in/a.log in/b.tmp"},
		{"in/**/*.log", "deep", false, "in/a.log in/old/c.log"},
		{"in/*.tmp", "b.*", false, ""},
		{"in/old/c.log", "old", false, ""},
		{"in/a.log", "_job*", false, "in/a.log"},
	} {
		in := spec.Input{Dir: dir, Paths: []string{c.path}, Exclude: strings.Fields(c.exclude), Recursive: c.recursive}
		got, err := listNames(t, in, filepath.Join(dir, "in/work"))
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "d\xff"), 0o755); err != nil {
		t.Skip("the file system refuses such names")
	}
	write(t, filepath.Join(dir, "d\xff/\xfe1"), "x")
	write(t, filepath.Join(dir, "d\xff/\xfd1"), "x")
	got, err := listNames(t, spec.Input{Dir: dir, Paths: []string{"*/\xfe?"}})
	if err != nil || !slices.Equal(got, []string{"d\xff/\xfe1"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if got := fault("\xff", "bad").Error(); got != `input "\xff": bad` {
		t.Errorf("got %s", got)
	}
}

func TestListRefusals(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	for path, phrase := range map[string]string{
		"pipe": "not a regular file", "p*": "not a regular file", ".": "not a regular file",
		"": "empty path", strings.Repeat("{a/,b/}", 20): "braces", "{1..999999999}": "more than 100000",
	} {
		_, err := listNames(t, spec.Input{Dir: dir, Paths: []string{path}})
		_ = wantFault(t, err, phrase)
	}
	_, err := listNames(t, spec.Input{Dir: dir, Exclude: []string{"[a"}})
	_ = wantFault(t, err, "input.exclude")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := listFiles(ctx, spec.Input{Dir: dir, Paths: []string{"."}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func TestUnreadable(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads everything")
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "file"), []byte("x"), 0))
	must(t, os.Mkdir(filepath.Join(dir, "closed"), 0))
	files, err := listFiles(t.Context(), spec.Input{Dir: dir, Paths: []string{"file"}})
	must(t, err)
	_, refused, err := Check(files, desc.ReadOptions{})
	must(t, err)
	_ = wantFault(t, TooManyBad(refused, 0), "permission denied")
	for _, path := range []string{"closed", "*/x*", "**/file"} {
		_, err = listNames(t, spec.Input{Dir: dir, Paths: []string{path}})
		_ = wantFault(t, err, "permission denied")
	}
}

func TestManyBraces(t *testing.T) {
	dir, name, braces := t.TempDir(), strings.Repeat("a", 60), strings.Repeat("{a,a}", 60)
	write(t, filepath.Join(dir, "d", name), "x")
	got, err := listNames(t, spec.Input{Dir: dir, Paths: []string{"d/" + braces}, Exclude: []string{braces + "b", "d/" + braces + "b"}})
	if err != nil || !slices.Equal(got, []string{"d/" + name}) {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = listNames(t, spec.Input{Dir: dir, Paths: []string{"d/" + braces + "b"}})
	_ = wantFault(t, err, "matches no files")
	_, err = listNames(t, spec.Input{Dir: dir, Exclude: []string{strings.Repeat("{a/,a/}", 60)}})
	_ = wantFault(t, err, "braces")
}

func TestNoAdviceToReadNamedOutputs(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"_SUCCESS", "part-m-00000", "rejects/part-m-00000"} {
		write(t, filepath.Join(dir, "runs/kept", name), "x")
	}
	for _, path := range []string{"runs", "runs/*", "runs/kept"} {
		_, err := listNames(t, spec.Input{Dir: dir, Paths: []string{path}})
		if problem := wantFault(t, err, "a job's output").Problem; strings.Contains(problem, "recursive") {
			t.Errorf("%s: %s", path, problem)
		}
	}
}

func TestFIFOInAFilesPlace(t *testing.T) {
	files := listed(t, "f", "x")
	must(t, os.Remove(files[0].Path))
	must(t, syscall.Mkfifo(files[0].Path, 0o644))
	opened, err := openListed(t.Context(), &files[0])
	must(t, err)
	_ = wantFault(t, verifyListed(&files[0], opened, new(endsBuffer)), "replaced")
	opened.Release()
}
