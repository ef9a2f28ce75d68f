package flow

import (
	"runtime"
	"runtime/metrics"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A fold holds the partial aggregates of one task, and emits them all when they outgrow its budget.
type fold[S any] struct {
	pipeline *stages.Pipeline
	*merger[S]
	sink stages.Emit

	held *table[S]
	// adding is held itself, unless records may be skipped. It then has only the current record's rows.
	adding     *table[S]
	untilCheck int // rows
	heap       [1]metrics.Sample
	emptyHeap  int // the live heap when the table was last empty
}

// checkEvery is how many rows are added between two looks at the memory.
const checkEvery = 1024

func newFold[S any](p *stages.Pipeline, m *merger[S], sink stages.Emit) *fold[S] {
	f := &fold[S]{pipeline: p, merger: m, sink: sink, held: newTable[S](), untilCheck: checkEvery}
	p.Hold(f)
	f.heap[0].Name = "/gc/heap/live:bytes"
	f.adding, f.emptyHeap = f.held, f.liveHeap()
	if p.Task.Start().Skip {
		f.adding = newTable[S]()
	}
	return f
}

// liveHeap is as of the last collection. It is the only measure that covers what any aggregate points to.
func (f *fold[S]) liveHeap() int {
	metrics.Read(f.heap[:])
	return int(f.heap[0].Value.Uint64())
}

func (f *fold[S]) checkSize() {
	f.untilCheck = checkEvery
	live, budget := f.liveHeap(), f.pipeline.Budget()
	f.emptyHeap = min(f.emptyHeap, live)
	grown := live-f.emptyHeap > f.pipeline.HeapBudget()
	if !grown && max(f.held.size(), f.adding.size()) <= budget {
		return
	}
	// The current record may yet fail, and what earlier ones added must then stay.
	f.pipeline.Task.Keep(f.Flush)
	f.emit(f.adding)
	if grown {
		runtime.GC()
		f.emptyHeap = f.liveHeap()
	}
}

// Discard implements stages.Holder.
func (f *fold[S]) Discard() {
	if f.adding != f.held {
		f.adding.clear()
	}
}

// Accept implements stages.Holder.
func (f *fold[S]) Accept() {
	for key, state := range f.adding.all {
		f.merge(unsafe.Pointer(f.held.state(key)), unsafe.Pointer(state))
	}
	f.adding.clear()
}

// Flush implements stages.Holder.
func (f *fold[S]) Flush() { f.emit(f.held) }

func (f *fold[S]) emit(t *table[S]) {
	for key, state := range t.all {
		f.sink(key, nil, f.states.bytes(state))
	}
	t.clear()
}
