package job

import (
	"fmt"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// blame is what a task's failures under the current code have shown. A swap clears it.
type blame struct {
	failures int // that count against runtime.attempts
	excluded []task.Skip
	verdict  *task.Verdict // of the last search for a bad record
	stuck    string        // the report of a task that has used its attempts
}

// A storedFailure is what replay needs of a task's last failure.
type storedFailure struct {
	Description *task.Description
	Failure     *task.Failure
	Stage       string
}

// failed decides what follows from a failure.
func (d *driver) failed(a *attempt, f *task.Failure) {
	n := a.node
	switch {
	case f.Cause == task.DamagedRun && d.remake(f.Run, f.Message):
		d.note(a, outcomeRepeated, f)
		return
	case f.Cause == task.WorkerLost:
		d.note(a, outcomeRepeated, f)
		return
	case a.swaps < len(d.swaps): // the new code gets all its attempts
		d.note(a, outcomeFailed, f)
		return
	case f.Cause == task.Leak:
		n.verdict, n.excluded = nil, slices.Concat(a.description.Excluded, f.Leaks)
		d.note(a, outcomeRepeated, f)
		return
	}
	if f.Verdict != nil {
		n.verdict, n.excluded = f.Verdict, slices.Concat(a.description.Excluded, f.Leaks)
	}
	n.failures++
	d.note(a, outcomeFailed, f)
	if f.Cause == task.BadInput || f.Cause == task.BadValue || n.failures >= d.spec.Runtime.Attempts {
		d.giveUp(a, f)
	} else {
		d.notice("%s, attempt %d of %d: %s; trying again", n.id(), n.failures, d.spec.Runtime.Attempts, firstLine(f.Message))
	}
}

// attempts counts the attempts that succeeded or failed by themselves.
func (n *node) attempts() (count int) {
	for _, a := range n.history {
		if a.Outcome == outcomeSucceeded || a.Outcome == outcomeFailed {
			count++
		}
	}
	return count
}

func (d *driver) giveUp(a *attempt, f *task.Failure) {
	n := a.node
	described := describeFailure(a.description, f)
	if d.sampled > 0 {
		described.Log = ""
		d.end(Failed, described.String())
		return
	}
	n.stuck = described.report(n.id(), n.subject(), n.attempts())
	if f.Code != nil && f.Code.InReader {
		n.stuck += "\n\nMend the file." + d.skipAdvice(f)
	} else if f.Code != nil && (!f.Code.ByCommand || f.Code.Role == wire.Map && f.Code.Record != nil) {
		stored := storedFailure{a.description, f, n.phase.stage.Name}
		if disk.MkdirAll(d.dir.Path("failures")) == nil && store.WriteRecord(d.dir.Path("failures", n.id()), freezeFailure(stored)) == nil {
			n.stuck += "\n\n" + d.advice(f)
		}
	}
	if !d.options.Watch || f.Cause == task.BadInput {
		d.end(Failed, n.stuck)
		return
	}
	d.state, d.message = Waiting, n.stuck
	d.notice("%s", n.stuck)
	d.saveManifest()
}

func (d *driver) advice(f *task.Failure) string {
	advice := "mrt replay runs that call alone. Mend the code and submit again; if the fix does not change what finished tasks emit, --keep-finished keeps them."
	if d.options.Watch && f.Code.ByCommand {
		advice = "mrt replay runs that call alone. The job is waiting for a fix: save the script."
	} else if d.options.Watch {
		advice = "mrt replay runs that call alone. The job is waiting for a fix: save or rebuild the plugin, or use mrt swap."
	}
	return advice + d.skipAdvice(f)
}

func (d *driver) skipAdvice(f *task.Failure) (advice string) {
	switch allowed := d.spec.Runtime.SkipRecords; {
	case f.Code.Role != wire.Map || f.Code.Record == nil || f.Code.Blameless || f.Code.Finding != "":
	case allowed == 0 && d.options.Watch:
		advice += "\nTo drop such records instead, mrt kill the job and submit it again with runtime.skip_records set."
	case allowed == 0:
		advice += "\nTo drop such records instead, set runtime.skip_records."
	default:
		advice += fmt.Sprintf("\nSkipping it would pass runtime.skip_records, which is %d.", allowed)
	}
	return advice
}

// remake discards the result that holds a damaged file, unless that task has lost too many.
func (d *driver) remake(path, why string) bool {
	const mostLosses = 4
	for n := range d.nodes {
		if n.result != nil && n.result.Holds(path) {
			if n.losses++; n.losses > max(mostLosses, d.spec.Runtime.Attempts) {
				return false
			}
			d.notice("%s is made again: %s", n.id(), why)
			d.discard(n)
			return true
		}
	}
	return false
}
