// Package call holds the state behind sdk.Task and sdk.Record, so that both package sdk and
// package sdktest can call user code while a job's author sees none of it.
package call

import (
	"bytes"
	"context"
	"os"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/wire"
)

// A Port carries emitted bytes away.
type Port interface {
	// Send takes the bytes that out announces from the current buffer, and returns the next buffer.
	Send(out wire.Output) ([]byte, error)
}

// Config is what a task starts from.
type Config struct {
	Start   *wire.Start
	Context context.Context
	Logger  hclog.Logger
	Port    Port
	Buffer  []byte // the first buffer to emit into
	Pulse   *wire.Pulse
	Mapped  []byte // memory in which reading past a slice's end is harmless
}

// A Task is the state of one role in one attempt.
type Task struct {
	emitter
	config     Config
	counters   map[string]*Counter
	paramsRead []string
	touched    []*Counter   // by the current call
	encoded    bytes.Buffer // by EmitJSON
	created    []*os.File
}

// NewTask returns a task that is ready for its Setup.
func NewTask(c Config) *Task {
	t := &Task{config: c, counters: map[string]*Counter{}}
	t.init(c)
	return t
}

// Context implements sdk.Task.
func (t *Task) Context() context.Context { return t.config.Context }

// Logger implements sdk.Task.
func (t *Task) Logger() hclog.Logger { return t.config.Logger }

// Progress implements sdk.Task.
func (t *Task) Progress() { atomic.AddUint64(&t.pulse.Reports, 1) }

// Begin marks the start of a call that [Task.Undo] may take back.
func (t *Task) Begin() {
	// Sending between calls keeps a call's output in one buffer, where it can be undone, unless it is very large.
	if t.used > len(t.out)-len(t.out)/4 || len(t.named) > namedBatch/2 {
		t.Flush()
	}
	t.mark, t.namedMark, t.leaked = t.used, len(t.named), false
	for _, c := range t.touched {
		c.touched = false
	}
	t.touched = t.touched[:0]
}

// Undo takes back what the call emitted and counted. It reports false if some had been sent.
func (t *Task) Undo() bool {
	for _, c := range t.touched {
		c.value = c.before
	}
	t.used, t.named, t.misuse = t.mark, t.named[:t.namedMark], nil
	t.setFastLimit()
	return !t.leaked
}

// A Counter is the state behind sdk.Counter.
type Counter struct {
	task          *Task
	value, before int64
	touched       bool
}

// Counter implements sdk.Task.
func (t *Task) Counter(name string) *Counter {
	c := t.counters[name]
	if c == nil {
		c = &Counter{task: t}
		if err := wire.CheckCounter(name, len(t.counters)); err != nil {
			t.fail(err)
			return c
		}
		t.counters[name] = c
	}
	return c
}

// Add implements sdk.Counter.
func (c *Counter) Add(n int64) {
	if !c.touched {
		c.touched, c.before = true, c.value
		c.task.touched = append(c.task.touched, c)
	}
	c.value += n
}

// Counters returns the totals that are not zero.
func (t *Task) Counters() map[string]int64 {
	totals := map[string]int64{}
	for name, c := range t.counters {
		if c.value != 0 {
			totals[name] = c.value
		}
	}
	return totals
}
