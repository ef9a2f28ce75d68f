package call

import (
	"runtime"
	"sync/atomic"

	"github.com/mrt/mrt/internal/wire"
)

// Where steps make calls, a second run of the task would repeat them all. So there alone, what a record has
// added to counters is noted, and is taken back if the record is skipped.

// A Count is what a record has added to a counter.
type Count struct {
	counter *Counter
	n       int64
}

// A Goroutine is a kind of those that run user code.
type Goroutine uint8

// The kinds. Those that user code has started are of none.
const (
	OfSteps Goroutine = iota + 1 // these take turns, and what they count belongs to the current record
	OfCall                       // what it counts belongs to no record
)

// BeginCalls is called on the goroutine of the steps, before user code runs on others too.
func (t *Task) BeginCalls() {
	t.Concurrent, t.counts = true, map[wire.Position][]Count{}
	t.MarkGoroutine(OfSteps)
}

// MarkGoroutine gives the kind of the current goroutine, and of all that began with the same function.
func (t *Task) MarkGoroutine(kind Goroutine) {
	if t.Concurrent && t.config.Start.Skip {
		t.goroutines.Store(goroutineEntry(), kind)
	}
}

// addBesideCalls is Add on any goroutine.
func (c *Counter) addBesideCalls(n int64) {
	t := c.task
	atomic.AddInt64(&c.value, n)
	if !t.config.Start.Skip {
		return
	}
	if kind, known := t.goroutines.Load(goroutineEntry()); !known {
		t.countedBlindly.Store(true)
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
			return runtime.FuncForPC(frames[n-2]).Entry() // the last is the runtime's own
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

// TakeCounts returns a record's counts, for a step that keeps its row for longer than that.
func (t *Task) TakeCounts(record wire.Position) []Count {
	counts := t.counts[record]
	delete(t.counts, record)
	return counts
}

// Uncount takes a record's counts back.
func (t *Task) Uncount(record wire.Position) {
	for _, c := range t.TakeCounts(record) {
		atomic.AddInt64(&c.counter.value, -c.n)
	}
}
