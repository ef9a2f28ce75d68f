package driver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A forecaster predicts which tasks would be reused. It opens phases as the scheduler would, but runs nothing and
// changes no stored result.
type forecaster struct {
	*taskGraph
	results   map[sched.TaskID]*desc.Result
	reasons   map[sched.TaskID]string // why each task would run
	maySkip   int64
	bySubject map[string]*desc.Result // the newest stored result of this spec's jobs, by stage and subject
}

// A DryRun is the plan of a job that is not submitted.
type DryRun struct {
	*plan.Plan
	Pipeline *manifest.Pipeline // nil unless the job is a pipeline
	Warnings []string

	options Options
	set     *code.Set // nil until the code is loaded
}

// NewDryRun plans a job without submitting it. It builds code only for a pipeline, whose later stages are planned by
// Forecast.
func NewDryRun(ctx context.Context, s *spec.Spec, o Options) (d *DryRun, err error) {
	d = &DryRun{options: o}
	described := plan.Compile(s)
	if s.Pipeline.Plugin != "" {
		if err = d.load(ctx, s); err != nil {
			return nil, err
		}
		described = &d.set.Graph
	}
	d.Warnings = unusedSettings(s, described)
	for _, refusal := range []error{checkExecutor(s, o), checkOutputs(s.Output, described)} {
		if refusal != nil {
			d.Warnings = append(d.Warnings, "submit would refuse the job: "+refusal.Error())
		}
	}
	if d.Plan, err = plan.New(ctx, s, described, 0, nil); err == nil && d.ReadsStdin() {
		d.Warnings = append(d.Warnings, "a plan does not read standard input, and takes it to be empty")
	}
	return d, err
}

func (d *DryRun) load(ctx context.Context, s *spec.Spec) error {
	loader, set, err := code.LoadOwnerless(ctx, s, store.WorkDir{Dir: s.Runtime.WorkDir, FS: d.options.FS}, d.options.Notice)
	if err != nil {
		return err
	}
	loader.Job.Discard()
	d.set = &set
	return nil
}

func (d *DryRun) newForecaster(ctx context.Context) (*forecaster, error) {
	s, o := d.Spec, d.options
	jobs, err := store.WorkDir{Dir: s.Runtime.WorkDir, FS: o.FS}.Jobs()
	if err != nil {
		return nil, err
	}
	environment := cachekey.EnvironmentOf(s, os.Environ())
	environment.WatchFiles("", protected(d.Plan))
	index := cachekey.NewIndex(environment, slices.DeleteFunc(jobs, (*store.Job).Running), o.KeepFinished)
	if d.set == nil && !index.Empty() { // with nothing stored, the code need not be built
		if err := d.load(ctx, s); err != nil {
			return nil, err
		}
	}
	if budget, err := d.BudgetHere(); err == nil && s.Runtime.Cache && !index.Empty() {
		// Place keys depend on the alignment. If aligning a file fails, its tasks are forecast to run.
		_ = d.Align(ctx, budget)
	}
	set := *cmp.Or(d.set, new(code.Set))
	earlier, err := earlierWork(d.Graph, o)
	if err != nil {
		return nil, err
	}
	f := &forecaster{
		taskGraph: newTaskGraph(d.Plan, set, environment, index, earlier), maySkip: int64(s.Runtime.SkipRecords),
		results: map[sched.TaskID]*desc.Result{}, reasons: map[sched.TaskID]string{}, bySubject: map[string]*desc.Result{},
	}
	f.resultOf = func(t plan.Task) *desc.Result { return f.results[idOf(t)] }
	for _, stored := range index.Own() {
		if r, err := stored.Load(); err == nil {
			f.bySubject[r.Stage+" "+r.Subject] = r
		}
	}
	return f, nil
}

// Forecast calls visit for each task, with the reason why it would run, or with "" if it would be reused. From the
// first stage that would run, a pipeline's stages are guesses, and each loop ends with its current round.
func (d *DryRun) Forecast(ctx context.Context, visit func(t plan.Task, reason string)) error {
	f, err := d.newForecaster(ctx)
	if err != nil {
		return err
	}
	var complete []bool
	var known *manifest.Pipeline // the pipeline as it was planned before the first guess
	for phases := d.Phases; ; {
		f.add(phases)
		for _, ph := range phases {
			ph.Stage.Guessed = ph.Stage.Guessed || known != nil && ph.Stage.Bytes == 0
			complete = append(complete, f.forecast(ctx, ph, !slices.ContainsFunc(ph.Needs, func(need *plan.Phase) bool { return !complete[need.Index] })))
		}
		if known == nil && slices.Contains(complete, false) {
			known = pipelineOf(d.Graph, d.Plan)
		}
		if phases, err = d.Grow(f.resultOf); err != nil && known == nil {
			d.Warnings = append(d.Warnings, "the job would fail: "+err.Error())
		}
		if len(phases) == 0 {
			break
		}
	}
	d.Pipeline = pipelineOf(d.Graph, d.Plan)
	if known != nil {
		d.Pipeline.Joins = known.Joins
	}
	f.remakeFreed()
	for t := range d.Tasks {
		visit(t, f.reasons[idOf(t)])
	}
	return nil
}

