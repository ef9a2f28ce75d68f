package job_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrt/mrt/runtime/job"
)

// storedParts describes the part files in the work directory.
func (a *arena) storedParts(t *testing.T) (parts []os.FileInfo) {
	for _, pattern := range []string{"work/jobs/*/results/*/part", ".out.mrt-staging/part-*"} {
		paths, err := filepath.Glob(filepath.Join(a.dir, pattern))
		must(t, err)
		for _, path := range paths {
			// While it is open, no new file can get its inode.
			f, err := os.Open(path)
			must(t, err)
			t.Cleanup(func() { must(t, f.Close()) })
			info, err := f.Stat()
			must(t, err)
			parts = append(parts, info)
		}
	}
	return parts
}

func TestChaosKillsAtEachStepOfTheCommit(t *testing.T) {
	t.Parallel()
	s := shape{partitioner: "hash"}.spec(writeChaosInput(t, 3))
	s["map"], s["reduce"] = table{}, table{"builtin": "sum", "tasks": 2}
	want := runCleanly(t, s).output
	for _, oldOutput := range []bool{false, true} {
		t.Run(fmt.Sprint("old output=", oldOutput), func(t *testing.T) {
			t.Parallel()
			for step := int64(1); ; step++ {
				a := newArena(t, s, oldOutput)
				a.want = want
				a.host(t, trouble{Workers: 1, KillInCommit: step})
				if _, err := os.Stat(filepath.Join(a.dir, "out", "part-r-00000")); err == nil {
					if step < 10 {
						t.Errorf("the commit took only %d steps", step)
					}
					return
				}
				stored := a.storedParts(t)
				if !a.host(t, trouble{Workers: 1}) {
					t.Fatalf("step %d: the job did not resume", step)
				}
				m := manifestIn(t, a.dir)
				if slices.ContainsFunc(m.Tasks, func(task job.Task) bool { return !task.Reused }) {
					t.Fatalf("step %d: finished work was done again: %+v", step, m.Tasks)
				}
				for _, part := range m.Parts {
					info, err := os.Stat(filepath.Join(a.dir, "out", part.Name))
					must(t, err)
					if !slices.ContainsFunc(stored, func(s os.FileInfo) bool { return os.SameFile(s, info) }) {
						t.Fatalf("step %d: %s was copied", step, part.Name)
					}
				}
				if left := a.storedParts(t); len(left) > 0 {
					t.Fatalf("step %d: %d parts are left in the work directory", step, len(left))
				}
				a.checkTidy(t)
			}
		})
	}
}

func TestChaosFailsSpillsUnderAPluginCombiner(t *testing.T) {
	t.Parallel()
	s := shape{partitioner: "hash", combiner: "plugin"}.spec(writeChaosInput(t, 2000))
	want := runCleanly(t, s).output
	for nth := int64(1); nth < 40; nth += 7 {
		a := newArena(t, s, false)
		a.want = want
		if !a.host(t, trouble{Workers: 1, FailSpill: nth}) {
			t.Fatalf("write %d: the job failed", nth)
		}
		if !slices.ContainsFunc(manifestIn(t, a.dir).Tasks, func(task job.Task) bool { return task.Attempts == 2 }) {
			t.Errorf("write %d: no attempt failed", nth)
		}
	}
}
