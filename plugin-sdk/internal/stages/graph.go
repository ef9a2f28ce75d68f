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
	"github.com/mrt/mrt/internal/lookup"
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
	// Show writes the rows of a step that passes any on, for whoever wants to see them. Dropped says that those do not need this step.
	Show    func()
	Dropped bool
	// Rows counts the task's rows. A loop's two ends share it.
	Rows  *wire.StepRows
	marks *lookup.Marks

	ownsInputs bool // see [Pipeline.Reserve]

	taken bool // another step has its rows, or has it as a side input
	loop  *Step
	exit  *Step // of a loop
	ends  *Step // the loop of an exit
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

// A mistake is one in how the pipeline is put together, at a step or at none.
type mistake struct {
	step *Step
	err  error
}

// Fail notes a mistake, unless err is nil. The first is reported.
func (p *Pipeline) Fail(s *Step, err error) {
	if err != nil {
		p.mistakes = append(p.mistakes, mistake{s, err})
	}
}

func (p *Pipeline) failure() error {
	if len(p.mistakes) == 0 {
		return nil
	}
	first := p.mistakes[0]
	if first.step == nil {
		return first.err
	}
	return fmt.Errorf("step %s: %w", p.described.Steps[first.step.Number-1], first.err)
}

// numbered returns the step of a number, and of a loop's two ends the first.
func (p *Pipeline) numbered(number int) *Step {
	return p.steps[slices.IndexFunc(p.steps, func(s *Step) bool { return int(s.Number) == number })]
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
	p.steps = append(p.steps, &Step{Node: wire.Node{Kind: kind}, Number: uint64(len(p.described.Steps)), Rows: new(wire.StepRows)})
	if kind == wire.Join {
		p.steps[len(p.steps)-1].Rows.Sides = make([]wire.SideRows, 2)
	}
	return p.steps[len(p.steps)-1]
}

// AddExit adds the end of a loop, once all its steps are there.
func (p *Pipeline) AddExit(loop *Step) *Step {
	loop.exit = &Step{Node: wire.Node{Kind: wire.Exit, Types: loop.Types}, Number: loop.Number, Rows: loop.Rows, ends: loop}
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
