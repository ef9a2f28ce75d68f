package driver

import (
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
)

// free deletes the runs and tables that nothing has yet to read. Their results stay, so that the keys
// of later tasks can still be found. A cache keeps all but what passes from one round of a loop to the next.
func (d *Driver) free() {
	if !d.sched.State.Scheduling() {
		return
	}
	p, cache := d.graph.plan, d.spec.Runtime.Cache
	needed := p.Wanted()
	for ph := range p.Current {
		if !d.sched.Phases[ph.Index].Complete() || cache && ph.Stage.Round() == 0 {
			for _, o := range ph.Takes {
				needed[o] = true
			}
		}
	}
	freed := sched.Freed{}
	for ph := range p.Current {
		state := d.sched.Phases[ph.Index]
		spent := func(sink int) bool { return !needed[plan.Output{Phase: ph, Sink: sink}] }
		if state.KeptBytes == 0 || !state.Complete() || cache && ph.Stage.Round() == 0 {
			continue
		}
		names := spentFiles(ph, spent)
		for i := 0; i < len(state.Tasks) && len(names) > 0; i++ {
			// What cannot be freed now goes with the job's other results.
			if r, err := store.Free(d.options.FS, state.Tasks[i].Result, names); r != nil && err == nil {
				freed[state.Tasks[i].ID] = r
			}
		}
	}
	if len(freed) > 0 {
		d.handle(freed)
	}
}

func spentFiles(ph *plan.Phase, spent func(sink int) bool) (names []string) {
	sinks := 1
	if segment := ph.Segment(); segment != nil {
		sinks = len(segment.Sinks)
	}
	for sink := range sinks {
		if spent(sink) {
			names = append(names, desc.SinkFile(sink))
		}
	}
	return names
}

// Missing implements [sched.Catalog].
func (g *graph) Missing(index int) (missing []sched.TaskID) {
	ph := g.plan.Phases[index]
	read := slices.Clip(ph.Shared())
	for _, t := range ph.All() {
		for input := 0; input < len(ph.Stage.Sources) && ph.Kind != desc.Reduce && g.resultOf(t) == nil; input++ {
			read = append(read, t.Upstream(input)...)
		}
	}
	for _, u := range read {
		if g.resultOf(u.Task) != nil && g.resultOf.File(u).Freed {
			missing = append(missing, idOf(u.Task))
		}
	}
	return missing
}
