package job_test

import (
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/manifest"
)

// The kernel reports a lost write to one sync alone, so the commit's own would find nothing wrong.
func TestAPartWhoseEarlySyncFailedIsMadeAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	texts := []string{strings.Repeat("the\tfirst\n", 500_000), strings.Repeat("the\tother\n", 450_000)}
	writeFile(t, filepath.Join(dir, "a"), texts[0])
	writeFile(t, filepath.Join(dir, "b"), texts[1])
	content := newSpec("a", "b")
	content["input"]["block_size"], content["input"]["format"] = "5MiB", "lines"
	content["map"], content["reduce"]["tasks"] = table{"command": []string{"cat"}}, 0
	content["runtime"]["work_dir"], content["runtime"]["workers"] = "work", 1
	s := writeSpec(t, dir, content)

	var reported atomic.Bool
	loseAWrite := func(op, path string) error {
		if op == "sync" && strings.Contains(path, "/results/") && !reported.Swap(true) {
			return syscall.EIO
		}
		return nil
	}
	j, err := driver.Submit(t.Context(), s, driver.Options{FS: disk.FS{Fault: loseAWrite}})
	must(t, err)
	if m := j.Wait(); m.State != manifest.Failed || !strings.Contains(m.Error, "did not reach the disk") {
		t.Fatalf("the job is %s: %s", m.State, m.Error)
	}

	m := succeed(t, s)
	if !slices.Equal(readParts(t, m), texts) {
		t.Error("the parts differ from the input")
	}
	if len(m.Tasks) != 2 || m.Tasks[0].Reused || !m.Tasks[1].Reused {
		t.Errorf("want the first task run again and the second reused, got %+v", m.Tasks)
	}
}
