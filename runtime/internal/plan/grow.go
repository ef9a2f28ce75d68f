package plan

import (
	"cmp"
	"slices"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// plannerFacts answers the planner's questions from the listing and the results. It implements planner.Facts.
type plannerFacts struct {
	plan    *Plan
	results Results
	stages  map[int]*Stage // by the planner's number for each stage
	// replaying says that the planner is repeating its earlier choices, and must get the same answers as the first
	// time.
	replaying bool
}

// InputBytes implements planner.Facts.
func (f *plannerFacts) InputBytes(read *wire.Node) (bytes int64) {
	listing := f.plan.Listed[specIndex(f.plan.Spec, read)]
	for _, m := range listing.Maps {
		if read.Reads(listing.Inputs[m.Input].Tag) {
			bytes += m.toRead()
		}
	}
	return bytes
}

// Size implements planner.Facts.
func (f *plannerFacts) Size(ref planner.SinkRef) planner.Size {
	o := f.output(ref)
	if !f.replaying {
		o.reportedSizes[o.Sink] = f.results.describe(o)
	}
	return o.reportedSizes[o.Sink]
}

// MaySample implements planner.Facts. A trial takes no samples, since it reads less than a sample would.
func (f *plannerFacts) MaySample() bool { return f.plan.firstRecords == 0 }

// Ranged implements planner.Facts.
func (f *plannerFacts) Ranged(read *wire.Node) bool {
	inputs := f.plan.Spec.Stages[specIndex(f.plan.Spec, read)].Inputs
	return slices.ContainsFunc(inputs, func(in spec.Input) bool { return in.Ranges != nil && read.Reads(in.Tag) })
}

func (f *plannerFacts) output(ref planner.SinkRef) SinkOutput {
	if ref.Reduced {
		return SinkOutput{f.stages[ref.Stage].phases[desc.Reduce], ref.Sink}
	}
	s := f.stages[ref.Stage]
	return SinkOutput{cmp.Or(s.phases[desc.Map], s.phases[desc.Sample]), ref.Sink}
}

func (f *plannerFacts) outputs(refs []planner.SinkRef) (outputs []SinkOutput) {
	for _, ref := range refs {
		outputs = append(outputs, f.output(ref))
	}
	return outputs
}

// Grow adds the next stage, and every later stage that the planner can choose before that one has run. It returns the
// new phases, or none if the plan is complete. It estimates the sizes of the results that are not made yet.
func (p *Plan) Grow(results Results) ([]*Phase, error) {
	p.facts.results = results
	first, firstStage := len(p.Phases), len(p.Stages)
	for ahead := false; !ahead || p.Planner.Ahead(); ahead = true {
		planned, err := p.Planner.Next()
		if err != nil {
			return nil, err
		}
		if planned == nil {
			break
		}
		p.addStage(p.stageOf(planned, ahead))
	}
	wave := slices.DeleteFunc(slices.Clone(p.Stages[firstStage:]), func(s *Stage) bool { return s.Declared() || s.Bytes == 0 || s.Planned.Sample })
	for _, s := range wave {
		s.wave = wave
	}
	return p.Phases[first:], nil
}

// stageOf turns a stage that the planner has cut from the graph into tasks. It binds the stage to its settings, its
// files and the outputs that it reads, and sizes it.
func (p *Plan) stageOf(planned *planner.Stage, ahead bool) *Stage {
	source := p.Graph.Node(planned.Map.From.Node)
	listing := p.Listed[specIndex(p.Spec, source)]
	s := &Stage{
		Stage: Settings(p.Spec, p.Graph, planned.Name, planned.Map), Planned: planned, Source: source, Sides: map[string]SinkOutput{},
		Numbered: slices.ContainsFunc(planned.Map.Running(), func(name string) bool { return p.Graph.Node(name).Numbered }),
		listing:  listing, number: p.plannedStages, ahead: ahead, trial: listing.trial,
	}
	if planned.Samples != nil {
		// The sample showed too many keys in each task for a combiner to pay.
		s.Combine = spec.Role{}
	}
	for node, ref := range planned.Tables {
		s.Sides[node] = p.facts.output(ref)
	}
	for _, side := range s.SideStages {
		s.Sides[side.Name] = p.facts.output(planned.Stored[endOf(side.Stage)])
	}
	s.Files, s.Sources = make([][]desc.InputFile, len(s.Inputs)), make([][]SinkOutput, len(s.Inputs))
	if s.ReadsRecords() {
		p.bindInputs(s)
	} else {
		s.Sources[0], s.Samples = p.facts.outputs(planned.Inputs), []desc.Read{{}}
	}
	s.unsized = ahead && s.Declared() && len(slices.Concat(s.Sources...)) > 0
	p.size(s, p.facts.results)
	return s
}

// bindInputs gives a stage those inputs of the spec that it reads.
func (p *Plan) bindInputs(s *Stage) {
	s.reading = s.listing.reading
	for i, in := range s.Inputs {
		if in.Stage != "" {
			s.Sources[i] = []SinkOutput{p.facts.output(s.Planned.Stored[endOf(in.Stage)])}
		} else if s.Source.Reads(in.Tag) {
			s.Files[i] = s.listing.Files[i]
		}
	}
	s.Samples = slices.DeleteFunc(slices.Clone(s.listing.Samples), func(r desc.Read) bool { return !s.Source.Reads(s.Inputs[r.Input].Tag) })
}

// Wanted returns what the stages that are not planned yet may read.
func (p *Plan) Wanted() map[SinkOutput]bool {
	wanted := map[SinkOutput]bool{}
	for ref := range p.Planner.Wanted() {
		wanted[p.facts.output(ref)] = true
	}
	return wanted
}
