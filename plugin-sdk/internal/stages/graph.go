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

// A Step is one step of a pipeline. The host sees it as a node of the graph only if it has a kind or side inputs.
type Step struct {
	wire.Node
	Number  uint64 // counted from 1; a loop and its exit share one
	Ports   []Port
	Sides   []*Step
	Heading *Step // for a Write, the step that finds its columns, if there is one
	// Enter returns the entry of the step's second half, which takes the records that were stored or shuffled for a
	// port. Combine returns its combiner.
	Enter   func(port int) SegmentInput
	Combine func() Reduce
	// WriteRows adds a Write of the step's rows, for --until. It is nil if the step gives no rows. Dropped says that
	// --until has removed the step.
	WriteRows func()
	Dropped   bool
	// Rows counts the rows of the current task. A loop and its exit share it.
	Rows  *wire.StepRows
	marks *lookup.Marks

	ownsInputs bool // see [Pipeline.ReserveInputs]

	taken  bool // another step takes its rows, or uses it as a side input
	loop   *Step
	exit   *Step // for a loop, its exit
	exitOf *Step // for an exit, its loop
}

// A Port is one input of a step.
type Port struct {
	From *Step
	// Describe describes the type of the port's rows. Resume returns the entry for rows that were stored at the port to
	// wait for a side input.
	Describe func() (string, error)
	Resume   func() SegmentInput
}

// A SegmentInput is how records enter a segment.
type SegmentInput struct {
	// Map takes one batch of a block's records, and reports whether the block had any left.
	Map    func(*block.Cutter) bool
	Reduce Reduce
	// Flush, if set, passes on the rows that have been buffered. Finish, if set, is called after the last record.
	Flush, Finish func()
}

// A Reduce takes the values of one key. To avoid an allocation for each key, it should pass the same function to the
// stream every time.
type Reduce func(key []byte, values call.ValueStream) error

// A buildError is a mistake in how the pipeline is put together. Its step may be nil.
type buildError struct {
	step *Step
	err  error
}

// Fail notes a mistake in how the pipeline is put together, unless err is nil. Only the first is reported.
func (p *Pipeline) Fail(s *Step, err error) {
	if err != nil {
		p.buildErrors = append(p.buildErrors, buildError{s, err})
	}
}

func (p *Pipeline) failure() error {
	if len(p.buildErrors) == 0 {
		return nil
	}
	first := p.buildErrors[0]
	if first.step == nil {
		return first.err
	}
	return fmt.Errorf("step %s: %w", p.described.Steps[first.step.Number-1], first.err)
}

// numbered returns the step with a number. For a loop, that is the loop and not its exit.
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

// AddExit adds the exit of a loop, after all the loop's steps have been added.
func (p *Pipeline) AddExit(loop *Step) *Step {
	loop.exit = &Step{Node: wire.Node{Kind: wire.Exit, Types: loop.Types}, Number: loop.Number, Rows: loop.Rows, exitOf: loop}
	p.steps = append(p.steps, loop.exit)
	return loop.exit
}

// Feed adds a port to a step, and returns the port's number.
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

// freeName returns the wanted name, with a number after it if a step already has that name.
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

// CheckName refuses a name that a step or an output cannot have. The rules are strict because these names become file
// names.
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
