package flow

import (
	"bufio"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

var (
	errAbandoned   = errors.New("mrt has stopped reading this file")
	errTooManyRows = wire.Lasting(fmt.Errorf("the file has more than %d rows: store it as several", wire.MostFileRows))
)

// A decodeCall is one call of the function that [Decode] was given.
type decodeCall[T any] struct {
	*fileDecoder[T]
	choice wire.RowChoice
	// turn passes control from the steps' goroutine to the user's function, and back. Only the side that has control
	// may touch the pipeline.
	turn     chan struct{}
	emitting atomic.Bool

	// The function's side holds mu while it uses the fields below, since a library that it calls may read ahead on a
	// goroutine of its own.
	mu         sync.Mutex
	unread     []byte // what is left of the latest frame
	end        error  // what Read returns after those bytes, once that is known
	wantsBytes bool
	emitted    int64
	abandoned  bool // whatever the function does from here on is ignored
	returned   bool
	failure    *wire.Failure
}

// start returns a call that waits for its first turn.
func (d *fileDecoder[T]) start(source *wire.Source, choice wire.RowChoice) *decodeCall[T] {
	const bufferSize = 16 << 10
	f := &decodeCall[T]{fileDecoder: d, choice: choice, turn: make(chan struct{})}
	file := &File{Reader: bufio.NewReaderSize(f, bufferSize), Path: string(source.File), Tag: source.Tag}
	go func() {
		f.awaitTurn()
		failure := &wire.Failure{Err: call.ErrGoexit, Message: call.ErrGoexit.Error(), Blameless: true, Lasting: true}
		defer func() { f.finish(failure) }()
		failure = d.pipeline.TryDecoding(func() error { return d.decode(file, f.emit) })
	}()
	return f
}

// giveTurn lets the function run until it wants bytes, has emitted a batch, or has returned.
func (f *decodeCall[T]) giveTurn() {
	f.wantsBytes = false
	f.notePosition()
	f.turn <- struct{}{}
	<-f.turn
}

// awaitTurn ends its goroutine if the task has failed meanwhile.
func (f *decodeCall[T]) awaitTurn() {
	select {
	case <-f.turn:
	case <-f.released:
		runtime.Goexit()
	}
}

func (f *decodeCall[T]) isReleased() bool {
	select {
	case <-f.released:
		return true
	default:
		return false
	}
}

func (f *decodeCall[T]) pause() {
	f.turn <- struct{}{}
	f.awaitTurn()
}

// notePosition notes which row the function is decoding, so that the host can name it after a crash or a hang.
func (f *decodeCall[T]) notePosition() {
	activity := f.pipeline.Activity
	activity.Position, activity.Step = f.block.Row(f.emitted+1), f.step.Number
}

func (f *decodeCall[T]) abandon() { f.unread, f.end, f.abandoned = nil, errAbandoned, true }

// Read implements [io.Reader].
func (f *decodeCall[T]) Read(into []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.returned || f.isReleased() {
		return 0, errAbandoned
	}
	for len(f.unread) == 0 && f.end == nil {
		f.wantsBytes = true
		f.pause()
	}
	if len(f.unread) == 0 {
		return 0, f.end
	}
	n := copy(into, f.unread)
	f.unread = f.unread[n:]
	f.pipeline.Activity.Passed++ // reading is progress, even where it gives no row
	return n, nil
}

func (f *decodeCall[T]) emit(row T) {
	p := f.pipeline
	if f.emitting.Swap(true) {
		p.Misuse(f.step, errConcurrentEmit)
		return
	}
	f.mu.Lock()
	defer f.leaveEmit()
	switch {
	case f.returned:
		p.Misuse(f.step, errLateEmit)
		return
	case f.abandoned || f.isReleased():
		return
	case f.emitted == wire.MostFileRows:
		Fail(errTooManyRows)
	}
	f.emitted, f.decoded = f.emitted+1, f.decoded+1
	if f.decoded > f.choice.From && (f.choice.Share == 0 || f.random.Float64() < f.choice.Share) {
		f.pass(row)
	}
	if f.choice.Reached(f.decoded) {
		f.abandon()
	}
	f.notePosition()
	// A function may emit any number of rows between two reads. Pausing lets their failures be reported before they
	// pile up.
	if f.emitted%stages.MostRows == 0 || p.Stopped() {
		f.pause()
	}
}

func (f *decodeCall[T]) leaveEmit() {
	f.mu.Unlock()
	f.emitting.Store(false)
}

// pass gives the latest row to the next steps.
func (f *decodeCall[T]) pass(row T) {
	f.taken++
	position := f.block.Row(f.emitted)
	if _, isExcluded := slices.BinarySearch(f.choice.Excluded, f.emitted); isExcluded {
		f.pipeline.Drop(f.step, position, call.Malformed(block.ErrExcluded))
		return
	}
	*f.rows.slot() = row
	f.rows.addCopy(position)
}

// finish records how the function ended, and gives control back for the last time.
func (f *decodeCall[T]) finish(failure *wire.Failure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.isReleased() {
		f.returned, f.failure = true, failure
		f.turn <- struct{}{}
	}
}

func (f *decodeCall[T]) reportFailure() {
	if f.failure != nil && !f.abandoned {
		f.failure.Position, f.failure.Step = f.block.Row(f.emitted+1), int(f.step.Number)
		f.pipeline.RejectFile(f.failure)
	}
}
