// Package driver runs a job. Its event loop tells the scheduler what has happened, and carries out the scheduler's
// decisions.
//
// One goroutine, in run, owns all mutable state. Attempts, the commit, the watcher and the control socket have
// goroutines of their own, which reach that state by passing functions to call.
package driver

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// Options are the choices of one submission. The fields that job.Options also has are described there.
type Options struct {
	Overwrite, KeepFinished, Watch bool
	ProfileDir, Worker, RedoFrom   string
	Notice                         func(string)
	Stdout                         io.Writer
	Stdin                          io.Reader

	// Trial, if not 0, makes the job a trial, as job.Sample runs it: it reads only that many records of each input, and
	// has TrialDir as its work directory.
	Trial    int64
	TrialDir string
	FS       disk.FS
	// Executor, if set, takes the place of the spec's.
	Executor func(plan.Budget) cluster.Executor
}

// A Driver drives one job. Its exported methods may be called from any goroutine.
type Driver struct {
	ctx     context.Context
	cancel  context.CancelFunc
	spec    *spec.Spec
	options Options

	workDir  store.WorkDir
	dir      *store.Job
	scratch  string         // the job's folder in runtime.scratch, if that is set
	deleting sync.WaitGroup // deletions of objects in that folder
	target   *output.Target
	syncer   partSyncer
	executor cluster.Executor
	loader   *code.Loader
	closers  []func()   // run when the job has ended or is refused
	loading  sync.Mutex // held while a swap loads code

	calls     chan func()
	stopped   chan struct{} // closed when calls are no longer taken
	finalized chan struct{} // closed when final is set
	done      chan struct{} // closed when all resources are released
	final     *manifest.Manifest

	// ballast raises the heap size at which Go collects garbage, so that a job with much memory collects less often. It
	// is never touched, and so takes no physical memory.
	ballast []byte

	graph   *taskGraph
	sched   *sched.Scheduler
	ledger  *ledger
	workers map[int]cluster.Worker

	lines       lineNumberer
	searches    singleflight.Group // searches for lost results, by phase
	rewinds     int
	executorErr error // why no more attempts can run
}

// stopTimeout is how long attempts have to stop when the job ends. Only an attempt that is stuck in the kernel takes
// that long.
const stopTimeout = 1500 * time.Millisecond

// Job returns the job's directory.
func (d *Driver) Job() *store.Job { return d.dir }

// Done is closed when the job has ended.
func (d *Driver) Done() <-chan struct{} { return d.done }

// Wait returns the job's manifest once it has ended.
func (d *Driver) Wait() *manifest.Manifest {
	<-d.done
	return d.final
}

// Kill stops the job, and returns without waiting.
func (d *Driver) Kill() { d.cancel() }

// Status returns the job's manifest as of now.
func (d *Driver) Status() (m *manifest.Manifest) {
	if !d.call(func() { m = d.ledger.manifest() }) {
		<-d.finalized
		return d.final
	}
	return m
}

// State returns the job's state. It is much cheaper than Status.
func (d *Driver) State() (state manifest.State) {
	if !d.call(func() { state = d.ledger.state() }) {
		return d.Status().State
	}
	return state
}

// Progress returns the Phases of Status without their counters. It is much cheaper than Status.
func (d *Driver) Progress() (phases []manifest.Phase) {
	if !d.call(func() { phases = d.ledger.progress() }) {
		return d.Status().Phases
	}
	return phases
}

// call runs f in the driver's goroutine and waits for it. It reports false, and does not run f, if the job has stopped.
func (d *Driver) call(f func()) bool {
	finished := make(chan struct{})
	select {
	case d.calls <- func() { f(); close(finished) }:
		<-finished
		return true
	case <-d.stopped:
		return false
	}
}

func (d *Driver) run() {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	killed := d.ctx.Done()
	for !d.sched.State.Ended() {
		select {
		case f := <-d.calls:
			f()
		case e := <-d.executor.Events():
			d.executorChanged(e)
		case <-tick.C:
			d.ledger.tick()
			d.tick()
		case <-killed:
			killed = nil
			d.checkKilled()
		}
	}
	d.stop()
}

func (d *Driver) tick() {
	d.handle(sched.Tick{Now: time.Since(d.ledger.started).Seconds(), Done: func(a *sched.Attempt) int64 { return d.ledger.running[a].meter.Progress() }})
}

// handle gives the scheduler an event, and does what it decides.
func (d *Driver) handle(e sched.Event) {
	for _, decision := range d.sched.Handle(e) {
		switch decision := decision.(type) {
		case sched.Start:
			d.start(decision.Attempt)
		case sched.Cancel:
			d.ledger.running[decision.Attempt].cancel()
		case sched.Delete:
			_ = d.options.FS.RemoveAll(decision.Result.Dir) // on failure, it is deleted with the job's other results
		case sched.Plan:
			d.grow()
		case sched.Rewind:
			d.rewind()
		case sched.Commit:
			d.commit()
		default:
			d.ledger.note(decision)
		}
	}
}

