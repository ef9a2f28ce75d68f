package driver

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// describe returns the job's graph. Asking a pipeline's plugin for it needs the job's directory, so that is made here.
// The directory stays ownerless until the output is claimed, so that no other command takes it for the spec's job.
func (d *Driver) describe() (_ *wire.Pipeline, err error) {
	if d.spec.Pipeline.Plugin != "" {
		if d.dir, err = d.workDir.Create(d.ctx, store.JobRecord{}); err != nil {
			return nil, err
		}
		d.loader.Job = d.dir
	}
	return d.loader.Describe(d.ctx)
}

// grow plans the next stages.
func (d *Driver) grow() {
	if d.rewinds > mostRewinds {
		d.fail(fmt.Errorf("a loop has had to start again %d times, since its results were damaged: check the disk under runtime.work_dir, or the store under runtime.scratch", d.rewinds))
		return
	}
	d.forgetRounds()
	p := d.graph.plan
	phases, err := p.Grow(d.graph.resultOf)
	if err != nil {
		d.fail(manifest.BadCode.Wrap(fmt.Errorf("%w\n\nIf that changes nothing that finished tasks did, submit again with --keep-finished", err)))
		return
	}
	if slices.ContainsFunc(phases, readsFiles) {
		if err := writeSplits(d.dir, p); err != nil {
			d.fail(err)
			return
		}
	}
	d.checkTables()
	d.handle(sched.Planned{Phases: d.graph.add(phases)})
}

// checkTables warns of a join's lookup table that does not fit in memory. The join still uses it, so that the output
// does not depend on the memory.
func (d *Driver) checkTables() {
	budget := d.graph.budget
	for _, c := range d.graph.plan.Planner.Choices {
		if c.LookedUp >= 0 && budget.Memory > 0 && c.Bytes[c.LookedUp] > max(budget.ForTables, 1<<20) {
			d.ledger.warn(fmt.Sprintf("the table of %s takes %s, and runtime.memory leaves it %s: raise that, or lower pipeline.lookup_size so that the join is partitioned",
				c.Node, humanize.IBytes(uint64(c.Bytes[c.LookedUp])), humanize.IBytes(uint64(budget.ForTables))))
		}
	}
}

// pipelineOf describes a plugin's pipeline as far as it is planned, or returns nil if the job has none.
func pipelineOf(described *wire.Pipeline, p *plan.Plan) *manifest.Pipeline {
	if p.Spec.Pipeline.Plugin == "" {
		return nil
	}
	m := &manifest.Pipeline{}
	names := func(numbers ...int) (list []string) {
		for _, number := range numbers {
			list = append(list, described.Steps[number-1].Name)
		}
		return list
	}
	for _, step := range described.Steps {
		entry := manifest.Step{Name: step.Name, Place: step.Place, PartOf: step.PartOf, Calls: step.Calls, From: names(step.From...), Uses: names(step.Uses...)}
		if kind := described.Node(step.Name).Kind; kind != wire.Wait {
			entry.Kind = string(kind)
		}
		if step.Loop > 0 {
			entry.Loop = names(step.Loop)[0]
		}
		m.Steps = append(m.Steps, entry)
	}
	for ph := range p.Current {
		if ph.Stage.Planned.Round > 1 || ph.Stage.Planned.Sample {
			continue
		}
		for _, number := range described.StepsOf(ph.Segment()) {
			m.Steps[number-1].Stage = ph.Stage.Name
		}
	}
	m.Steps = slices.DeleteFunc(m.Steps, func(s manifest.Step) bool { return s.Name == "" })
	for _, n := range described.Nodes {
		if n.Kind == wire.Write && n.Output == "" {
			m.Columns = n.Columns
		}
		if n.Kind == wire.Loop {
			m.Loops = append(m.Loops, manifest.Loop{Step: n.Name, Rounds: p.Planner.Rounds[n.Name], Limit: n.Rounds})
		}
	}
	for _, choice := range p.Planner.Choices {
		m.Joins = append(m.Joins, joinOf(choice, described.Node(choice.Node).Join, p))
	}
	return m
}

