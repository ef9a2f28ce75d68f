package job_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
)

// A killed driver's lock lasts until the children that it was starting have let go of it too.
func TestAJobSweepsUpAfterADriverThatDiedWhileItRan(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in"), "line\n")
	content := newSpec("in")
	content["runtime"]["work_dir"] = "work"
	s := writeSpec(t, dir, content)
	dying, err := store.WorkDir{Dir: s.Runtime.WorkDir}.Create(t.Context(), store.RecordOf(s))
	must(t, err)
	t.Cleanup(dying.Discard)
	die := sync.OnceFunc(dying.Release)
	dieOnceTasksRun := func(_, path string) error {
		if strings.Contains(path, "/results/") {
			die()
		}
		return nil
	}
	j, err := driver.Submit(t.Context(), s, driver.Options{FS: disk.FS{Fault: dieOnceTasksRun}})
	must(t, err)
	if m := j.Wait(); m.State != manifest.Succeeded {
		t.Fatalf("the job is %s: %s", m.State, m.Error)
	}
	if left, _ := filepath.Glob(dying.TempDir); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}
