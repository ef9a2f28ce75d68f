package job

import (
	"context"
	"fmt"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// tries is what has been done to get a task's result.
type tries struct {
	current  *attempt
	history  []Attempt
	attempts int // those in history that count
	failures int // those that count against runtime.attempts
	losses   int // of its result, to damage
	failure  *Failure
	stuck    bool // it has used its attempts
}

// An attempt is a task's turn on a worker.
type attempt struct {
	node        *node
	description *task.Description
	worker      int
	started     time.Time
	meter       meter.Meter
	cancel      context.CancelFunc
	withdrawn   bool // whatever comes of it is not wanted
}

func (a *attempt) withdraw() {
	a.withdrawn = true
	a.cancel()
}

func (n *node) ready() bool { return n.result == nil && n.current == nil && !n.stuck }

func (n *node) requeue() { n.phase.cursor = min(n.phase.cursor, n.number) }

func (d *driver) describe(n *node) *task.Description {
	d.launched++
	keys, number := store.Keys{Data: n.data, Code: d.codeKey(n, d.code)}, len(n.history)+1
	return &task.Description{
		Phase: n.phase.shared, ID: n.id(), Attempt: number, Partition: n.number, Reads: n.reads(),
		Dir: d.dir.ResultDir(keys, d.launched), Log: d.dir.Path("logs", fmt.Sprintf("%s.%d.log", n.id(), number)),
		Keys: keys, Origin: store.Origin{Subject: n.subject(), Settings: n.phase.settings, Binaries: d.binaries(n)},
	}
}

func (d *driver) launch(n *node) {
	a := &attempt{node: n, description: d.describe(n), worker: d.idle[len(d.idle)-1], started: time.Now()}
	d.idle = d.idle[:len(d.idle)-1]
	ctx, cancel := context.WithCancel(d.ctx)
	a.cancel, n.current, d.running[a] = cancel, a, struct{}{}
	go func() {
		defer cancel()
		result, failure := d.executor.Run(ctx, a.worker, a.description, &a.meter)
		d.call(func() { d.settle(a, result, failure) })
	}()
}

// settle acts on the outcome of an attempt.
func (d *driver) settle(a *attempt, result *store.Result, failure *task.Failure) {
	n := a.node
	delete(d.running, a)
	d.idle, n.current = append(d.idle, a.worker), nil
	d.measureScratch(a.meter.PeakScratch())
	n.requeue()
	outcome := outcomeSucceeded
	switch {
	case failure == nil && (!a.withdrawn || !d.state.live()):
		n.attempts++
		n.failure = nil
		n.setResult(result)
	case failure == nil:
		outcome = outcomeCancelled
		_ = disk.RemoveAll(result.Dir()) // or else it goes with the job's other results
	case a.withdrawn || d.ctx.Err() != nil:
		outcome = outcomeCancelled
	default:
		outcome = d.failed(a, failure)
	}
	n.history = append(n.history, d.record(a, outcome, failure))
}

// failed decides what follows from a failure, and returns the attempt's outcome.
func (d *driver) failed(a *attempt, f *task.Failure) string {
	n := a.node
	if f.Cause == task.DamagedRun && d.remake(f.Run, f.Message) {
		return outcomeRepeated
	}
	n.attempts++
	n.failures++
	n.failure = describeFailure(a.description, f)
	if f.Cause == task.BadInput || f.Cause == task.BadValue || n.failures >= d.spec.Runtime.Attempts {
		d.giveUp(a)
	} else {
		d.notice("%s, attempt %d of %d: %s; trying again", n.id(), n.failures, d.spec.Runtime.Attempts, firstLine(f.Message))
	}
	return outcomeFailed
}

func (d *driver) giveUp(a *attempt) {
	n := a.node
	n.stuck = true
	d.end(Failed, n.failure.report(n.id(), n.subject(), n.attempts))
}

// remake discards the result that holds a damaged file, unless that task has lost too many.
func (d *driver) remake(path, why string) bool {
	for n := range d.nodes {
		if n.result != nil && n.result.Holds(path) {
			if n.losses++; n.losses > d.spec.Runtime.Attempts {
				return false
			}
			d.notice("%s is made again: %s", n.id(), why)
			d.discard(n)
			return true
		}
	}
	return false
}
