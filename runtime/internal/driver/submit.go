package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/control"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// Submit checks a job, prepares its directory and starts it. An error means that it was refused, and no task has run.
func Submit(ctx context.Context, s *spec.Spec, o Options) (*Driver, error) {
	if o.Trial > 0 {
		s = asText(s)
	}
	d := &Driver{
		spec: s, options: o, workDir: store.WorkDir{Dir: cmp.Or(o.TrialDir, s.Runtime.WorkDir), FS: o.FS}, workers: map[int]cluster.Worker{},
		calls: make(chan func()), stopped: make(chan struct{}), finalized: make(chan struct{}), done: make(chan struct{}),
		ledger: newLedger(s, o), syncer: newPartSyncer(o.FS),
	}
	d.ctx, d.cancel = context.WithCancel(ctx)
	if err := d.submit(); err != nil {
		d.abandon()
		if ctx.Err() != nil {
			err = &manifest.Error{Code: manifest.Interrupted, Err: err}
		}
		return nil, err
	}
	return d, nil
}

func (d *Driver) submit() error {
	if err := checkExecutor(d.spec, d.options); err != nil {
		return manifest.BadSpec.Wrap(err)
	}
	// The watcher records the files before the code is snapshotted, so that it misses no change in between.
	var watcher *code.Watcher
	if d.options.Watch {
		watcher = code.NewWatcher(d.ctx, d.spec)
	}
	d.loader = &code.Loader{Spec: d.spec, WorkDir: store.WorkDir{Dir: d.spec.Runtime.WorkDir, FS: d.options.FS}, SpareDir: d.options.TrialDir}
	d.loader.Notice = func(text string) { d.ledger.notice("%s", text) }
	described, err := d.describe()
	if err != nil {
		return manifest.BadCode.Wrap(err)
	}
	if err := checkOutputs(d.spec.Output, described); err != nil {
		return manifest.BadSpec.Wrap(err)
	}
	earlier, err := earlierWork(described, d.options)
	if err != nil {
		return manifest.BadUsage.Wrap(err)
	}
	p, budget, warnings, err := d.plan(described, nil)
	if err != nil {
		return err
	}
	needed := protected(p)
	if d.options.Trial > 0 {
		// A trial writes to a new folder of its own, and so destroys nothing.
		needed = nil
	}
	if err := d.claim(described, needed); err != nil {
		return err
	}
	if err := d.refuseEmptyInput(p, nil); err != nil {
		return err
	}
	if err := d.makeDirectories(); err != nil {
		return err
	}
	if err := d.openScratch(); err != nil {
		return err
	}
	if p.ReadsStdin() {
		stdin, err := d.spoolStdin()
		if err != nil {
			return err
		}
		if p, budget, warnings, err = d.plan(described, stdin); err != nil {
			return err
		}
		if err := d.refuseEmptyInput(p, nil); err != nil {
			return err
		}
	}
	if err := d.prepare(p, budget, earlier); err != nil {
		return err
	}
	for _, warning := range append(warnings, slices.Concat(unusedSettings(d.spec, described), partialJoins(d.options.Trial, described), firstRoundOnly(described))...) {
		d.ledger.warn(warning)
	}
	if d.executor, err = d.startExecutor(p, budget); err != nil {
		return err
	}
	stop, err := control.Serve(d.dir.Socket(), d)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, stop)
	d.ledger.log.Info("started", "job", d.dir.ID)
	select {
	case e := <-d.executor.Events():
		d.executorChanged(e)
	default: // the job waits in the cluster's queue, and has no workers yet
	}
	d.ledger.save()
	go d.run()
	if watcher != nil {
		go watcher.Run(d.ctx, d.swapWatched)
	}
	return nil
}

func (d *Driver) plan(described *wire.Pipeline, stdin *desc.InputFile) (p *plan.Plan, budget plan.Budget, warnings []string, err error) {
	if p, err = plan.New(d.ctx, d.spec, described, d.options.Trial, stdin); err != nil {
		return nil, budget, nil, manifest.BadInput.Wrap(err)
	}
	if warnings, err = p.Check(); err != nil {
		return nil, budget, nil, manifest.BadInput.Wrap(err)
	}
	if budget, err = p.BudgetHere(); d.spec.Runtime.Workers > budget.Workers {
		warnings = append(warnings, fmt.Sprintf("runtime.workers is %d, but runtime.memory and the limit on open files allow only %d", d.spec.Runtime.Workers, budget.Workers))
	}
	return p, budget, warnings, err
}

// spoolStdin copies standard input to a temporary file. A pipe cannot be read twice, so this runs only after every
// check that could refuse the job without its input, and it loads the code first.
func (d *Driver) spoolStdin() (*desc.InputFile, error) {
	if _, err := d.loader.LoadAll(d.ctx); err != nil {
		return nil, manifest.BadCode.Wrap(err)
	}
	stdin := d.options.Stdin
	if stdin == nil {
		stdin = os.Stdin
		if term.IsTerminal(int(os.Stdin.Fd())) {
			d.ledger.notice("reading standard input, which is a terminal; end it with Ctrl-D")
		}
	}
	return input.SpoolStdin(d.ctx, d.options.FS, stdin, d.dir.Path("scratch", "stdin"))
}