// forecast records why each task of a phase would run, and reports whether all would be reused. Open says that every
// phase which it needs would be reused.
func (f *forecaster) forecast(ctx context.Context, ph *plan.Phase, open bool) (complete bool) {
	if open {
		f.Open(ph.Index)
	}
	complete = open
	for _, t := range ph.All() {
		f.reasons[idOf(t)] = f.take(ctx, t, open)
		complete = complete && f.reasons[idOf(t)] == ""
	}
	return complete
}

// remakeFreed finds the tasks that would run again only because their files were freed, and another task must read
// them.
func (f *forecaster) remakeFreed() {
	for _, ph := range slices.Backward(f.plan.Phases) {
		if !slices.ContainsFunc(ph.All(), func(t plan.Task) bool { return f.resultOf(t) == nil }) {
			continue
		}
		for _, id := range f.Missing(ph.Index) {
			f.results[id], f.reasons[id] = nil, "its result was freed, and a task that will run reads it; runtime.cache keeps such results"
		}
	}
}

// take gives a task the result that it would reuse, or says why it has none.
func (f *forecaster) take(ctx context.Context, t plan.Task, open bool) (reason string) {
	switch {
	case f.index.Empty():
		return "no earlier results are stored"
	case !open && t.Needs[0].Kind == desc.Sample && t.Stage.Bytes > 0:
		return "the input is sampled again, and new range boundaries would change every task"
	case !open:
		return "it reads the output of tasks that will run"
	}
	for {
		candidate := f.index.Take(f.query(t))
		if candidate == nil {
			return cmp.Or(reason, f.difference(t))
		}
		r, err := candidate.Load()
		if err == nil {
			err = store.CheckResult(ctx, candidate.Job.FS, r, false)
		}
		switch {
		case errors.Is(err, store.ErrLost):
			reason = cmp.Or(reason, "its stored result is damaged")
		case errors.Is(err, fs.ErrNotExist): // a result's record is written last
			reason = cmp.Or(reason, "its stored result is unfinished")
		case err != nil:
			reason = cmp.Or(reason, "its stored result cannot be read")
		case candidate.Mismatch(r) != "":
			reason = cmp.Or(reason, candidate.Mismatch(r))
		case !candidate.SameBytes(ctx, r):
			reason = cmp.Or(reason, "its input changed: "+t.Subject())
		case r.Skipped() > f.allowance(t):
			reason = "its stored result skipped more records than runtime.skip_records allows"
		default:
			f.results[idOf(t)] = r
			if t.Kind == desc.Map {
				f.maySkip -= r.Skipped()
			}
			return ""
		}
	}
}

// allowance returns how many records a task may skip. As in the scheduler, only map tasks share the job's allowance.
func (f *forecaster) allowance(t plan.Task) int64 {
	if t.Kind == desc.Map {
		return f.maySkip
	}
	return int64(f.plan.Spec.Runtime.SkipRecords)
}

// difference explains why a task would run, by comparing it with the newest stored result for the same subject.
func (f *forecaster) difference(t plan.Task) string {
	last, open := f.bySubject[t.Stage.Name+" "+t.Subject()], f.phases[t.Index]
	if last == nil {
		return "it has no stored result: its input is new, or it never finished"
	}
	if last.Data == open.keys[t.Number] {
		if !maps.Equal(last.Binaries, f.binaries(t)) {
			return "its code changed; --keep-finished accepts the earlier code's work"
		}
		return "its params, env, side files, entry or builtin changed; --keep-finished accepts the earlier work"
	}
	for _, setting := range open.settings {
		if !slices.Contains(last.Settings, setting) {
			return cachekey.DescribeChange(setting)
		}
	}
	if t.Kind == desc.Map {
		return "its input changed: " + t.Subject()
	}
	return "its input changed"
}
