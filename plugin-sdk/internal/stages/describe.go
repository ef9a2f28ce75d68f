package stages

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// describe checks the graph and lists its nodes. It is called once the user's function has added all steps.
func (p *Pipeline) describe() error {
	p.withholdReserved()
	if until := p.Work.Formats.Until; until != "" {
		p.stopAt(until)
	}
	outputs := map[string]bool{}
	for _, s := range p.steps {
		s.Name, s.Steps = p.described.Steps[s.Number-1].Name, []int{int(s.Number)}
		switch {
		case s.Kind == wire.Exit:
			s.Name = wire.ExitOf(s.Name)
		case s.Kind == "" && len(s.Sides) > 0:
			s.Kind = wire.Wait
		case s.Kind == wire.Write && s.Output != wire.NoOutput && outputs[strings.ToLower(s.Output)]:
			p.Fail(s, errors.New("another step writes the same output: name each in flow.WriteTo, or write their flow.Union"))
		case s.Kind == wire.Write:
			outputs[strings.ToLower(s.Output)] = true
		}
	}
	if len(outputs) == 0 {
		p.Fail(nil, errors.New("the pipeline writes nothing: end it with flow.Write"))
	}
	for i, s := range p.steps {
		if !s.taken && s.Kind == wire.Gather {
			p.Fail(s, errors.New("no step uses it: add .Using(...) to each step that calls its Get, or remove it"))
		} else if !s.taken && s.Kind != wire.Write {
			p.Fail(s, errors.New("its rows go nowhere: give them to another step or to flow.Discard, or remove it"))
		}
		p.placeInLoop(s, p.steps[:i])
	}
	if len(p.buildErrors) > 0 {
		return p.failure()
	}
	p.listLinks()
	p.listNodes()
	return p.failure()
}

// listLinks tells the host where each step's rows come from.
func (p *Pipeline) listLinks() {
	for _, s := range p.steps {
		described := &p.described.Steps[s.Number-1]
		for _, port := range s.Ports {
			described.From = append(described.From, int(port.From.Number))
		}
		for _, side := range s.Sides {
			described.Uses = append(described.Uses, int(side.Number))
		}
		if s.loop != nil && s.loop != s {
			described.Loop = int(s.loop.Number)
		}
	}
}

// placeInLoop puts a step in the loop whose rows or side inputs reach it. A step that depends on no loop runs once,
// even if it was added inside a loop's function.
func (p *Pipeline) placeInLoop(s *Step, earlier []*Step) {
	before := slices.Clone(s.Sides)
	for number, port := range s.Ports {
		if s.Kind != wire.Loop || number == wire.LoopStart {
			before = append(before, port.From)
		}
	}
	if s.Kind == wire.Loop {
		s.loop = s
	}
	for _, b := range before {
		switch {
		case b.loop == nil:
		case slices.Contains(earlier, b.loop.exit):
			p.Fail(s, errors.New("it takes rows or a side input from inside a loop that has ended: take what flow.Loop returns"))
		case s.loop != nil && s.loop != b.loop:
			p.Fail(s, errors.New("it is in a loop inside another, which mrt cannot run: join the two into one loop"))
		case s.Kind == wire.Write:
			p.Fail(s, errors.New("it would write in every round of a loop: write what flow.Loop returns"))
		default:
			s.loop = b.loop
		}
	}
}

func (p *Pipeline) listNodes() {
	nearest := map[*Step][]*Step{} // for each step, the last nodes that its rows have come through
	for _, s := range p.steps {
		if s.Kind != "" {
			nearest[s] = []*Step{s}
			continue
		}
		for _, port := range s.Ports {
			for _, n := range nearest[port.From] {
				if !slices.Contains(nearest[s], n) {
					nearest[s], n.Steps = append(nearest[s], n), append(n.Steps, int(s.Number))
				}
			}
		}
	}
	for _, s := range p.steps {
		if s.Kind != "" {
			p.described.Nodes = append(p.described.Nodes, p.nodeOf(s, nearest))
		}
	}
	if n := len(p.described.Nodes); n > wire.MostNodes {
		p.Fail(nil, fmt.Errorf("the pipeline has %d steps that read, write, shuffle or wait, and the limit is %d: repeat steps with flow.Loop, or make two jobs", n, wire.MostNodes))
	}
}

func (p *Pipeline) nodeOf(s *Step, nearest map[*Step][]*Step) wire.Node {
	names := func(steps []*Step) (list []string) {
		for _, step := range steps {
			list = append(list, step.Name)
		}
		return list
	}
	n := s.Node
	n.Uses = names(s.Sides)
	if s.Heading != nil {
		n.ColumnsFrom = s.Heading.Name
	}
	if s.loop != nil {
		n.Loop = s.loop.Name
	}
	for _, port := range s.Ports {
		n.Inputs = append(n.Inputs, names(nearest[port.From]))
		if len(s.Sides) > 0 {
			rows, err := port.Describe()
			p.Fail(s, err)
			n.RawTypes = append(n.RawTypes, rows)
		}
	}
	return n
}
