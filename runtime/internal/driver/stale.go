package driver

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// checkOpenedFiles refuses to commit results that were made from a file which has changed while the job ran.
func (d *Driver) checkOpenedFiles() error {
	checker, checked := d.graph.environment.NewChecker(), map[desc.Key]bool{}
	changed, wasRead := map[string]bool{}, map[string]bool{}
	for t := range d.graph.plan.Tasks {
		c := d.graph.resultOf(t).Conditions
		if c == nil || checked[c.FilesDigest] || d.isKeptByUser(d.sched.Task(idOf(t))) {
			continue
		}
		checked[c.FilesDigest] = true
		for _, path := range checker.Changed(c.Files) {
			changed[path] = true
		}
		for path, stamp := range c.Files {
			wasRead[path] = wasRead[path] || !opened.IsOfAbsent(stamp)
		}
	}
	for f := range d.graph.plan.Files() {
		// Input files may grow while the job runs, and they are checked elsewhere.
		delete(changed, f.Path)
	}
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		// A file that appeared during the job does not matter if no task found it, since all tasks then saw the same.
		if wasRead[path] && !d.mayBeNodeLocal(path) {
			return manifest.BadCode.Wrap(fmt.Errorf("%s changed while the job ran, so its tasks may have read different versions\n"+
				"Submit again, and those tasks run again. A file under [files] is copied when a job starts; one that cannot change the result belongs in runtime.ignore_files", escape.Name(opened.Describe(path))))
		}
	}
	return nil
}

// isKeptByUser reports whether the user has asked to keep a task's work whatever has changed: by --keep-finished or
// --redo-from, or by a swap without --redo after the task had begun.
func (d *Driver) isKeptByUser(state *sched.Task) bool {
	t := d.graph.task(state.ID)
	swaps, history := d.ledger.swaps, d.ledger.history[t]
	beganBeforeSwap := len(swaps) > 0 && !swaps[len(swaps)-1].Redo && len(history) > 0 && history[len(history)-1].Start < swaps[len(swaps)-1].Seconds
	return beganBeforeSwap || state.Reused && (d.options.KeepFinished || d.graph.earlier(t.Phase))
}

// mayBeNodeLocal reports whether a file may differ on the driver only because each node of the cluster has its own
// file at that path.
func (d *Driver) mayBeNodeLocal(path string) bool {
	if d.spec.Runtime.Executor != spec.OnSlurm {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || disk.ChangeTime(info) < d.ledger.started.UnixNano()
}

// countEarlierCode returns how many finished tasks were made by other code, params, variables or files than the current
// ones.
func (d *Driver) countEarlierCode() int {
	g, checker := d.graph, d.graph.environment.NewChecker()
	var ids []sched.TaskID
	for t := range g.plan.Tasks {
		state := d.sched.Task(idOf(t))
		if t.Kind != desc.Sample && d.isKeptByUser(state) && g.environment.Differs(state.Result.Code, state.Result.Conditions, t, g.codeOf(t.Phase), checker) {
			ids = append(ids, state.ID)
		}
	}
	return len(ids) + d.ledger.forgotten.countRepresented(ids, g)
}
