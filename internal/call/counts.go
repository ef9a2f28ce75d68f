package call

import (
	"runtime"
	"sync/atomic"

	"github.com/mrt/mrt/internal/wire"
)

// Skipping a record that has changed a counter normally makes the task run again. If a step calls a service or a command, that would
// repeat every call. In such a task, what each record adds to counters is therefore noted, and is subtracted if the record is
// skipped.

// A Count is what a record has added to a counter.
type Count struct {
	counter *Counter
	n       int64
}

// A Goroutine says what a goroutine that runs user code was started for.
type Goroutine uint8

// The kinds of goroutine. One that user code has started has no kind.
const (
	OfSteps Goroutine = iota + 1 // runs steps, never at the same time as another such; its counts belong to the current record
	OfCall                       // runs a call; its counts belong to no record
)

// BeginCalls must be called on the goroutine that runs the steps, before user code starts to run on other goroutines too.
func (t *Task) BeginCalls() {
	t.Concurrent, t.counts = true, map[wire.Position][]Count{}
	t.MarkGoroutine(OfSteps)
}

// MarkGoroutine sets the kind of the current goroutine, and of every goroutine that starts in the same function.
func (t *Task) MarkGoroutine(kind Goroutine) {
	if t.Concurrent && t.config.Start.Skip {
		t.goroutines.Store(goroutineEntry(), kind)
	}
}

// addConcurrently is Add for a task whose user code runs on several goroutines.
func (c *Counter) addConcurrently(n int64) {
	t := c.task
	atomic.AddInt64(&c.value, n)
	if !t.config.Start.Skip {
		return
	}
	if kind, known := t.goroutines.Load(goroutineEntry()); !known {
		t.countedElsewhere.Store(true)
	} else if kind == OfSteps {
		t.KeepCounts(t.activity.Position, Count{c, n})
	}
}

// goroutineEntry identifies the function that the current goroutine began with.
func goroutineEntry() uintptr {
	var short [64]uintptr
	frames := short[:]
	for {
		if n := runtime.Callers(0, frames); n < len(frames) {
			return runtime.FuncForPC(frames[n-2]).Entry() // the outermost frame is runtime.goexit
		}
		frames = make([]uintptr, 4*len(frames))
	}
}

// KeepCounts notes some counts of a record, until the next call of ForgetEffects.
func (t *Task) KeepCounts(record wire.Position, counts ...Count) {
	if len(counts) > 0 {
		t.counts[record] = append(t.counts[record], counts...)
	}
}

// TakeCounts removes and returns a record's counts, for a step that keeps the record's row beyond the next call of ForgetEffects.
func (t *Task) TakeCounts(record wire.Position) []Count {
	counts := t.counts[record]
	delete(t.counts, record)
	return counts
}

// Uncount subtracts what a record has added to counters.
func (t *Task) Uncount(record wire.Position) {
	for _, c := range t.TakeCounts(record) {
		atomic.AddInt64(&c.counter.value, -c.n)
	}
}
