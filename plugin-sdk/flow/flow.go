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

// A Pipeline is a job while its steps are being put together. It may have up to 120 steps that read, write, shuffle or
// wait for a side input, and any number of others.
type Pipeline stages.Pipeline

func (p *Pipeline) state() *stages.Pipeline { return (*stages.Pipeline)(p) }

// Serve runs the plugin, and returns when mrt is done with it. Call it from main.
//
// It calls build once to plan the job, and again for every task. So build must be quick, and must choose its steps by
// the params alone. One process serves many tasks: keep a task's state in build's own variables or in a [Setup], and
// not in package variables. A large compressed file is mapped in sections, each of which counts as a task here.
func Serve(build func(p *Pipeline)) {
	// Rows are short-lived garbage, so collect less often. GOMEMLIMIT, which mrt sets, still holds the heap to
	// runtime.task_memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	serve.Main(stages.Code{Build: func(p *stages.Pipeline) { build((*Pipeline)(p)) }})
}

// Params decodes the spec's [params] table into v, a pointer to a map or to a struct with `toml:"name"` tags. Fields
// that the table lacks keep their values. A date with no offset is in UTC, and a date or an integer may also fill a
// string.
//
// The job is refused before any work if a value does not fit its field, or if a key has no field. A [Setup] may read
// params too, so if the pipeline has one, a key without a field is refused that early only if it is within two letters
// of an unset field's name. Any other key that no task has read stops the job before its commit.
func (p *Pipeline) Params(v any) { p.state().Fail(nil, p.state().Task.Params(v)) }

// Counter returns the job's counter of this name, for steps to add to. Its total goes into the manifest.
func (p *Pipeline) Counter(name string) *sdk.Counter {
	return (*sdk.Task)(p.state().Task).Counter(name)
}

// Create makes a file of the running task's own in the job's output, as [sdk.Task.Create] does. Call it inside a step
// or a [Setup]. Skipping a record does not take back what was written to the file for it. If the step's rows are not
// needed otherwise, end them with [Discard].
func (p *Pipeline) Create(name string) (*os.File, error) {
	if !p.state().Task.Running() {
		return nil, errors.New("a file was created while the pipeline was being built: call Create inside a step")
	}
	return p.state().Task.Create(name)
}

// Setup loads a value, such as a table from a side file, once in each task that needs it. It returns a function for
// steps to call: the first call in a task runs load, and later calls return the same value. Do not call that function
// while the pipeline is being built.
//
// An error of load fails the task, and no record is skipped for it. When the task ends, a value that has the method
// Flush() error is flushed, and then one that is an [io.Closer] is closed.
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

// Fail ends the running step's function as if it had returned err. It is for functions that return no error, such as
// those of a key or a [Filter].
func Fail(err error) { panic(call.Abort{Err: err}) }
