package flow

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

var (
	errConcurrentEmit = errors.New("it called emit from several goroutines at once, which would leave the rows in no fixed order: gather their results, and emit them one after another")
	errLateEmit       = errors.New("it called emit after the call that was given emit had returned, when the rows can no longer reach the later steps: emit all of a call's rows before it returns")
)

// The states of an emitter.
const (
	betweenCalls int32 = iota
	inCall
	inEmit
)

// An emitter takes the rows that user code emits.
type emitter[T any] struct {
	*buffer[T]
	step  *stages.Step
	state atomic.Int32
}

func newEmitter[T any](to *Rows[T]) *emitter[T] {
	return &emitter[T]{buffer: newCopyingBuffer(to.pipeline, to.connect()), step: to.step}
}

func (e *emitter[T]) emit(row T) {
	p := e.pipeline
	if !e.state.CompareAndSwap(inCall, inEmit) {
		e.refuse()
		return
	}
	if p.Wants(p.Activity.Position) {
		p.Activity.Passed++
		p.Task.NoteEffect(p.Activity.Position)
		*e.slot() = row
		e.addCopy(p.Activity.Position)
	}
	e.state.Store(inCall)
}

func (e *emitter[T]) refuse() {
	if e.state.Load() == betweenCalls {
		e.pipeline.Misuse(e.step, errLateEmit)
	} else {
		e.pipeline.Misuse(e.step, errConcurrentEmit)
	}
}

// open comes before each call of user code.
func (e *emitter[T]) open() { e.state.Store(inCall) }

// shut comes after a call that has returned. If a goroutine of the call is still inside emit, it waits for that.
func (e *emitter[T]) shut() {
	for !e.state.CompareAndSwap(inCall, betweenCalls) {
		e.pipeline.Misuse(e.step, errLateEmit)
		runtime.Gosched()
	}
	e.pipeline.NoteMisuse()
}
