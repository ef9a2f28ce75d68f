package plan

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A Phase is the tasks of one kind in one stage.
type Phase struct {
	Index         int // in Plan.Phases
	Stage         *Stage
	Kind          desc.Kind
	Tasks         int
	Needs         []*Phase
	Takes         []SinkOutput   // what its tasks read of the phases in Needs
	Retired       bool           // see Plan.RetireAfter
	prefix        string         // the start of its tasks' ids
	reportedSizes []planner.Size // the size of each sink's output, as it was reported to the planner
}

// A Task is one task of a phase.
type Task struct {
	*Phase
	Number int
}

// addStage adds a stage with its phases: a sample if it may have range partitions, then its maps, then its reduces. A
// stage that samples for sizes has only the sample.
func (p *Plan) addStage(s *Stage) {
	oneOfSeveral := p.plannedStages > 0 || !p.Planner.Done()
	p.facts.stages[s.number], p.plannedStages = s, p.plannedStages+1
	p.Stages, s.phases = append(p.Stages, s), map[desc.Kind]*Phase{}
	add := func(kind desc.Kind, reads []SinkOutput) {
		ph := &Phase{Index: len(p.Phases), Stage: s, Kind: kind}
		ph.reportedSizes = make([]planner.Size, len(ph.Segment().Sinks))
		if sample := s.phases[desc.Sample]; sample != nil && kind == desc.Map {
			ph.Needs = []*Phase{sample}
		}
		ph.Takes = slices.Concat(reads, ph.sideOutputs())
		for _, o := range ph.Takes {
			ph.Needs = append(ph.Needs, o.Phase)
		}
		if s.Round() > 0 {
			ph.prefix = fmt.Sprintf("%s.%d-", s.Name, s.Round())
		} else if oneOfSeveral {
			ph.prefix = s.Name + "-"
		}
		p.Phases, s.phases[kind] = append(p.Phases, ph), ph
	}
	if s.Planned.Sample || s.Shuffle.Partitioner == spec.ByRange && s.Samples != nil && (s.Reduces > 1 || s.Guessed) {
		add(desc.Sample, slices.Concat(s.Sources...))
	}
	if !s.Planned.Sample {
		add(desc.Map, slices.Concat(s.Sources...))
	}
	if s.Planned.Reduce != nil {
		add(desc.Reduce, s.Shuffled())
	}
	s.countTasks()
}

func (s *Stage) countTasks() {
	for kind, ph := range s.phases {
		ph.Tasks = map[desc.Kind]int{desc.Sample: min(s.Reduces-1, 1), desc.Map: len(s.Maps), desc.Reduce: s.Reduces}[kind]
		if s.Planned.Sample {
			ph.Tasks = 1
		}
	}
}

// Shuffled returns what a stage's reduce tasks merge.
func (s *Stage) Shuffled() []SinkOutput {
	if s.Kept != nil {
		return []SinkOutput{{Phase: s.Kept}, {Phase: s.phases[desc.Map]}}
	}
	return []SinkOutput{{Phase: s.phases[desc.Map]}}
}

// Sample returns the task that finds the stage's range boundaries, if it has one.
func (s *Stage) Sample() (t Task, ok bool) {
	ph := s.phases[desc.Sample]
	return Task{Phase: ph}, ph != nil && ph.Tasks > 0
}

// Phases returns the stage's phases in their order.
func (s *Stage) Phases() []*Phase {
	return slices.SortedFunc(maps.Values(s.phases), func(a, b *Phase) int { return cmp.Compare(a.Index, b.Index) })
}

// LastPhase returns the stage's reduces, or else its maps, or else its sample.
func (s *Stage) LastPhase() *Phase {
	return cmp.Or(s.phases[desc.Reduce], s.phases[desc.Map], s.phases[desc.Sample])
}

// Current yields the phases that are not retired.
func (p *Plan) Current(yield func(*Phase) bool) {
	for _, ph := range p.Phases {
		if !ph.Retired && !yield(ph) {
			return
		}
	}
}

// Tasks yields every task of the phases that are not retired.
func (p *Plan) Tasks(yield func(Task) bool) {
	for ph := range p.Current {
		for number := range ph.Tasks {
			if !yield(Task{ph, number}) {
				return
			}
		}
	}
}

// Segment returns the part of the graph that the phase runs.
func (ph *Phase) Segment() *wire.Segment {
	if ph.Kind == desc.Reduce {
		return ph.Stage.Planned.Reduce
	}
	return &ph.Stage.Planned.Map
}

