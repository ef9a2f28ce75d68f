package code

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAStampNoticesEveryChange(t *testing.T) {
	t.Parallel()
	goTool, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	write := func(root, name, text string) {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	// Each file is written to a module of its own. Only the job's data leaves the stamp whole.
	roots := map[string]string{"job/data.csv": "", "job/main.go": "", "job/new.go": "", "lib/lib.go": "", "lib/go.mod": "", "job/go.mod": "", "go.work": "", "embed": ""}
	for name := range roots {
		root := t.TempDir()
		roots[name] = root
		write(root, "job/go.mod", "module job\ngo 1.22\nrequire lib v0.0.0\nreplace lib => ../lib\n")
		write(root, "job/main.go", "package main\nimport _ \"lib\"\nfunc main() {}\n")
		write(root, "lib/go.mod", "module lib\n")
		write(root, "lib/lib.go", "package lib\n")
	}
	write(roots["embed"], "job/text.go", "package main\nimport _ \"embed\"\n//go:embed go.mod\nvar text string\n")
	records := map[string][]byte{}
	for name, root := range roots {
		s := findStamp(t.Context(), goTool, root+"/job")
		records[name] = s.record(s.sum(), "binary")
		if stampHolds(records[name], goTool, "binary") == (name == "embed") || stampHolds(records[name], goTool, "another") {
			t.Errorf("%s: before any change, the stamp is %q", name, records[name])
		}
		old, _ := os.ReadFile(filepath.Join(root, name))
		write(root, name, string(old)+"\n")
	}
	for name, record := range records {
		if holds := stampHolds(record, goTool, "binary"); holds != (name == "job/data.csv") {
			t.Errorf("after %s was written, the stamp holds: %v", name, holds)
		}
	}
}

func TestAGuessOfTheDirectoriesIsChecked(t *testing.T) {
	t.Parallel()
	goTool, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	var record []byte
	build := func(meanwhile func()) (holds bool) {
		recordFor := beginStamp(t.Context(), record, goTool, root)
		meanwhile()
		record = recordFor("binary")
		return stampHolds(record, goTool, "binary")
	}
	write("go.mod", "module job\ngo 1.22\n")
	write("lib/lib.go", "package lib\n")
	write("main.go", "package main\nfunc main() {}\n")
	if !build(func() {}) {
		t.Error("a first build has no stamp")
	}
	write("main.go", "package main\nimport _ \"job/lib\"\nfunc main() {}\n")
	if build(func() {}) {
		t.Error("a stamp holds that lacks a directory")
	}
	if !build(func() {}) {
		t.Error("the build after a new import has no stamp")
	}
	if build(func() { write("lib/lib.go", "package lib // edited\n") }) {
		t.Error("a stamp holds although a file changed during the build")
	}
}
