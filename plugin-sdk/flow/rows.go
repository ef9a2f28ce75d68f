package flow

import (
	"reflect"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Rows are what a step passes on. Any number of steps may take them, and they are still made only once.
type Rows[T any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	takers   []func() taker[T]
	next     taker[T] // all of those, once they are connected
}

// A taker takes one row.
type taker[T any] = func(row *T) error

// Named names the step that makes the rows, for plans, reports and failures. Without it a step
// is named by its kind: read, map, map-2 and so on.
func (r *Rows[T]) Named(name string) *Rows[T] {
	r.pipeline.Rename(r.step, name)
	return r
}

// Using lets the step that makes the rows read some side inputs. It runs once they are complete.
func (r *Rows[T]) Using(sides ...SideInput) *Rows[T] {
	for _, side := range sides {
		side.addUser(r.step)
	}
	return r
}

func newRows[T any](p *stages.Pipeline, verb string, kind wire.NodeKind) *Rows[T] {
	return &Rows[T]{pipeline: p, step: p.AddStep(verb, kind)}
}

// feed gives the rows to another port of a step. A task that they reach calls connect, once.
func (r *Rows[T]) feed(step *stages.Step, connect func(port int) taker[T]) {
	p, port := r.pipeline, 0
	port = step.Feed(stages.Port{
		From: r.step,
		Describe: func() (string, error) {
			_, err := codec.Value(reflect.TypeFor[T]())
			return codec.Describe(reflect.TypeFor[T]()), err
		},
		Resume: func() stages.Entry { return restore(p, step, connect(port)) },
	})
	r.takers = append(r.takers, func() taker[T] {
		if p.Holds(step, port) {
			return store[T](p, step, p.Sink(step, port, true))
		}
		return connect(port)
	})
}

// connect returns what passes a row on. Each taker but the last gets a copy, which it may change.
func (r *Rows[T]) connect() taker[T] {
	if r.next != nil {
		return r.next
	}
	r.next = func(*T) error { return nil }
	if len(r.takers) > 1 {
		r.pipeline.Branch()
	}
	for i := len(r.takers) - 1; i >= 0; i-- {
		first, rest, own := r.takers[i](), r.next, new(T)
		if r.next = first; i == len(r.takers)-1 {
			continue
		}
		r.next = func(row *T) error {
			*own = *row
			if err := first(own); err != nil {
				return err
			}
			return rest(row)
		}
	}
	return r.next
}

// store emits rows as they are, and restore takes them back.
func store[T any](p *stages.Pipeline, step *stages.Step, emit stages.Emit) taker[T] {
	values := newValueCodec[T](p, step)
	return func(row *T) error {
		*p.Running = step.Number
		emit(nil, nil, values.bytes(row))
		return nil
	}
}

func restore[T any](p *stages.Pipeline, step *stages.Step, next taker[T]) stages.Entry {
	values, row := newValueCodec[T](p, step), new(T)
	return stages.Entry{Map: func(r *call.Record) error {
		*p.Running = step.Number
		values.read(r.Value, row)
		return next(row)
	}}
}

// An emitter passes a step's rows on, and keeps the first error of the steps after it.
type emitter[T any] struct {
	next    taker[T]
	running *uint64
	step    uint64
	row     T
	err     error
	failed  uint64 // the step of that error
}

func newEmitter[T any](to *Rows[T]) *emitter[T] {
	return &emitter[T]{next: to.connect(), running: to.pipeline.Running, step: to.step.Number}
}

func (e *emitter[T]) emit(row T) {
	if e.err == nil {
		e.row = row
		e.err = e.next(&e.row)
		e.failed, *e.running = *e.running, e.step
	}
}

// begin comes before each call of user code, since the last may have ended in a panic.
func (e *emitter[T]) begin() { e.err, *e.running = nil, e.step }

// result returns the error of a call that emitted.
func (e *emitter[T]) result(own error) error {
	if e.err == nil {
		return own
	}
	*e.running = e.failed
	return e.err
}
