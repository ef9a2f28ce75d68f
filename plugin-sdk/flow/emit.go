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
	*rowBuffer[T]
	step  *stages.Step
	state atomic.Int32
}

func newEmitter[T any](to *Rows[T]) *emitter[T] {
	return &emitter[T]{rowBuffer: newCopyingBuffer(to.pipeline, to.connect()), step: to.step}
}

func (e *emitter[T]) emit(row T) {
	p := e.pipeline
	if !e.state.CompareAndSwap(inCall, inEmit) {
		e.reportMisuse()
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

func (e *emitter[T]) reportMisuse() {
	if e.state.Load() == betweenCalls {
		e.pipeline.Misuse(e.step, errLateEmit)
	} else {
		e.pipeline.Misuse(e.step, errConcurrentEmit)
	}
}

// beginCall must precede each call of user code.
func (e *emitter[T]) beginCall() { e.state.Store(inCall) }

// endCall must follow a call that has returned. If a goroutine of that call is still inside emit, endCall reports the
// misuse and waits for it.
func (e *emitter[T]) endCall() {
	for !e.state.CompareAndSwap(inCall, betweenCalls) {
		e.pipeline.Misuse(e.step, errLateEmit)
		runtime.Gosched()
	}
	e.pipeline.NoteMisuse()
}
