package sdk

import (
	"context"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/call"
)

// A Task is what a mapper, combiner, reducer or flow.Setup uses to emit records, read side files and params, count and
// log. Only Progress, Logger and Context may be called from other goroutines.
type Task call.Task

func (t *Task) state() *call.Task { return (*call.Task)(t) }

// Emit copies a record to the task's output. Once the task is cancelled, it does nothing. In a mapper that reads an
// earlier stage, the new record keeps the order that the input record was emitted with.
func (t *Task) Emit(key, value []byte) { t.state().Emit(key, value) }

// EmitInt emits n in decimal as the value. The builtins and [Int] read that form.
func (t *Task) EmitInt(key []byte, n int64) { t.state().EmitInt(key, n) }

// EmitJSON emits v as the value, on one line, as package encoding/json writes it. If v cannot be encoded, the running
// call fails.
func (t *Task) EmitJSON(key []byte, v any) { t.state().EmitJSON(key, v) }

// EmitOrdered is Emit with a secondary sort. Records are partitioned and grouped by key alone, and each key's values
// reach the reducer sorted by the bytes of order. Values of equal order stay in input order. [Order] builds such bytes.
// The order that a reducer emits sorts the values of the next stage.
func (t *Task) EmitOrdered(key, order, value []byte) { t.state().EmitOrdered(key, order, value) }

// EmitTo copies a record to one of the outputs that output.named lists, such as one for rejects. Only a mapper or a
// reducer may call it. A mapper's record goes straight to that output, and bypasses the shuffle.
func (t *Task) EmitTo(output string, key, value []byte) { t.state().EmitTo(output, key, value) }

// Open opens a side file: one that the spec names in [files], or one at a path below a name in [files] or [archives].
// Load a lookup table once, in Setup.
func (t *Task) Open(name string) (*os.File, error) {
	path, err := t.Path(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Path returns the path of the side file or directory that Open would open. Do not change the file.
func (t *Task) Path(name string) (string, error) { return t.state().Path(name) }

// Create makes a file of the task's own in the job's output, such as an index or a model. Only a mapper, a reducer or a
// pipeline's step may call it. The file is committed with the parts, and dropped if the attempt fails. mrt closes it if
// your code has not.
//
// The name is a relative path, no element of which starts with ".", "_" or "part-". In it, "{task}" becomes the task's
// id, such as r-00003. Without "{task}", only one task of the job may use the name.
func (t *Task) Create(name string) (*os.File, error) { return t.state().Create(name) }

// Order returns the order that the reducer's current value was emitted with. It is valid until the next value.
// In a mapper, it returns the order that an earlier stage gave the record, if any.
func (t *Task) Order() []byte { return t.state().Order() }

// Params decodes the spec's [params] table into v, a pointer to a map or to a struct with `toml:"name"` tags. Call it
// once, in Setup. Fields that the table lacks keep their values. A date with no offset is in UTC, as it is in the data.
// A date or an integer may also fill a string.
//
// A key that no role has a field for stops the job before its commit, since it is probably misspelt. If no role calls
// Params at all, the job only gets a warning.
func (t *Task) Params(v any) error { return t.state().Params(v) }

// Counter returns the job's counter of this name, whose total goes into the manifest. A task may use up to 1,000
// counters. Those that stay at zero are not shown.
func (t *Task) Counter(name string) *Counter { return (*Counter)(t.state().Counter(name)) }

// Logger returns a logger that writes to the attempt's log, where stdout and stderr go too.
func (t *Task) Logger() hclog.Logger { return t.state().Logger() }

// Context returns a context that is cancelled when the task is. The process is killed half a second later.
func (t *Task) Context() context.Context { return t.state().Context() }

// Progress tells mrt that the task is alive. Call it during long work that neither reads nor emits, so that
// runtime.timeout does not end the task.
func (t *Task) Progress() { t.state().Progress() }

// A Counter is summed over a job's tasks. Failed attempts and skipped records do not count.
type Counter call.Counter

// Add adds n to the counter.
func (c *Counter) Add(n int64) { (*call.Counter)(c).Add(n) }
