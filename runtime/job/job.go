// Package job runs mrt jobs from Go: it is what the mrt command calls.
//
// [Submit] starts a job in this process, and [Open] reaches one that any process runs or ran.
package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/runtime/internal/control"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// Options are the choices of one submission that are not part of its spec.
type Options struct {
	// Overwrite replaces the output of an earlier job, once this one has succeeded.
	Overwrite bool
	// KeepFinished accepts the finished work of this job's earlier submissions, whatever code made it.
	KeepFinished bool
	// Watch swaps a plugin in whenever it changes, and makes a task that has used its attempts wait for that.
	Watch bool
	// ProfileDir, if set, receives a CPU profile of every plugin process.
	ProfileDir string
	// Worker is the executable that runs attempts on Slurm's nodes, with the argument "worker": the mrt command
	// of this version, or a program that then calls [ServeWorker]. The default is mrt on PATH.
	Worker string
	// Notice, if set, is told what a person who watches the job would want to know. It must not call the Job.
	Notice func(string)
}

// A Job is a job that this process drives. Its methods may be called from any goroutine.
type Job struct{ driver *driver }

// Submit checks a job, stages it and starts it. An error means that it was refused, and no
// task has run. Cancelling ctx kills the job.
func Submit(ctx context.Context, s *spec.Spec, o Options) (*Job, error) {
	return newDriver(ctx, s, o).submit()
}

func (d *driver) submit() (_ *Job, err error) {
	ctx, s, o := d.ctx, d.spec, d.options
	defer func() {
		if err != nil {
			d.abandon()
		}
	}()
	if d.plan, err = plan.Head(ctx, s, d.sampled); err != nil {
		return nil, err
	}
	warnings, err := d.plan.Check()
	if err != nil {
		return nil, err
	}
	if d.budget, err = budgetFor(d.plan); err != nil {
		return nil, err
	}
	if asked := s.Runtime.Workers; asked > d.budget.Workers {
		warnings = append(warnings, fmt.Sprintf("runtime.workers is %d, but runtime.memory and the limit on open files allow only %d", asked, d.budget.Workers))
	}
	if d.target, err = output.Claim(s.Output.Path, o.Overwrite, d.protected); err != nil {
		return nil, err
	}
	var watching []*watched
	if o.Watch {
		watching = d.watchList()
	}
	if err := d.stage(); err != nil {
		return nil, err
	}
	if err := d.plan.Align(ctx, d.budget); err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		d.warn(warning)
	}
	started, err := d.newExecutor()
	if err != nil {
		return nil, err
	}
	d.executor = started
	j := &Job{d}
	stop, err := control.Serve(socketOf(d.dir), j.answer)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, stop)
	select {
	case e := <-d.executor.Events():
		d.hear(e)
	default: // the job is in a queue
	}
	d.saveManifest()
	go d.run()
	if o.Watch {
		go d.watch(watching)
	}
	return j, nil
}

func budgetFor(p *plan.Plan) (plan.Budget, error) {
	machine, err := plan.ThisMachine()
	if err != nil {
		return plan.Budget{}, err
	}
	return p.Budget(machine)
}

// protected yields the paths that replacing the output must not destroy.
func (d *driver) protected(yield func(string) bool) {
	paths := []string{d.spec.Path, d.spec.Runtime.WorkDir}
	for _, use := range uses(d.spec) {
		paths = append(paths, use.sources(d.spec)...)
	}
	for _, stage := range d.spec.Stages {
		for _, f := range stage.SideFiles {
			paths = append(paths, f.Path)
		}
	}
	for _, path := range paths {
		if !yield(path) {
			return
		}
	}
	for f := range d.plan.Files() {
		if !yield(f.Path) {
			return
		}
	}
}

// stage makes the job's directory, with its code, its splits and its resolved spec.
func (d *driver) stage() (err error) {
	if dir := d.options.ProfileDir; dir != "" {
		if d.options.ProfileDir, err = filepath.Abs(dir); err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	if d.dir, err = d.store.Create(d.ctx, recordOf(d.spec)); err != nil {
		return err
	}
	log, err := disk.Create(d.dir.Path("logs", "driver.log"))
	if err != nil {
		return err
	}
	d.log, d.closers = hclog.New(&hclog.LoggerOptions{Name: "mrt", Output: log}), append(d.closers, log.Release)
	if d.sampled > 0 {
		d.log.SetLevel(hclog.Off)
	}
	if err := d.survey(); err != nil {
		return err
	}
	loader := loader{d.spec, d.dir}
	if d.code, err = loader.loadAll(d.ctx); err != nil {
		return err
	}
	d.graph, d.side = newGraph(d.plan, d.code), d.code.side
	return errors.Join(disk.WriteFile(d.dir.Path("spec.toml"), d.spec.TOML()), d.writeSplits())
}

// abandon undoes a submission that was refused.
func (d *driver) abandon() {
	d.cancel()
	if d.release(); d.executor != nil {
		d.executor.Close()
	}
	if d.dir != nil {
		d.dir.Discard()
	}
	if d.target != nil {
		d.target.Release()
	}
}

// ID returns the job's id.
func (j *Job) ID() string { return j.driver.dir.ID }

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.driver.done }

// Wait returns the job's manifest once it has ended, whether well or badly: see its State.
func (j *Job) Wait() *Manifest {
	<-j.driver.done
	return j.driver.final
}

// Kill stops the job, and returns without waiting.
func (j *Job) Kill() { j.driver.cancel() }

// Status returns the job's manifest as of now.
func (j *Job) Status() (m *Manifest) {
	if !j.driver.call(func() { m = j.driver.manifest() }) {
		<-j.driver.settled
		return j.driver.final
	}
	return m
}

// Progress is the part of Status that is cheap enough to ask for many times a second.
func (j *Job) Progress() (phases []Phase) {
	if !j.driver.call(func() { phases = j.driver.progress() }) {
		return j.Status().Phases
	}
	return phases
}
