package driver

import (
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
)

// free deletes the runs and tables that no task still has to read. The results' records stay, so that the keys of later
// tasks can still be computed. With runtime.cache, only the files of a loop's rounds are deleted.
func (d *Driver) free() {
	if !d.sched.State.Scheduling() {
		return
	}
	p, cache := d.graph.plan, d.spec.Runtime.Cache
	complete := func(ph *plan.Phase) bool { return d.sched.Phases[ph.Index].Complete() }
	needed := p.Wanted()
	for ph := range p.Current {
		// A stage keeps its input until its last phase is complete: if a reduce task fails, the fix may change the maps
		// too.
		if !complete(ph) || !complete(ph.Stage.LastPhase()) || cache && ph.Stage.Round() == 0 {
			for _, o := range ph.Takes {
				needed[o] = true
			}
		}
	}
	keepForRedo(p, needed)
	freed := sched.Freed{}
	var objects []string
	for ph := range p.Current {
		state := d.sched.Phases[ph.Index]
		spent := func(sink int) bool { return !needed[plan.SinkOutput{Phase: ph, Sink: sink}] }
		if state.KeptBytes == 0 || !state.Complete() || cache && ph.Stage.Round() == 0 {
			continue
		}
		names := spentFiles(ph, spent)
		for i := 0; i < len(state.Tasks) && len(names) > 0; i++ {
			// A file that cannot be freed here is deleted with the job's other results.
			if r, err := store.Free(d.options.FS, state.Tasks[i].Result, names); r != nil && err == nil {
				freed[state.Tasks[i].ID], objects = r, append(objects, d.ownObjects(state.Tasks[i].Result, names)...)
			}
		}
	}
	if len(freed) > 0 {
		d.handle(freed)
		d.deleting.Go(func() { _ = blob.At(d.ctx, d.options.FS, d.scratch).Delete(objects...) }) // objects that remain are swept when the job ends
	}
}

// ownObjects returns the URLs of a result's files with some names. It returns none if another job made the objects,
// since that job's records may still name them.
func (d *Driver) ownObjects(r *desc.Result, names []string) (urls []string) {
	for _, f := range r.Files {
		if d.scratch != "" && strings.HasPrefix(r.Remote, d.scratch+"/") && !f.Freed && slices.Contains(names, f.Name) {
			urls = append(urls, r.Path(f))
		}
	}
	return urls
}

// keepForRedo adds to needed what --redo-from would read if an unfinished step were to fail. It would redo each phase
// that runs that step or a later one, even on another branch, and each phase downstream of those. So it needs what
// they take from the phases that it keeps, and for a step in a loop the rows that the loop began with.
func keepForRedo(p *plan.Plan, needed map[plan.SinkOutput]bool) {
	var unfinished []int       // the numbers of steps
	loops := map[string]bool{} // the unfinished ones, by name
	for o := range needed {
		sink := o.Port()
		n := p.Graph.Node(sink.Node)
		hasRun := !sink.Raw && (n.Kind == wire.Store || n.Kind == wire.Gather && sink.Kind == wire.ToTable)
		if n.Kind == wire.Loop {
			loops[n.Name] = loops[n.Name] || !sink.Raw
		} else if !hasRun && len(n.Steps) > 0 {
			unfinished = append(unfinished, n.Steps[0])
		}
		if o.Stage.Round() > 0 {
			loops[o.Stage.Planned.Loop] = true
		}
	}
	latest := map[*plan.Phase]int{} // the latest step that runs in a phase or upstream of it
	for ph := range p.Current {
		for _, step := range p.Graph.StepsOf(ph.Segment()) {
			latest[ph] = max(latest[ph], step)
		}
		for _, need := range ph.Needs {
			latest[ph] = max(latest[ph], latest[need])
		}
		beginsLoop := ph.Stage.Round() == 1 && loops[ph.Stage.Planned.Loop]
		for _, o := range ph.Takes {
			redoesOnlyReader := func(step int) bool { return latest[o.Phase] < step && step <= latest[ph] }
			if o.Stage.Round() == 0 && (beginsLoop || slices.ContainsFunc(unfinished, redoesOnlyReader)) {
				needed[o] = true
			}
		}
	}
}

func spentFiles(ph *plan.Phase, spent func(sink int) bool) (names []string) {
	for sink := range ph.Segment().Sinks {
		if spent(sink) {
			names = append(names, desc.SinkFile(sink))
		}
	}
	return names
}

// Missing implements [sched.Catalog].
func (g *taskGraph) Missing(index int) (missing []sched.TaskID) {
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
