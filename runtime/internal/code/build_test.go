package code

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

func TestCleaningRemovesAllThatABuildWrites(t *testing.T) {
	t.Parallel()
	pkg, workDir := t.TempDir(), store.WorkDir{Dir: t.TempDir()}
	job, err := workDir.Create(t.Context(), store.JobRecord{})
	if err := errors.Join(err,
		os.WriteFile(filepath.Join(pkg, "go.mod"), []byte("module example.com/job\n"), 0o666),
		os.WriteFile(filepath.Join(pkg, "main.go"), []byte("package main\n\nfunc main() {}\n"), 0o666),
	); err != nil {
		t.Fatal(err)
	}
	l := Loader{Spec: new(spec.Spec), WorkDir: workDir, Job: job}
	_, err = l.Snapshot(t.Context(), pkg, nil)
	job.Discard()
	if err != nil {
		t.Fatal(err)
	}
	freed, err := workDir.RemoveBuilds()
	left, _ := filepath.Glob(filepath.Join(workDir.Dir, "build", "*", "*"))
	if err != nil || freed == 0 || len(left) > 0 {
		t.Errorf("freed %d bytes and left %q: %v", freed, left, err)
	}
}
