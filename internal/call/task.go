// Package call holds the state behind sdk.Task and sdk.Record, so that both package sdk and
// package sdktest can call user code while a job's author sees none of it.
package call

import (
	"bytes"
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/wire"
)

// A Port carries emitted bytes away.
type Port interface {
	// Send sends the part of the current buffer that out describes, and returns the buffer to fill next.
	Send(out wire.Output) ([]byte, error)
}

// Config is what a task starts from.
type Config struct {
	Start    *wire.Start
	Context  context.Context
	Logger   hclog.Logger
	Port     Port
	Buffer   []byte // the first buffer to emit into
	Activity *wire.Activity
	Mapped   []byte // memory in which reading past a slice's end is harmless
}

// A Task is the state of one role in one attempt.
type Task struct {
	// These go to the host once the task has succeeded. See [wire.Done].
	Warnings  map[string]string
	Fields    []wire.FieldReport
	StepRows  []wire.StepRows
	MarkFiles map[string][]byte
	// MisspeltParams gives each unread key of [params] the field that it may be meant for. See [wire.Pipeline].
	MisspeltParams map[string]string
	// Concurrent says that user code runs on several goroutines, which may all count, read params and create files.
	Concurrent bool

	emitter
	config           Config
	mu               sync.Mutex // guards the counters, the params and the created files
	counters         map[string]*Counter
	paramsRead       []string
	effects          []wire.Position // see NoteEffect
	counts           map[wire.Position][]Count
	goroutines       sync.Map     // the kind of each goroutine, by its goroutineEntry
	countedElsewhere atomic.Bool  // a goroutine of no kind has counted, so any record may have had an effect
	encoded          bytes.Buffer // the buffer of EmitJSON
	created          []*os.File
}

// NewTask returns a task that is ready for its Setup.
func NewTask(c Config) *Task {
	t := &Task{Warnings: map[string]string{}, MarkFiles: map[string][]byte{}, MisspeltParams: map[string]string{}, config: c, counters: map[string]*Counter{}}
	t.init(c)
	return t
}

// IdleTask returns a task that has params and counters, and runs nothing.
func IdleTask(start *wire.Start) *Task {
	return NewTask(Config{Start: start, Context: context.Background(), Logger: hclog.NewNullLogger(), Activity: &wire.Activity{}})
}

// Start returns the message with which the host started the task.
func (t *Task) Start() *wire.Start { return t.config.Start }

// Activity returns where the task notes what it is working on.
func (t *Task) Activity() *wire.Activity { return t.activity }

// Running reports whether a pipeline has started its first step.
func (t *Task) Running() bool { return t.Concurrent || t.activity.Step != 0 }

// Fail makes the current call of user code fail, whatever the call returns.
func (t *Task) Fail(err error) { t.stop(err) }

// Context implements sdk.Task.
func (t *Task) Context() context.Context { return t.config.Context }

// Logger implements sdk.Task.
func (t *Task) Logger() hclog.Logger { return t.config.Logger }

// Progress implements sdk.Task.
func (t *Task) Progress() { atomic.AddUint64(&t.activity.Reports, 1) }

// A Counter is the state behind sdk.Counter.
type Counter struct {
	task  *Task
	value int64
}

// Counter implements sdk.Task.
func (t *Task) Counter(name string) *Counter {
	if t.Concurrent { // otherwise the lock is skipped, since a mapper may ask once for each record
		t.mu.Lock()
		defer t.mu.Unlock()
	}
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
	if c.task.Concurrent {
		c.addConcurrently(n)
		return
	}
	c.task.NoteEffect(c.task.activity.Position)
	c.value += n
}

// Counters returns the totals that are not zero.
func (t *Task) Counters() map[string]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	totals := map[string]int64{}
	for name, c := range t.counters {
		if total := atomic.LoadInt64(&c.value); total != 0 {
			totals[name] = total
		}
	}
	return totals
}
