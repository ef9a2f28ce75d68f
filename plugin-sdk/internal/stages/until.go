package stages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// stopAt carries out --until. It makes a step's rows the only output, and drops the steps that those rows do not depend
// on.
func (p *Pipeline) stopAt(name string) {
	last := p.untilTarget(name)
	if last == nil {
		var names []string
		for _, step := range p.described.Steps {
			names = append(names, step.Name)
		}
		p.Fail(nil, fmt.Errorf("--until: there is no step %q; the steps are %s", name, strings.Join(names, ", ")))
		return
	}
	p.unrollFirstRound(last)
	needed := map[*Step]bool{}
	last.visit(needed)
	for _, s := range p.steps {
		s.Dropped = !needed[s]
		if s.Dropped && s.Kind != wire.Exit {
			p.described.Steps[s.Number-1] = wire.Step{Command: p.described.Steps[s.Number-1].Command}
		}
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *Step) bool { return s.Dropped })
	p.buildErrors = slices.DeleteFunc(p.buildErrors, func(m buildError) bool { return m.step != nil && m.step.Dropped })
	place := p.described.Steps[last.Number-1].Place
	first := len(p.described.Steps)
	last.WriteRows()
	for i := first; i < len(p.described.Steps); i++ {
		p.described.Steps[i].Place = place
	}
}

// untilTarget returns the step whose rows the user means by a name, or nil.
func (p *Pipeline) untilTarget(name string) *Step {
	isPart := func(s *Step) bool { return p.described.Steps[s.Number-1].PartOf == name }
	for _, s := range p.steps { // a compound's name means the first rows that leave it
		for _, port := range s.Ports {
			if isPart(port.From) && !isPart(s) {
				return port.From
			}
		}
	}
	at := slices.IndexFunc(p.steps, func(s *Step) bool { return p.described.Steps[s.Number-1].Name == name })
	switch {
	case at < 0:
		return nil
	case p.steps[at].exit != nil:
		return p.steps[at].exit
	case p.steps[at].WriteRows == nil: // it gives no rows, so show those that it takes
		return p.steps[at].Ports[0].From
	}
	return p.steps[at]
}

// unrollFirstRound turns the loop that a step is inside, if there is one, into an ordinary step that passes its start
// on.
func (p *Pipeline) unrollFirstRound(last *Step) {
	before := map[*Step]bool{}
	last.visit(before)
	for _, s := range p.steps {
		if s.Kind == wire.Loop && before[s] && !before[s.exit] {
			s.Node, s.Ports, s.exit = wire.Node{}, s.Ports[:wire.LoopStart+1], nil
			p.described.FirstRoundOf = p.described.Steps[s.Number-1].Name
		}
	}
}

// visit adds a step to a set, with all the steps that it depends on.
func (s *Step) visit(seen map[*Step]bool) {
	if seen[s] {
		return
	}
	seen[s] = true
	for _, port := range s.Ports {
		port.From.visit(seen)
	}
	for _, side := range s.Sides {
		side.visit(seen)
	}
	if s.exitOf != nil {
		s.exitOf.visit(seen)
	}
}
