// Package stages holds a typed pipeline's graph, and runs any segment of it for the host.
// Package flow adds the steps, and package flowtest runs them in memory.
//
// The user's function builds the graph anew for every task. Only the steps of the task's segment
// are then connected, into a tree of calls that pass batches of rows.
package stages

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
)

// A Step is one step of the graph. It is described to the host as a node if it has a kind or side inputs.
type Step struct {
	wire.Node
	Number  uint64 // from 1; a loop's two ends share one
	Ports   []Port
	Sides   []*Step
	Heading *Step // of a Write, if another step finds its columns
	// Enter returns how the step's second half takes stored records, and Combine how it shrinks them.
	Enter   func(port int) Entry
	Combine func() Reduce

	ownsInputs bool // see [Pipeline.Reserve]

	taken bool // another step has its rows, or has it as a side input
	loop  *Step
	exit  *Step // of a loop
}

// A Port is one input of a step.
type Port struct {
	From *Step
	// Describe spells out the rows, and Resume returns how to take those that were held.
	Describe func() (string, error)
	Resume   func() Entry
}

// An Entry is how records enter a segment.
type Entry struct {
	// Map takes a batch of a block's records, and reports whether it had any left.
	Map    func(*block.Cutter) bool
	Reduce Reduce
	// Flush, if set, passes on the rows that have been gathered. Finish, if set, follows the last record.
	Flush, Finish func()
}

// A Reduce takes the values of one key. The function that it gives to the stream is best made once, and not for each key.
type Reduce func(key []byte, values call.Stream) error

// Fail notes a mistake in how the pipeline is put together, at a step or at none. The first is reported.
func (p *Pipeline) Fail(s *Step, err error) {
	if p.err == nil && err != nil {
		p.err, p.failed = err, s
	}
}

func (p *Pipeline) failure() error {
	if p.err == nil || p.failed == nil {
		return p.err
	}
	return fmt.Errorf("step %s: %w", p.described.Steps[p.failed.Number-1], p.err)
}

// AddStep adds a step that is named after its verb, and notes where user code called package flow.
func (p *Pipeline) AddStep(verb string, kind wire.NodeKind) *Step {
	step := wire.Step{Name: p.freeName(verb)}
	var callers [8]uintptr
	for frames, more := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]), true; more && step.Place == ""; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.Contains(frame.Function, "/plugin-sdk/flow.") {
			step.Place = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	p.described.Steps = append(p.described.Steps, step)
	p.steps = append(p.steps, &Step{Node: wire.Node{Kind: kind}, Number: uint64(len(p.described.Steps))})
	return p.steps[len(p.steps)-1]
}

// AddExit adds the end of a loop, once all its steps are there.
func (p *Pipeline) AddExit(loop *Step) *Step {
	loop.exit = &Step{Node: wire.Node{Kind: wire.Exit, Types: loop.Types}, Number: loop.Number}
	p.steps = append(p.steps, loop.exit)
	return loop.exit
}

// Feed gives a step another input, and returns its number.
func (s *Step) Feed(port Port) int {
	port.From.taken, s.Ports = true, append(s.Ports, port)
	return len(s.Ports) - 1
}

// Use gives a step a side input.
func (p *Pipeline) Use(s, side *Step) {
	switch {
	case s.Kind == wire.Read || s.Kind == wire.Loop || s.Kind == wire.Exit:
		p.Fail(s, errors.New("it runs no code of yours, so it cannot use a side input: call Using on the step that reads it"))
	case side.Number >= s.Number:
		p.Fail(s, errors.New("its side input is made after it: make that first"))
	case !slices.Contains(s.Sides, side):
		side.taken, s.Sides = true, append(s.Sides, side)
	}
}

// freeName numbers a name if a step has it.
func (p *Pipeline) freeName(wanted string) string {
	name := wanted
	for n := 2; p.hasStep(name); n++ {
		name = fmt.Sprint(wanted, "-", n)
	}
	return name
}

func (p *Pipeline) hasStep(name string) bool {
	return slices.ContainsFunc(p.described.Steps, func(s wire.Step) bool { return strings.EqualFold(s.Name, name) })
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// CheckName refuses what cannot name a step or an output. Such names become those of files.
func CheckName(name string) error {
	if len(name) > 100 || !validName.MatchString(name) {
		return fmt.Errorf("%q is no name: use 1 to 100 letters (A to Z), digits, _ and -, and start with a letter or a digit", name)
	}
	return nil
}

// Rename names a step.
func (p *Pipeline) Rename(s *Step, name string) {
	own := &p.described.Steps[s.Number-1].Name
	if err := CheckName(name); err != nil {
		p.Fail(s, err)
	} else if *own != name && p.hasStep(name) {
		p.Fail(s, fmt.Errorf("another step is named %q: give each its own name", name))
	} else {
		*own = name
	}
}

// describe checks the graph and lists its nodes, now that no step can change.
func (p *Pipeline) describe() error {
	p.withholdReserved()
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
	if p.err != nil {
		return p.failure()
	}
	p.listNodes()
	return p.failure()
}

// placeInLoop puts a step in the loop whose rows reach it. Any other runs once, wherever it is written.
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
	nearest := map[*Step][]*Step{} // the nodes whose rows pass through a step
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
			n.HeldTypes = append(n.HeldTypes, rows)
		}
	}
	return n
}