// checkKilled tells the scheduler of a kill. It is called before other events, so that the failures
// which the kill causes are not charged to tasks.
func (d *Driver) checkKilled() {
	if d.ctx.Err() != nil {
		d.handle(sched.Stopped{State: sched.Killed})
	}
}

func (d *Driver) executorChanged(e cluster.Event) {
	d.checkKilled()
	if e.Budget != nil {
		d.graph.budget = *e.Budget
	}
	if e.Notice != "" {
		d.ledger.notice("%s", e.Notice)
	}
	if e.Err != nil {
		d.executorErr = e.Err
		d.fail(e.Err)
	}
	for _, w := range e.Workers {
		d.workers[w.Number] = w
		d.ledger.workers = len(d.workers)
		d.handle(sched.WorkersFree{Workers: []int{w.Number}, Node: w.Node})
	}
}

// fail ends the job, unless it has ended or is committing.
func (d *Driver) fail(err error) {
	if d.sched.State.Scheduling() {
		d.ledger.message, d.ledger.code = err.Error(), manifest.CodeOf(err)
		d.handle(sched.Stopped{State: sched.Failed})
	}
}

// start runs an attempt, or has it take over a stored result, on a goroutine of its own.
func (d *Driver) start(scheduled *sched.Attempt) {
	ctx, cancel := context.WithCancel(d.ctx)
	a := &attempt{Description: d.graph.describe(scheduled), worker: d.workers[scheduled.Worker], started: time.Now(), cancel: cancel}
	a.Attempt = d.ledger.begin(scheduled, a)
	a.Log = d.dir.Path("logs", fmt.Sprintf("%s.%d.log", a.ID, a.Attempt))
	var candidate *cachekey.Candidate
	if scheduled.Reuses {
		candidate = d.graph.index.Take(d.graph.query(d.graph.task(scheduled.Task)))
	}
	if candidate != nil {
		a.Keys.Code = candidate.Code
	}
	a.Dir = d.dir.ResultDir(a.Keys, scheduled.Serial)
	if d.scratch != "" {
		a.Remote = blob.Join(d.scratch, fmt.Sprint(a.ID, ".", scheduled.Serial))
	}
	go func() {
		defer cancel()
		ended := sched.AttemptEnded{Attempt: scheduled}
		if scheduled.Reuses {
			ended.Result, ended.Failure = a.reuse(ctx, candidate)
		} else {
			ended.Result, ended.Failure = a.run(ctx, d.executor, d.graph.environment)
		}
		if ended.Result != nil {
			a.warnings = d.lines.numberResult(ctx, a.Description, ended.Result)
		} else if ended.Failure != nil {
			d.lines.numberFailure(ctx, a.Description, ended.Failure)
		}
		if f := ended.Failure; f != nil && f.Cause == desc.DamagedRun {
			f.AlsoLost = d.findLost(scheduled.Task.Phase)
		}
		d.call(func() { d.attemptEnded(ended) })
	}()
}

func (d *Driver) attemptEnded(e sched.AttemptEnded) {
	d.checkKilled()
	if err := d.checkPartCount(e); err != nil {
		d.fail(manifest.TooLittleMemory.Wrap(err))
	}
	phase := d.sched.Phases[e.Attempt.Task.Phase] // handling the event may change the phase's index
	d.handle(e)
	if e.Result != nil && d.sched.State.Scheduling() && d.linksParts() {
		d.syncer.add(e.Result)
	}
	if phase.Complete() {
		if err := d.checkBadFiles(); err != nil {
			d.fail(err)
		}
		d.free()
	}
}

// stop waits for the attempts that are left, and tidies up.
func (d *Driver) stop() {
	d.cancel()
	timeout := time.After(stopTimeout)
	for len(d.sched.Running) > 0 && timeout != nil {
		select {
		case f := <-d.calls:
			f()
		case <-timeout:
			timeout = nil
		}
	}
	close(d.stopped)
	d.executor.Close()
	d.deleting.Wait()
	_ = d.syncer.wait() // a failure matters only to the commit
	d.target.Release()
	if d.final == nil {
		d.final = d.ledger.manifest()
	}
	d.ledger.close(d.final)
	close(d.finalized)
	d.loading.Lock()
	d.dir.Paths, d.dir.Listing = cachekey.Inputs(d.graph.plan)
	d.tidier().afterJob(d.sched.State == sched.Succeeded)
	d.loading.Unlock()
	d.ballast = nil
	d.release()
	d.dir.Release()
	close(d.done)
}

func (d *Driver) tidier() tidier {
	return tidier{d.workDir, d.dir, d.spec.Runtime.CacheSize, d.ledger.notice}
}

func (d *Driver) release() {
	for _, f := range d.closers {
		f()
	}
}
