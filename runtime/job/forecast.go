package job

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// A Forecast says whether a task would be reused.
type Forecast struct {
	ID     string `json:"id"`
	Stage  string `json:"stage"`
	Kind   string `json:"kind"`
	Reused bool   `json:"reused"`
	Reason string `json:"reason,omitempty"` // why not
}

// A forecaster walks a graph as the driver would, and only looks at the results.
type forecaster struct {
	*graph
	shelf     *shelf
	bySubject map[string]*store.Result // the newest of this spec's
}

func (g *graph) forecast(ctx context.Context, keepFinished bool) ([]Forecast, error) {
	s := g.plan.Spec
	jobs, err := store.Store(s.Runtime.WorkDir).Jobs()
	if err != nil {
		return nil, err
	}
	f := forecaster{g, newShelf(s, slices.DeleteFunc(jobs, (*store.Job).Running), keepFinished), map[string]*store.Result{}}
	// With nothing stored there is no need to build the code.
	if len(f.shelf.byData) > 0 {
		dir, code, err := loadAside(ctx, s)
		if err != nil {
			return nil, err
		}
		dir.Discard()
		g.code = code
		f.indexSubjects()
	}
	forecasts := []Forecast{}
	for _, ph := range g.phases {
		if ph.mayOpen() {
			g.openPhase(ph, plan.Budget{})
		}
		for _, n := range ph.tasks {
			if reason := f.take(ctx, n); ph.kind != task.Sample {
				forecasts = append(forecasts, Forecast{n.id(), ph.stage.Name, string(ph.kind), reason == "", reason})
			}
		}
	}
	return forecasts, nil
}

func (f *forecaster) indexSubjects() {
	all := slices.Concat(slices.Collect(maps.Values(f.shelf.byData))...)
	slices.SortFunc(all, func(a, b store.Stored) int { return a.Job.Created.Compare(b.Job.Created) })
	for _, stored := range all {
		if stored.Job.Spec != f.shelf.owner.Spec {
			continue
		}
		if r, err := stored.Load(); err == nil {
			f.bySubject[r.Stage+" "+r.Subject] = r
		}
	}
}

// take gives a task the result that it would reuse, or says why it has none.
func (f *forecaster) take(ctx context.Context, n *node) (reason string) {
	switch {
	case len(f.shelf.byData) == 0:
		return "no earlier results are stored"
	case !n.phase.open && n.phase.needs[0].kind == task.Sample:
		return "the input is sampled again, and new range boundaries would change every task"
	case !n.phase.open:
		return "it reads the output of tasks that will run"
	}
	for {
		stored, ok := f.shelf.offer(f.graph, n)
		if !ok {
			return cmp.Or(reason, f.difference(n))
		}
		f.shelf.withdraw(stored.Stored)
		r, err := stored.Load()
		switch {
		case err != nil || r.Check(ctx, false) != nil:
			reason = cmp.Or(reason, "its stored result is unfinished or damaged")
		case stored.check(r) != nil:
			reason = cmp.Or(reason, stored.check(r).Error())
		case skippedIn(r) > f.maySkip(n):
			reason = "its stored result skipped more records than runtime.skip_records allows"
		default:
			n.setResult(r)
			return ""
		}
	}
}

// difference compares a task with the last result for the same subject.
func (f *forecaster) difference(n *node) string {
	last := f.bySubject[n.phase.stage.Name+" "+n.subject()]
	if last == nil {
		return "it has no stored result: its input is new, or it never finished"
	}
	if last.Data == n.data {
		if !maps.Equal(last.Binaries, f.binaries(n)) {
			return "its code changed; --keep-finished accepts the earlier code's work"
		}
		return "its params, env, side files, entry or builtin changed; --keep-finished accepts the earlier work"
	}
	for _, setting := range n.phase.settings {
		if !slices.Contains(last.Settings, setting) {
			return cachekey.Change(setting)
		}
	}
	if n.phase.kind == task.Map {
		return "its input changed: " + n.subject()
	}
	return "its input changed"
}
