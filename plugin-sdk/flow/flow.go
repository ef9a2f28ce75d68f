// Package flow writes a job as steps over typed rows.
//
// A job is a main package that hands [Serve] a function. That function starts with [Read] or
// [Lines], passes their rows through steps, and ends with [Write]. A spec names the job with pipeline.plugin, and says
// where the data lies and in which format. Package agg has the aggregates, and package flowtest
// runs a pipeline in a test.
//
// A step gets a pointer to its row, which is valid only during the call. The row's strings, slices
// and pointers are its own, so the step may change them, and may keep a copy of the row or of any field.
// What a step returns or emits is copied deeply, so it may use its buffers again.
//
// Rows move in batches: one step may see a thousand before the next sees the first.
package flow

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/mrt/mrt/internal/call"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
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
	serve.Main(stages.Code{Build: func(p *stages.Pipeline) { build((*Pipeline)(p)) }})
}

// Params decodes the spec's [params] table into v, a pointer to a map or to a struct with
// `toml:"name"` tags. Fields that the table lacks keep their values. If it does not fit, the job is refused.
func (p *Pipeline) Params(v any) { p.state().Fail(nil, p.state().Task.Params(v)) }

// Counter returns the job's counter of this name, for steps to add to.
func (p *Pipeline) Counter(name string) *sdk.Counter {
	return (*sdk.Task)(p.state().Task).Counter(name)
}

// Create makes a file of the running task's own in the job's output: see [sdk.Task.Create]. Call it inside a step.
func (p *Pipeline) Create(name string) (*os.File, error) {
	if !p.state().Task.Running() {
		return nil, errors.New("a file was created while the pipeline was being built: call Create inside a step")
	}
	return p.state().Task.Create(name)
}

// Setup returns a function for steps to call. Its first call in a task runs load, which may open
// side files, and later calls return the same value. An error fails the task, and is never skipped.
// When the task ends, a value with a method Flush() error is flushed, and then an [io.Closer] is closed.
func Setup[T any](p *Pipeline, load func(t *sdk.Task) (T, error)) func() T {
	var value T
	var once loader
	state := p.state()
	state.HasSetup = true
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
			state.OnEnd(closer.Close)
		}
		if buffered, ok := any(value).(interface{ Flush() error }); ok {
			state.OnEnd(buffered.Flush)
		}
	}
	return func() T {
		once.ensure(state, first)
		return value
	}
}

// Fail ends the running step as if it had returned err. It is for the functions that return no error, such as a key's.
func Fail(err error) { panic(call.Abort{Err: err}) }
