// Package flow writes a job as steps over typed rows.
//
// A job is a main package that hands [Serve] a function. That function starts with [Read] or
// [Lines], chains steps, and ends with [Write]. A spec names the job with pipeline.plugin, and says
// where the data lies and in which format. Package agg has the aggregates, and package flowtest
// runs a pipeline in a test.
//
// A step gets a pointer to its row, which is valid only during the call. The row's strings, slices
// and pointers are its own, so a copy of the row, or of any field, may be kept.
package flow

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A Pipeline is a job while its steps are being put together.
type Pipeline stages.Pipeline

func (p *Pipeline) state() *stages.Pipeline { return (*stages.Pipeline)(p) }

// Serve runs the plugin for mrt. Call it from main.
//
// It calls build once for the plan and again for every task, so build must be quick, and must
// choose its steps by the params alone. One process serves many tasks: keep a task's state in
// build's own variables or in [Setup], not in package variables.
func Serve(build func(p *Pipeline)) {
	// Rows are garbage at once. GOMEMLIMIT, which mrt sets, still holds the heap to runtime.task_memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	sdk.Serve(stages.Job(func(p *stages.Pipeline) { build((*Pipeline)(p)) }, nil))
}

// Params decodes the spec's [params] table into v, a pointer to a map or to a struct with
// `toml:"name"` tags. Fields that the table lacks keep their values. If it does not fit, the job is refused.
func (p *Pipeline) Params(v any) { p.state().Fail(0, p.state().Task.Params(v)) }

// Counter returns the job's counter of this name, for steps to add to.
func (p *Pipeline) Counter(name string) *sdk.Counter {
	return (*sdk.Task)(p.state().Task).Counter(name)
}

// Setup returns a function for steps to call. Its first call in a task runs load, which may open
// side files, and later calls return the same value. An error fails the task, and is never skipped.
// A value that is an [io.Closer] is closed when the task ends.
func Setup[T any](p *Pipeline, load func(t *sdk.Task) (T, error)) func() T {
	var value T
	loaded, state := false, p.state()
	first := func() {
		var err error
		if !state.Task.Running() {
			err = errors.New("it was called while the pipeline was being built: call it inside a step")
		} else {
			value, err = load((*sdk.Task)(state.Task))
		}
		if err != nil {
			Fail(fmt.Errorf("flow.Setup: %w", err))
		}
		if closer, ok := any(value).(io.Closer); ok {
			state.OnEnd(closer)
		}
		loaded = true
	}
	return func() T {
		if !loaded {
			state.Unskippable(first)
		}
		return value
	}
}

// Fail ends the running step as if it had returned err. It is for the functions that return no error, such as a key's.
func Fail(err error) { panic(call.Abort{Err: err}) }

// Rows are what a step passes on. Give them to one other step.
type Rows[T any] struct {
	pipeline *stages.Pipeline
	segment  *stages.Segment
	step     uint64
	next     func(*T) error
}

// Named names the step that makes the rows, for plans, reports and failures. Without it a step
// is named by its kind: read, map, map-2 and so on.
func (r *Rows[T]) Named(name string) *Rows[T] {
	r.pipeline.Rename(r.step, name)
	return r
}

// feed makes next the step that takes the rows.
func (r *Rows[T]) feed(step uint64, next func(*T) error) {
	if r.next != nil {
		r.pipeline.Fail(step, errors.New("its rows already go to another step: give each step's rows to one other"))
	}
	r.next = next
}

// follow returns the rows of a new step that needs no shuffle.
func follow[Out, In any](in *Rows[In], kind string) *Rows[Out] {
	out := &Rows[Out]{pipeline: in.pipeline, segment: in.segment, step: in.pipeline.AddStep(kind)}
	in.pipeline.Extend(in.segment, out.step)
	return out
}

// An emitter passes a step's rows on, and keeps the first error of the steps after it.
type emitter[T any] struct {
	to     *Rows[T]
	row    T
	err    error
	failed uint64 // the step of that error
}

func (e *emitter[T]) emit(row T) {
	if e.err == nil {
		e.row = row
		e.err = e.to.next(&e.row)
		e.failed, *e.to.pipeline.Step = *e.to.pipeline.Step, e.to.step
	}
}

// begin comes before each call of user code, since the last may have ended in a panic.
func (e *emitter[T]) begin() { e.err, *e.to.pipeline.Step = nil, e.to.step }

// result returns the error of a call that emitted.
func (e *emitter[T]) result(own error) error {
	if e.err == nil {
		return own
	}
	*e.to.pipeline.Step = e.failed
	return e.err
}