// protected yields the paths that replacing the output must not destroy.
func protected(p *plan.Plan) iter.Seq[string] {
	s := p.Spec
	paths := []string{s.Path, s.Runtime.WorkDir}
	for _, use := range code.Uses(s) {
		paths = append(paths, use.Sources()...)
	}
	for _, stage := range s.Stages {
		for _, f := range stage.SideFiles {
			paths = append(paths, f.Path)
		}
	}
	// The input's paths are not copied, since the job keeps the result while it runs, and may have millions of them.
	return func(yield func(string) bool) {
		for _, path := range paths {
			if !yield(path) {
				return
			}
		}
		for f := range p.Files() {
			if f.Stdin == nil && !yield(f.Path) {
				return
			}
		}
	}
}

// prepare fills the job's directory with its code, its splits and its resolved spec.
func (d *Driver) prepare(p *plan.Plan, budget plan.Budget, earlier func(*plan.Phase) bool) error {
	environment := cachekey.EnvironmentOf(d.spec, os.Environ())
	environment.WatchFiles(d.dir.Dir, protected(p))
	var index *cachekey.Index
	err := d.workDir.WithStopped(d.ctx, func(stopped []*store.Job) error {
		d.tidier().beforeJob(stopped)
		index = cachekey.NewIndex(environment, stopped, d.options.KeepFinished)
		return nil
	})
	if err != nil {
		return err
	}
	set, err := d.loader.LoadAll(d.ctx)
	if err != nil {
		return manifest.BadCode.Wrap(err)
	}
	d.ballast = make([]byte, min(budget.Memory/64, 64<<20))
	g, r := newTaskGraph(p, set, environment, index, earlier), d.spec.Runtime
	g.budget, g.template.JobID, g.template.ProfileDir, g.template.Quiet = budget, d.dir.ID, d.options.ProfileDir, d.options.Trial > 0
	g.resultOf = func(t plan.Task) *desc.Result { return d.sched.Task(idOf(t)).Result }
	if d.options.RedoFrom != "" && index.Empty() {
		d.ledger.notice("--redo-from finds no earlier work: a job that succeeds keeps its results only with runtime.cache = true")
	}
	policy := sched.Policy{Attempts: r.Attempts, SkipRecords: int64(r.SkipRecords), WaitForFix: d.options.Watch, Grows: !p.Planner.Done()}
	if r.Executor == spec.OnSlurm || r.Executor == spec.OnKubernetes {
		// A twin would repeat the straggler's calls to a service, and would wait for the same permits.
		callsServices := slices.ContainsFunc(set.Graph.Steps, func(s wire.Step) bool { return s.Calls && s.Command == "" })
		policy.Pause, policy.Speculate = 1, r.Speculate && !callsServices
	}
	d.graph, d.sched = g, sched.New(g.add(p.Phases), policy, g)
	d.ledger.graph, d.ledger.sched = g, d.sched
	var stages []desc.Code
	for i := range d.spec.Stages {
		stages = append(stages, set.Stage(&d.spec.Stages[i]))
	}
	d.dir.Code, d.dir.KeptFinished = environment.JobCode(stages), d.options.KeepFinished
	if err := errors.Join(d.dir.Save(), d.dir.FS.WriteFile(d.dir.Path("spec.toml"), d.spec.TOML()), writeSplits(d.dir, p)); err != nil {
		return err
	}
	start := time.Now()
	err = p.Align(d.ctx, budget)
	d.ledger.aligning = time.Since(start)
	return manifest.BadInput.Wrap(err)
}

func (d *Driver) makeDirectories() (err error) {
	if dir := d.options.ProfileDir; dir != "" {
		if d.options.ProfileDir, err = filepath.Abs(dir); err != nil {
			return err
		}
		if err := d.options.FS.MkdirAll(dir); err != nil {
			return err
		}
	}
	if d.dir == nil {
		d.dir, err = d.workDir.Create(d.ctx, store.RecordOf(d.spec))
	} else {
		err = d.dir.Own(store.RecordOf(d.spec))
	}
	if err != nil {
		return err
	}
	d.loader.Job = d.dir
	closeLog, err := d.ledger.open(d.dir)
	if err == nil {
		d.closers = append(d.closers, closeLog)
	}
	return err
}

// abandon undoes a submission that was refused.
func (d *Driver) abandon() {
	d.cancel()
	d.release()
	if d.executor != nil {
		d.executor.Close()
	}
	if d.dir != nil {
		d.dir.Discard()
	}
	if d.scratch != "" {
		d.tidier().afterRefusal()
	}
	d.target.Release()
}
