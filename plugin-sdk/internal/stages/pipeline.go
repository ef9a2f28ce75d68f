// Package stages cuts a typed pipeline into the stages that the host runs, and runs each as the
// roles of an ordinary job. Package flow adds the steps, and package flowtest runs them in memory.
//
// The user's function builds the pipeline anew for every task. The steps between two shuffles form
// a segment, which is one chain of calls: the mapper of the first stage, or the reducer of any.
package stages

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/wire"
)

// A Pipeline is the state behind flow.Pipeline.
type Pipeline struct {
	Task *call.Task
	// Step is where the number of the running step is noted, for the host to find after any failure.
	Step   *uint64
	Output wire.RowFormat
	// Testing has Write emit each row's binary form too, as the key.
	Testing bool

	Description wire.Pipeline
	stages      []*stage
	closers     []io.Closer
	err         error
	written     bool
}

type stage struct {
	mapper, reducer *Segment
	combine         Reduce
}

// A Reduce takes the values of one key.
type Reduce func(key []byte, values iter.Seq[[]byte]) error

// A Segment is the steps that run in one role.
type Segment struct {
	Map func(*call.Record) error
	// MapStride, if set, is a faster Map: see [call.Pipeline].
	MapStride func(r *call.Record, block []byte, position uint64) (int, error)
	Reduce    Reduce
	// Holder, if set, is the last step, which keeps rows back.
	Holder Holder
	stage  int
}

// A Holder keeps rows back to shrink them. While records may be skipped, it keeps those of the current record apart.
type Holder interface {
	// Discard forgets the rows of a record that failed.
	Discard()
	// Accept takes in those of one that did not.
	Accept()
	// Flush emits all that it holds.
	Flush()
}

// Fail notes a mistake in how the pipeline is put together. The first is reported.
func (p *Pipeline) Fail(step uint64, err error) {
	if p.err != nil || err == nil {
		return
	}
	p.err = err
	if step > 0 {
		p.err = fmt.Errorf("step %s: %w", p.Description.Steps[step-1], err)
	}
}

// AddStep returns the number of a new step, from 1. It notes where user code called package flow.
func (p *Pipeline) AddStep(kind string) uint64 {
	step := wire.Step{Name: kind}
	for n := 2; p.hasStep(step.Name); n++ {
		step.Name = fmt.Sprint(kind, "-", n)
	}
	var callers [8]uintptr
	for frames, more := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])]), true; more && step.Place == ""; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.Contains(frame.Function, "/plugin-sdk/flow.") {
			step.Place = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	p.Description.Steps = append(p.Description.Steps, step)
	return uint64(len(p.Description.Steps))
}

func (p *Pipeline) hasStep(name string) bool {
	return slices.ContainsFunc(p.Description.Steps, func(s wire.Step) bool { return strings.EqualFold(s.Name, name) })
}

var stepName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,100}$`)

// Rename names a step.
func (p *Pipeline) Rename(step uint64, name string) {
	switch own := &p.Description.Steps[step-1].Name; {
	case !stepName.MatchString(name):
		p.Fail(step, fmt.Errorf("%q is no name: use 1 to 100 letters (A to Z), digits, _ and -", name))
	case *own != name && p.hasStep(name):
		p.Fail(step, fmt.Errorf("another step is named %q: give each its own name", name))
	default:
		*own = name
	}
}

// Begin starts the first stage with the step that reads.
func (p *Pipeline) Begin(step uint64) *Segment {
	if len(p.stages) > 0 {
		p.Fail(step, errors.New("the pipeline reads its input twice: read it once"))
	}
	first := &Segment{stage: len(p.stages)}
	p.addStage(first)
	p.Extend(first, step)
	return first
}

func (p *Pipeline) addStage(mapper *Segment) {
	p.stages = append(p.stages, &stage{mapper: mapper})
	p.Description.Stages = append(p.Description.Stages, wire.Stage{Maps: mapper != nil})
}

// Extend adds a step to a segment.
func (p *Pipeline) Extend(s *Segment, step uint64) {
	described := &p.Description.Stages[s.stage]
	described.Steps = append(described.Steps, int(step))
}

// A Shuffle is what a step asks of the host.
type Shuffle struct {
	Spread wire.Spread
	Types  string // of what crosses it
	// Combine, if set, shrinks the values of a key. With First, only the first is needed.
	Combine Reduce
	First   bool
}

// Shuffle ends a segment with a step that emits, and returns the segment in which that step's reducer starts.
func (p *Pipeline) Shuffle(from *Segment, step uint64, sh Shuffle) *Segment {
	if p.stages[from.stage].reducer == from {
		p.addStage(nil)
	}
	to := &Segment{stage: len(p.stages) - 1}
	p.stages[to.stage].reducer, p.stages[to.stage].combine = to, sh.Combine
	described := &p.Description.Stages[to.stage]
	described.Spread, described.Types, described.Combines, described.KeepsFirst = sh.Spread, sh.Types, sh.Combine != nil, sh.First
	described.Shuffler = int(step)
	p.Extend(to, step)
	return to
}

// End notes the step that writes.
func (p *Pipeline) End(s *Segment, step uint64) {
	p.Extend(s, step)
	p.written = true
}

// OnEnd closes c when the task ends.
func (p *Pipeline) OnEnd(c io.Closer) { p.closers = append(p.closers, c) }

// finish names the stages after their shuffles, now that no step can be renamed.
func (p *Pipeline) finish() error {
	if !p.written {
		p.Fail(0, errors.New("the pipeline writes nothing: end it with flow.Write"))
	}
	for i := range p.Description.Stages {
		s := &p.Description.Stages[i]
		s.Name = "main"
		if s.Shuffler > 0 {
			s.Name = p.Description.Steps[s.Shuffler-1].Name
		}
	}
	return p.err
}
