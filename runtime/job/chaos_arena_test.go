package job_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

// outputIn returns the output's files and the counters that no retry changes, or nil if there is no output.
func outputIn(t *testing.T, dir string) map[string]string {
	out := filepath.Join(dir, "out")
	if _, err := os.Lstat(out); err != nil {
		return nil
	}
	found := map[string]string{}
	must(t, filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[strings.TrimPrefix(path, out+"/")] = readFile(t, path)
		}
		return err
	}))
	delete(found, "_manifest.json")
	m := manifestIn(t, dir)
	steady := []string{wire.MapSkippedRecords}
	// How many partial aggregates and top rows a pipeline's tasks emit, and later ones read, depends on their memory.
	if m.Pipeline == nil {
		steady = append(steady, wire.MapOutputRecords, wire.MapOutputBytes, wire.ReduceInputGroups, wire.ReduceOutputRecords)
	}
	for _, phase := range m.Phases {
		if phase.ReadsFiles {
			found["the records that "+phase.Stage+" read"] = fmt.Sprint(phase.Counters[wire.MapInputRecords])
		}
	}
	for name, count := range m.Counters {
		if count != 0 && (slices.Contains(steady, name) || !slices.Contains(wire.EngineCounters, name)) {
			found["the counter "+name] = fmt.Sprint(count)
		}
	}
	return found
}

func manifestIn(t *testing.T, dir string) (m job.Manifest) {
	must(t, json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "out", "_manifest.json"))), &m))
	return m
}

// firstDifference shows how two results of outputIn differ, if they do.
func firstDifference(got, want map[string]string) string {
	if gotNames, wantNames := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(gotNames, wantNames) {
		return fmt.Sprintf("it has %q, want %q", gotNames, wantNames)
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got[name] != want[name] {
			return name + ": " + difference(got[name], want[name])
		}
	}
	return ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An arena is the directory of one job that is submitted again and again.
type arena struct {
	dir, temp string
	want      map[string]string
}

func newArena(t *testing.T, s tables, oldOutput bool) *arena {
	temp, err := os.MkdirTemp(shortTemp, "")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(temp)) })
	a := &arena{dir: t.TempDir(), temp: temp}
	writeSpec(t, a.dir, s)
	writeFile(t, filepath.Join(a.dir, "alive"), "")
	must(t, os.Mkdir(filepath.Join(a.dir, "deaths"), 0o777))
	if oldOutput {
		for name, content := range map[string]string{"_SUCCESS": "", "_manifest.json": "{}", "part-r-00007": "old\n"} {
			writeFile(t, filepath.Join(a.dir, "out", name), content)
		}
	}
	return a
}

// host submits the job in a child process, and checks the output after it.
func (a *arena) host(t *testing.T, tr trouble) (succeeded bool) {
	before := outputIn(t, a.dir)
	tr.Dir, tr.Overwrite = a.dir, before != nil
	orders, err := json.Marshal(tr)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, orExit(os.Executable()))
	cmd.Env = append(os.Environ(), troubleVariable+"="+string(orders), "TMPDIR="+a.temp)
	printed, err := cmd.CombinedOutput()
	t.Logf("%+v: %v\n%s", tr, err, printed)
	must(t, ctx.Err())
	code := cmd.ProcessState.ExitCode()
	if code > 1 || code < 0 && tr.KillAt == 0 && tr.KillAfter == 0 && tr.KillInCommit == 0 {
		t.Fatal("the host crashed")
	}
	alive, err := os.Open(filepath.Join(a.dir, "alive"))
	must(t, err)
	for syscall.Flock(int(alive.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		time.Sleep(time.Millisecond)
		if ctx.Err() != nil {
			t.Fatal("a plugin outlived its host")
		}
	}
	must(t, syscall.Flock(int(alive.Fd()), syscall.LOCK_UN))
	must(t, alive.Close())
	// A killed host may have committed.
	a.checkOutput(t, before, code != 0, code != 1)
	return code == 0
}

func (a *arena) checkOutput(t *testing.T, before map[string]string, mayBeOld, mayBeNew bool) {
	got := outputIn(t, a.dir)
	if mayBeOld && maps.Equal(got, before) || mayBeNew && maps.Equal(got, a.want) {
		return
	}
	t.Fatalf("wrong output (may be the old: %v; the new: %v): %s", mayBeOld, mayBeNew, firstDifference(got, a.want))
}

func (a *arena) checkTidy(t *testing.T) {
	for _, pattern := range []string{a.temp + "/*", a.dir + "/.*", a.dir + "/work/jobs/*/scratch", a.dir + "/work/jobs/*/bin"} {
		if left, err := filepath.Glob(pattern); err != nil || len(left) > 0 {
			t.Fatalf("left behind: %q, %v", left, err)
		}
	}
}
