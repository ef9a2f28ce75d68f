package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/executor"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// tries is what has been done to get a task's result.
type tries struct {
	current *attempt
	history []Attempt
	reused  bool // its result is an earlier job's
	losses  int  // of its result, to damage
	blame
}

// An attempt is a task's turn on a worker, to run or to take over a stored result.
type attempt struct {
	node        *node
	description *task.Description
	adopting    bool
	remark      string // on the stored result, for the user
	swaps       int    // before it started
	worker      executor.Worker
	started     time.Time
	meter       meter.Meter
	cancel      context.CancelFunc
	withdrawn   bool // whatever comes of it is not wanted
}

func (a *attempt) withdraw() {
	a.withdrawn = true
	a.cancel()
}

func (n *node) ready() bool { return n.result == nil && n.current == nil && n.stuck == "" }

func (n *node) requeue() { n.phase.cursor = min(n.phase.cursor, n.number) }

func (d *driver) describe(n *node) *task.Description {
	keys, number, maySkip := store.Keys{Data: n.data, Code: d.codeKey(n, d.code)}, len(n.history)+1, d.maySkip(n)
	return &task.Description{
		Phase: n.phase.shared, ID: n.id(), Attempt: number, Partition: n.number, Reads: n.reads(),
		Dir: d.dir.ResultDir(keys, d.launched), Log: d.dir.Path("logs", fmt.Sprintf("%s.%d.log", n.id(), number)),
		Keys: keys, Origin: store.Origin{Stage: n.phase.stage.Name, Subject: n.subject(), Settings: n.phase.settings, Binaries: d.binaries(n)},
		MaySkip: maySkip, Excluded: n.excluded[:min(int64(len(n.excluded)), maySkip)], Verdict: n.verdict,
		Conditions: d.conditions(n, d.code),
	}
}

func (d *driver) launch(n *node) {
	d.launched++
	a := &attempt{node: n, description: d.describe(n), swaps: len(d.swaps), worker: d.idle[0], started: time.Now()}
	d.idle = d.idle[1:]
	ctx, cancel := context.WithCancel(d.ctx)
	a.cancel, n.current, d.running[a] = cancel, a, struct{}{}
	work := func() (*store.Result, *task.Failure) { return d.executor.Run(ctx, a.worker, a.description, &a.meter) }
	if stored, ok := d.shelf.offer(d.graph, n); ok {
		d.shelf.withdraw(stored.Stored)
		dir := d.dir.ResultDir(stored.Keys, d.launched)
		a.adopting, a.description.Keys = true, stored.Keys
		n.phase.adopting++
		work = func() (*store.Result, *task.Failure) {
			r, unchecked, err := stored.adopt(ctx, dir)
			if stale, ok := errors.AsType[staleError](err); ok {
				a.remark = "a stored result is not reused: " + string(stale)
			} else if unchecked && err == nil {
				a.remark = "reusing results from an older mrt, which did not record inherited variables or the files that commands reach; if those have changed, run mrt clean and submit again"
			}
			if err != nil {
				return nil, task.Classify(err)
			}
			return r, nil
		}
	}
	go func() {
		defer cancel()
		result, failure := work()
		d.call(func() { d.settle(a, result, failure) })
	}()
}

// settle acts on the outcome of an attempt.
func (d *driver) settle(a *attempt, result *store.Result, failure *task.Failure) {
	n := a.node
	delete(d.running, a)
	if n.current = nil; failure == nil || failure.Cause != task.WorkerLost {
		d.idle = append(d.idle, a.worker)
	}
	d.measureScratch(a.meter.PeakScratch())
	unwanted := a.withdrawn && d.state.live()
	// Tasks that run together may each stay within runtime.skip_records, and pass it between them.
	if result != nil && (unwanted || skippedIn(result) > d.maySkip(n)) {
		_ = disk.RemoveAll(result.Dir()) // or else it goes with the job's other results
		result = nil
	}
	if result != nil {
		if !a.adopting {
			result.Origin = a.description.Origin // the same, but shared with other tasks
		}
		n.setResult(result)
		n.reused = a.adopting
		d.warnOfLostOrders(n)
	} else {
		n.requeue()
	}
	switch {
	case a.adopting:
		d.adopted(a, failure)
	case result != nil:
		d.note(a, outcomeSucceeded, nil)
	case a.withdrawn || d.ctx.Err() != nil:
		d.note(a, outcomeCancelled, nil)
	case failure == nil:
		d.note(a, outcomeRepeated, nil)
	default:
		d.failed(a, failure)
	}
}

func (d *driver) warnOfLostOrders(n *node) {
	if n.result.Counters[task.LostOrders] == 0 {
		return
	}
	warning := fmt.Sprintf("stage %q reads records that were emitted with an order, which its mapper cannot see, so the order is lost: map with a plugin built with this mrt's SDK, or with no mapper", n.phase.stage.Name)
	if !slices.Contains(d.warnings, warning) {
		d.warn(warning)
	}
}

func (d *driver) note(a *attempt, outcome string, f *task.Failure) {
	a.node.history = append(a.node.history, d.record(a, outcome, f))
}

func (d *driver) adopted(a *attempt, f *task.Failure) {
	ph := a.node.phase
	if a.node.result != nil {
		d.note(a, outcomeReused, nil)
	} else if f != nil {
		d.log.Info("a stored result is of no use", "task", a.node.id(), "why", f.Message)
	}
	const mostRemarks = 3
	if a.remark != "" && len(d.remarks) < mostRemarks && !slices.Contains(d.remarks, a.remark) && (a.node.result != nil || !d.shelf.offers(d.graph, a.node)) {
		d.remarks = append(d.remarks, a.remark)
		d.notice("%s", a.remark)
	}
	if ph.adopting--; ph.adopting > 0 || len(ph.offered) > 0 || ph.kind == task.Sample {
		return
	}
	reused, earlier := 0, 0
	for _, n := range ph.tasks {
		if n.result != nil && n.reused {
			if reused++; n.result.Code != d.codeKey(n, d.code) {
				earlier++
			}
		}
	}
	if reused > ph.announced {
		ph.announced = reused
		d.notice("reused %d of %d %s tasks from earlier runs", reused, len(ph.tasks), ph.label())
		if earlier > 0 {
			d.notice("%d of those were made with other code, params or side files", earlier)
		}
	}
}
