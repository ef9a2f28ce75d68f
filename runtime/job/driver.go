package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/executor"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// A driver is a job's state machine. Once it runs, only the goroutine in run touches what
// changes; other goroutines hand it functions through call.
type driver struct {
	ctx     context.Context
	cancel  context.CancelFunc
	spec    *spec.Spec
	options Options
	store   store.Store
	started time.Time
	sampled int64 // if not 0, the job is a trial on so many records, and its files do not last

	*graph
	budget      plan.Budget
	target      *output.Target
	dir         *store.Job
	executor    executor.Executor
	side        []store.Bundle                    // the same in every generation of the code
	newExecutor func() (executor.Executor, error) // a benchmark of the driver has its own
	shelf       *shelf
	log         hclog.Logger
	closers     []func()   // run when the job has ended or is refused
	loading     sync.Mutex // held while a swap loads code

	calls   chan func()
	stopped chan struct{} // closed when calls are no longer taken
	settled chan struct{} // closed when final is set
	done    chan struct{} // closed when all is released
	final   *Manifest

	state       State
	message     string // why the job did not succeed
	swaps       []SwapRecord
	swapProblem string // why the latest change to watched code was not swapped in
	warnings    []string
	remarks     []string // on stored results, that the user has had
	idle        []executor.Worker
	workers     int // none until the executor has told the budget
	running     map[*attempt]struct{}
	launched    int
	committing  bool
	peakScratch int64
	nextSave    time.Time
}

// stopLimit is how long attempts have to stop. Only one that is stuck in the kernel needs it.
const stopLimit = 1500 * time.Millisecond

func newDriver(ctx context.Context, s *spec.Spec, o Options) *driver {
	d := &driver{
		spec: s, options: o, store: store.Store(s.Runtime.WorkDir), started: time.Now(), graph: &graph{}, state: Running,
		calls: make(chan func()), stopped: make(chan struct{}), settled: make(chan struct{}), done: make(chan struct{}), running: map[*attempt]struct{}{},
	}
	d.newExecutor = d.startExecutor
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d
}

// call runs f in the driver's goroutine, unless the job has stopped.
func (d *driver) call(f func()) bool {
	finished := make(chan struct{})
	select {
	case d.calls <- func() { f(); close(finished) }:
		<-finished
		return true
	case <-d.stopped:
		return false
	}
}

func (d *driver) notice(format string, args ...any) {
	notice := Printable(fmt.Sprintf(format, args...))
	if d.log.Info(notice); d.options.Notice != nil {
		d.options.Notice(notice)
	}
}

func (d *driver) warn(warning string) {
	d.warnings = append(d.warnings, warning)
	d.notice("warning: %s", warning)
}

func (d *driver) run() {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	d.log.Info("started", "job", d.dir.ID)
	for killed := d.ctx.Done(); d.state.live(); {
		d.advance()
		select {
		case f := <-d.calls:
			f()
		case e := <-d.executor.Events():
			d.hear(e)
		case <-tick.C:
			d.measureScratch(0)
			if time.Now().After(d.nextSave) {
				d.saveManifest()
			}
		case <-killed:
			// Only the commit knows whether it was too late.
			if killed = nil; !d.committing {
				d.end(Killed, "")
			}
		}
	}
	d.stop()
}

func (d *driver) end(state State, message string) {
	if d.state.live() {
		d.state, d.message = state, message
	}
}

// advance opens the phases that can be, starts attempts on idle workers, and commits at the end.
func (d *driver) advance() {
	if d.workers == 0 {
		return
	}
	for _, ph := range d.phases {
		if !ph.open && ph.mayOpen() {
			d.open(ph)
		}
		for ph.open && len(d.idle) > 0 && len(ph.offered) > 0 {
			n := ph.offered[0]
			if ph.offered = ph.offered[1:]; n.ready() {
				d.launch(n)
			}
		}
		for ; ph.open && len(d.idle) > 0 && ph.cursor < len(ph.tasks); ph.cursor++ {
			if n := ph.tasks[ph.cursor]; n.ready() {
				d.launch(n)
			}
		}
	}
	if d.last().complete() && len(d.running) == 0 && !d.committing {
		d.warnOfChangedFiles()
		d.commit()
	}
}

// warnOfChangedFiles tells of code that ran where it lies, and was changed under the job.
func (d *driver) warnOfChangedFiles() {
	reached := map[string]store.Key{}
	for _, role := range d.code.roles {
		maps.Copy(reached, role.Reached)
	}
	for _, path := range slices.Sorted(maps.Keys(reached)) {
		if code.State(path) != reached[path] {
			d.warn(path + " changed while the job ran, so its tasks may have used different versions of it; one under [files] is snapshotted")
		}
	}
}

// open gives a phase its keys, anew if it had some, and drops the work that no longer matches them.
func (d *driver) open(ph *phase) {
	d.openPhase(ph, d.budget)
	ph.shared.JobID, ph.shared.ProfileDir = d.dir.ID, d.options.ProfileDir
	ph.shared.Quiet = d.sampled > 0
	ph.offered = nil
	for _, n := range ph.tasks {
		if n.result != nil && n.result.Data != n.data {
			d.discard(n)
		}
		if n.result != nil && skippedIn(n.result) > 0 && d.maySkip(n) < 0 { // the allowance was spent while the phase was closed
			d.discard(n)
		}
		if n.current != nil && n.current.description.Keys.Data != n.data {
			n.current.withdraw()
		}
		if n.ready() && d.shelf.offers(d.graph, n) {
			ph.offered = append(ph.offered, n)
		}
	}
}

// discard takes a task's result away, and closes the phases that stood on it.
func (d *driver) discard(n *node) {
	r := n.result
	n.setResult(nil)
	n.requeue()
	for _, ph := range d.phases {
		if ph.open && !ph.mayOpen() {
			d.close(ph)
		}
	}
	_ = disk.RemoveAll(r.Dir()) // or else it goes with the job's other results
}

func (d *driver) close(ph *phase) {
	ph.open = false
	for a := range d.running {
		if a.node.phase == ph {
			a.withdraw()
		}
	}
}

// measureScratch notes how much is in run files now, plus extra.
func (d *driver) measureScratch(extra int64) {
	now := extra
	for _, ph := range d.phases {
		now += ph.runBytes
	}
	for a := range d.running {
		now += a.meter.Scratch.Load()
	}
	d.peakScratch = max(d.peakScratch, now)
}

// stop ends the attempts that are left, and tidies up.
func (d *driver) stop() {
	for a := range d.running {
		a.withdraw()
	}
	d.cancel()
	for limit := time.After(stopLimit); len(d.running) > 0 && limit != nil; {
		select {
		case f := <-d.calls:
			f()
		case <-limit:
			limit = nil
		}
	}
	close(d.stopped)
	d.executor.Close()
	d.target.Release()
	if d.final == nil {
		d.final = d.manifest()
	}
	d.writeManifest(d.final)
	d.log.Info("ended", "state", d.state)
	close(d.settled)
	d.loading.Lock()
	if err := d.tidy(); err != nil {
		d.notice("warning: could not tidy the work directory: %v; mrt clean will", err)
	}
	d.loading.Unlock()
	d.release()
	d.dir.Release()
	close(d.done)
}

func (d *driver) release() {
	for _, f := range d.closers {
		f()
	}
}
