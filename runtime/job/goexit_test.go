package job_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/job"
)

var exitsGoroutine = serve(sdk.Job{Name: "goexit", Mapper: sdk.MapFunc(exitGoroutine)})

func exitGoroutine(*sdk.Task, *sdk.Record) error {
	runtime.Goexit()
	return nil
}

func TestGoexitIsAFailureAndNoHang(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in"), "line\n")
	s := newSpec("in")
	s["map"], s["runtime"]["timeout"] = plugin(exitsGoroutine), "30s"
	m := submit(t, writeSpec(t, dir, s), job.Options{}).Wait()
	if m.State != job.Failed || !strings.Contains(m.Error, "called runtime.Goexit") || !strings.Contains(m.Error, "exitGoroutine") {
		t.Errorf("the job is %s: %s", m.State, m.Error)
	}
}