// WritesParts reports whether one of the phase's sinks is an output.
func (ph *Phase) WritesParts() bool {
	return slices.ContainsFunc(ph.Segment().Sinks, func(sink wire.Sink) bool { return sink.Kind == wire.ToPart })
}

// Sides yields the side files and lookup tables that the stage reads from earlier stages, sorted by name.
func (ph *Phase) Sides(yield func(string, SinkOutput) bool) {
	for _, name := range slices.Sorted(maps.Keys(ph.Stage.Sides)) {
		if !yield(name, ph.Stage.Sides[name]) {
			return
		}
	}
}

func (ph *Phase) sideOutputs() (outputs []SinkOutput) {
	for _, o := range ph.Sides {
		outputs = append(outputs, o)
	}
	return outputs
}

// Shared returns the files that every task of the phase reads: the map outputs that it merges, and then its side files
// and lookup tables.
func (ph *Phase) Shared() (files []Upstream) {
	outputs := ph.sideOutputs()
	if ph.Kind == desc.Reduce {
		outputs = ph.Takes
	}
	for _, o := range outputs {
		files = append(files, o.Files()...)
	}
	return files
}

// Label names a phase for a person.
func (ph *Phase) Label() string {
	return strings.TrimSpace(strings.TrimSuffix(ph.prefix, "-") + " " + string(ph.Kind))
}

// All returns the phase's tasks by number.
func (ph *Phase) All() []Task {
	tasks := make([]Task, ph.Tasks)
	for number := range tasks {
		tasks[number] = Task{ph, number}
	}
	return tasks
}

// InInputOrder returns the tasks in the order of their input.
func (ph *Phase) InInputOrder() []Task {
	if ph.Kind != desc.Map {
		return ph.All()
	}
	tasks := make([]Task, ph.Tasks)
	for number, m := range ph.Stage.Maps {
		tasks[m.Rank] = Task{ph, number}
	}
	return tasks
}

// ID returns the task's name in logs and manifests. It is part of the keys of tasks that read it.
func (t Task) ID() string {
	if t.Kind == desc.Sample {
		return t.prefix + "sample"
	}
	return fmt.Sprintf("%s%c-%05d", t.prefix, t.Kind[0], t.Number)
}

// Upstream returns the runs of earlier stages that a map or a sample reads for one input.
func (t Task) Upstream(input int) (runs []Upstream) {
	if t.Kind != desc.Sample {
		if m := t.Stage.Maps[t.Number]; m.Input == input {
			return m.From
		}
		return nil
	}
	for _, source := range t.Stage.Sources[input] {
		runs = append(runs, source.filesOf(source.All())...)
	}
	return runs
}

// Reads returns what a map or a sample reads, without the runs of earlier stages.
func (t Task) Reads() []desc.Read {
	switch t.Kind {
	case desc.Sample:
		if t.Stage.Planned.Sample {
			return t.Stage.sizeSampleWindows()
		}
		return slices.Clone(t.Stage.Samples)
	case desc.Map:
		return []desc.Read{t.Stage.Maps[t.Number].Read}
	}
	return nil
}

// Splits yields the splits of the task's Reads.
func (t Task) Splits(yield func(desc.Split) bool) {
	for _, read := range t.Reads() {
		for _, s := range read.Splits {
			if !yield(s) {
				return
			}
		}
	}
}

// Subject says what the task works on.
func (t Task) Subject() string {
	switch t.Kind {
	case desc.Sample:
		return "a sample of the input"
	case desc.Reduce:
		return fmt.Sprint("partition ", t.Number)
	}
	m := t.Stage.Maps[t.Number]
	switch {
	case len(m.From) > 1:
		return fmt.Sprintf("the records of %s and %d more", m.From[0].ID(), len(m.From)-1)
	case len(m.From) == 1:
		return "the records of " + m.From[0].ID()
	case len(m.Splits) == 0:
		return "no records"
	case len(m.Splits) == 1:
		return fmt.Sprintf("%s from byte %d", m.Splits[0].File.Path, m.Splits[0].Start)
	}
	return "the files from " + m.Splits[0].File.Path
}

// Roles yields the code that decides what the task makes of its input, apart from a partitioner.
func (t Task) Roles(code desc.Code) iter.Seq2[wire.Role, desc.Role] {
	return func(yield func(wire.Role, desc.Role) bool) {
		switch t.Kind {
		case desc.Sample:
			for _, m := range code.Maps {
				if !yield(wire.Map, m) {
					return
				}
			}
		case desc.Map:
			if yield(wire.Map, code.Maps[t.Stage.Maps[t.Number].Input]) {
				yield(wire.Combine, code.Combine)
			}
		case desc.Reduce:
			yield(code.Reducer())
		}
	}
}
