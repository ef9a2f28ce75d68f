package plan

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A Phase is the tasks of one kind in one stage.
type Phase struct {
	Index   int // in Plan.Phases
	Stage   *Stage
	Kind    desc.Kind
	Tasks   int
	Needs   []*Phase
	sources []*Phase // for each input, the phase that it reads, or nil
	prefix  string   // of its tasks' ids
}

// A Task is one task of a phase.
type Task struct {
	*Phase
	Number int
}

// addPhases gives each stage a sample if it has range partitions, then its maps, then its reduces.
func (p *Plan) addPhases() {
	lastOf := map[*Stage]*Phase{}
	for _, stage := range p.Stages {
		var needs, sources []*Phase
		for _, source := range stage.Sources {
			sources = append(sources, lastOf[source])
			if source != nil {
				needs = append(needs, lastOf[source])
			}
		}
		add := func(kind desc.Kind, tasks int) *Phase {
			ph := &Phase{Index: len(p.Phases), Stage: stage, Kind: kind, Tasks: tasks, Needs: needs, sources: sources}
			if len(p.Stages) > 1 {
				ph.prefix = stage.Name + "-"
			}
			p.Phases, lastOf[stage] = append(p.Phases, ph), ph
			return ph
		}
		if stage.Samples != nil {
			needs = slices.Concat([]*Phase{add(desc.Sample, 1)}, needs)
		}
		needs = []*Phase{add(desc.Map, len(stage.Maps))}
		if stage.Reduces > 0 {
			add(desc.Reduce, stage.Reduces)
		}
	}
}

// LastPhase returns the phase that writes the output.
func (p *Plan) LastPhase() *Phase { return p.Phases[len(p.Phases)-1] }

// Tasks yields every task.
func (p *Plan) Tasks(yield func(Task) bool) {
	for _, ph := range p.Phases {
		for number := range ph.Tasks {
			if !yield(Task{ph, number}) {
				return
			}
		}
	}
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

// InInputOrder returns the tasks of a map phase in the order of their input.
func (ph *Phase) InInputOrder() []Task {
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

// Upstream returns the tasks of an earlier stage that a map or a sample reads for one input.
func (t Task) Upstream(input int) []Task {
	switch source := t.sources[input]; {
	case source == nil:
		return nil
	case t.Kind == desc.Sample:
		return source.All()
	default:
		return []Task{{source, t.Stage.Maps[t.Number].From}}
	}
}

// Reads returns what a map or a sample reads, without the runs of earlier stages.
func (t Task) Reads() []desc.Read {
	switch t.Kind {
	case desc.Sample:
		return slices.Clone(t.Stage.Samples)
	case desc.Map:
		return []desc.Read{t.Stage.Maps[t.Number].Read}
	}
	return nil
}

// Splits yields the splits of those reads.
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
	switch len(m.Splits) {
	case 0:
		return "the records of " + t.Upstream(m.Input)[0].ID()
	case 1:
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