// stepsOf names the steps that a segment runs, as the user wrote them. A segment that runs no step gets the name of the
// step for which it shuffles rows or builds a table.
func stepsOf(described *wire.Pipeline, segment *wire.Segment) (names []string) {
	numbers := described.StepsOf(segment)
	if len(numbers) == 0 {
		numbers = described.Node(segment.Sinks[0].Node).Steps[:1]
	}
	for _, number := range numbers {
		step := described.Steps[number-1]
		if name := cmp.Or(step.PartOf, step.Name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// firstRoundOnly warns that --until with a step in a loop gives only the first round's rows.
func firstRoundOnly(p *wire.Pipeline) []string {
	if p.FirstRoundOf == "" {
		return nil
	}
	return []string{fmt.Sprintf("the step is in a loop, so these are its rows in the first round; --until %s gives the loop's result", p.FirstRoundOf)}
}

func joinOf(c planner.JoinChoice, kind wire.JoinKind, p *plan.Plan) manifest.Join {
	size := func(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
	limit := fmt.Sprintf("pipeline.lookup_size (%s)", size(p.Spec.Pipeline.LookupSize))
	if c.Room < p.Spec.Pipeline.LookupSize {
		limit = fmt.Sprintf("the %s that other tables leave of %s", size(c.Room), limit)
	}
	join := manifest.Join{Step: c.Node, Method: "partition"}
	sides, about := [...]string{"left", "right"}, ""
	if c.Sampled {
		about = "about "
	}
	switch {
	case c.LookedUp >= 0:
		join.Method = "lookup"
		join.Reason = fmt.Sprintf("its %s side has %s, which fits in %s, so the other is not shuffled", sides[c.LookedUp], size(c.Bytes[c.LookedUp]), limit)
	case kind == wire.Inner:
		join.Reason = fmt.Sprintf("its sides have %s%s and %s, and neither fits in %s", about, size(c.Bytes[wire.Left]), size(c.Bytes[wire.Right]), limit)
	default:
		join.Reason = fmt.Sprintf("its right side has %s%s, which does not fit in %s", about, size(c.Bytes[wire.Right]), limit)
	}
	if c.Filtered >= 0 {
		join.Reason += fmt.Sprintf("; the %s side's keys first dropped the %s rows that have no match", sides[1-c.Filtered], sides[c.Filtered])
	}
	for _, s := range p.Stages {
		if c.LookedUp < 0 && s.Planned.Shuffled() == c.Node {
			join.HotKeys = max(join.HotKeys, len(s.HotKeys))
		}
	}
	return join
}

// unusedSettings warns if reduce.tasks is set and no stage uses it.
func unusedSettings(s *spec.Spec, p *wire.Pipeline) []string {
	spreads := func(n wire.Node) bool { return n.Spread == wire.ByKey || n.Spread == wire.ByRange }
	if s.Stages[0].ReduceTasks <= 0 || s.StopsEarly() || slices.ContainsFunc(p.Nodes, spreads) {
		return nil
	}
	return []string{fmt.Sprintf("reduce.tasks is %d, but no step of the pipeline shares its rows out among reduce tasks, so it has no effect", s.Stages[0].ReduceTasks)}
}

// partialJoins warns that the joins of a trial miss matches. Trial is the number of records that it reads of each
// input, or 0. The joins inside a call such as dedup.Near do not count, since the user wrote none of them.
func partialJoins(trial int64, p *wire.Pipeline) []string {
	isUsersJoin := func(n wire.Node) bool { return n.Kind == wire.Join && p.Steps[n.Steps[0]-1].PartOf == "" }
	if trial == 0 || !slices.ContainsFunc(p.Nodes, isUsersJoin) {
		return nil
	}
	return []string{fmt.Sprintf("a sample reads only %d records of each input, so its joins miss the matches that lie further on", trial)}
}
