package plan

import (
	"slices"

	"github.com/mrt/mrt/internal/planner"
)

// Forget drops finished stages that no task still has to read, so that a plan does not grow with the rounds of a loop.
// The later phases are renumbered.
func (p *Plan) Forget(stages []*Stage) {
	for _, s := range stages {
		if p.firstForgotten == 0 || s.number < p.firstForgotten {
			p.firstForgotten = s.number
		}
		delete(p.facts.stages, s.number)
		// Its readers still point to it, and must not keep all earlier rounds in memory through it.
		s.Forgotten, s.Maps, s.Sources, s.Sides, s.Kept = true, nil, nil, nil, nil
		for _, ph := range s.phases {
			ph.Index, ph.Needs, ph.Takes = -1, nil, nil
		}
	}
	p.Stages = slices.DeleteFunc(p.Stages, func(s *Stage) bool { return s.Forgotten })
	p.Phases = slices.DeleteFunc(p.Phases, func(ph *Phase) bool { return ph.Stage.Forgotten })
	for i, ph := range p.Phases {
		ph.Index = i
	}
}

// RetireAfter is for a stage whose results are to be made again. It retires the later stages whose planning may have
// depended on those results, and every stage after a forgotten one. Retired phases keep their indexes. It returns the
// index of the first retired phase, or 0 if there is none.
func (p *Plan) RetireAfter(redone *Stage) (first int) {
	number := p.firstForgotten
	at := slices.IndexFunc(p.Stages, func(s *Stage) bool { return s.number > redone.number && !s.ahead })
	if at >= 0 && (number == 0 || p.Stages[at].number < number) {
		number = p.Stages[at].number
	}
	if number == 0 {
		return 0
	}
	return p.retire(number)
}

// Rewind retires every stage after the first forgotten one, so that the forgotten stage is planned next.
func (p *Plan) Rewind() { p.retire(p.firstForgotten) }

// retire retires the stages from the given planner's number on, and returns the index of their first phase.
func (p *Plan) retire(number int) (first int) {
	p.Stages = slices.DeleteFunc(p.Stages, func(s *Stage) bool { return s.number >= number })
	first = p.Stages[len(p.Stages)-1].LastPhase().Index + 1
	for _, ph := range p.Phases[first:] {
		ph.Retired = true
	}
	p.Planner, p.plannedStages = planner.New(p.Graph, &p.facts, p.Spec.Pipeline.LookupSize), number
	p.facts.replaying, p.firstForgotten = true, 0
	for range number {
		_, _ = p.Planner.Next() // it cannot fail, since it made these choices before from the same facts
	}
	p.facts.replaying = false
	return first
}
