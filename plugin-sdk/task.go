package sdk

import (
	"context"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/call"
)

// A Task is the running task as user code sees it. Only Progress, Logger and Context may be
// called from other goroutines.
type Task call.Task

func (t *Task) state() *call.Task { return (*call.Task)(t) }

// Emit copies a record to the task's output. Once the task is cancelled it does nothing.
// In a mapper, it keeps the order that an earlier stage gave the input record.
func (t *Task) Emit(key, value []byte) { t.state().Emit(key, value) }

// EmitInt is Emit of n in decimal, which builtins and [Int] read.
func (t *Task) EmitInt(key []byte, n int64) { t.state().EmitInt(key, n) }

// EmitJSON is Emit of v as package encoding/json writes it, on one line. If it cannot, the call fails.
func (t *Task) EmitJSON(key []byte, v any) { t.state().EmitJSON(key, v) }

// EmitOrdered is Emit with a secondary sort: records are partitioned and grouped by key, and a
// key's values reach the reducer in the bytewise order of order. [Order] builds such bytes.
// From a reducer, the order sorts the values of the next stage.
func (t *Task) EmitOrdered(key, order, value []byte) { t.state().EmitOrdered(key, order, value) }

// EmitTo copies a record to one of the outputs that output.named lists, such as one for rejects.
// From a mapper too it goes straight there, past the shuffle.
func (t *Task) EmitTo(output string, key, value []byte) { t.state().EmitTo(output, key, value) }

// Open opens a side file by its name in [files], or by a path below a name in [files] or [archives].
func (t *Task) Open(name string) (*os.File, error) {
	path, err := t.Path(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Path returns where the side file or directory that Open would open lies. Do not change it.
func (t *Task) Path(name string) (string, error) { return t.state().Path(name) }

// Create makes a file of the task's own, such as an index or a model, at a relative path in the job's output.
// It is committed with the parts, and dropped if the attempt fails. "{task}" in the name becomes the
// task's id; without it, only one task of the job may use that name. mrt closes the file if the code has not.
func (t *Task) Create(name string) (*os.File, error) { return t.state().Create(name) }

// Order returns the order that the reducer's current value was emitted with. It is valid until the next value.
// In a mapper, it returns the order that an earlier stage gave the record, if any.
func (t *Task) Order() []byte { return t.state().Order() }

// Params decodes the spec's [params] table into v, a pointer to a map or to a struct with
// `toml:"name"` tags. Fields that the table lacks keep their values. Call it once, in Setup.
// A date with no offset is in UTC, as it is in the data. A date or an integer may also fill a string.
func (t *Task) Params(v any) error { return t.state().Params(v) }

// Counter returns the job's counter of this name. A task may have 1,000, and those that stay at
// zero are not shown.
func (t *Task) Counter(name string) *Counter { return (*Counter)(t.state().Counter(name)) }

// Logger writes to the attempt's log, as stdout and stderr do.
func (t *Task) Logger() hclog.Logger { return t.state().Logger() }

// Context is cancelled when the task is. The process is killed half a second later.
func (t *Task) Context() context.Context { return t.state().Context() }

// Progress holds off runtime.timeout during a long call that neither reads nor emits.
func (t *Task) Progress() { t.state().Progress() }

// A Counter is summed over a job's tasks. Failed attempts and skipped records do not count.
type Counter call.Counter

// Add adds n to the counter.
func (c *Counter) Add(n int64) { (*call.Counter)(c).Add(n) }
