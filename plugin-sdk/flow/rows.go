package flow

import (
	"reflect"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Rows are what a step passes on. Any number of steps may take them, and they are still made only once.
type Rows[T any] struct {
	pipeline  *stages.Pipeline
	step      *stages.Step
	halves    []*stages.Step    // if the step only unites the rows of two that run the user's code
	takers    []func() taker[T] // one returns nil if its step has been dropped
	next      taker[T]          // all of those, once they are connected
	processed bool              // some step does more with them than write them
}

// Named names the step that makes the rows, for plans, reports and failures. Without it a step
// is named by its kind: read, map, map-2 and so on.
func (r *Rows[T]) Named(name string) *Rows[T] {
	r.pipeline.Rename(r.step, name)
	for i, half := range r.halves {
		r.pipeline.Rename(half, name+halfNames[i])
	}
	return r
}

// Using lets the step that makes the rows read some side inputs. It runs once they are complete.
func (r *Rows[T]) Using(sides ...SideInput) *Rows[T] {
	for _, side := range sides {
		for _, half := range r.halves {
			side.addUser(half)
		}
		if r.halves == nil {
			side.addUser(r.step)
		}
	}
	return r
}

// Pipeline returns the pipeline of the rows, for a function that is given only them.
func (r *Rows[T]) Pipeline() *Pipeline { return (*Pipeline)(r.pipeline) }

func newRows[T any](p *stages.Pipeline, verb string, kind wire.NodeKind) *Rows[T] {
	return rowsOf[T](p, p.AddStep(verb, kind))
}

func rowsOf[T any](p *stages.Pipeline, step *stages.Step) *Rows[T] {
	rows := &Rows[T]{pipeline: p, step: step}
	step.Show = func() { write(rows, "write", "") }
	return rows
}

// feed gives the rows to another port of a step. A task that they reach calls connect, once.
func (r *Rows[T]) feed(step *stages.Step, connect func(port int) taker[T]) {
	p, port := r.pipeline, 0
	r.processed = r.processed || step.Kind != wire.Write
	counted := func() taker[T] {
		if step.Kind == wire.Loop && port != wire.LoopStart { // its rows are those of its start and of its exit
			return connect(port)
		}
		return counting(&step.Rows.In, connect(port))
	}
	port = step.Feed(stages.Port{
		From: r.step,
		Describe: func() (string, error) {
			_, err := codec.Value(reflect.TypeFor[T]())
			return codec.Describe(reflect.TypeFor[T]()), err
		},
		Resume: func() stages.Entry { return restore(p, step, counted()) },
	})
	r.takers = append(r.takers, func() taker[T] {
		switch {
		case step.Dropped || port >= len(step.Ports):
			return nil
		case p.Holds(step, port):
			return store[T](p, step, p.Sink(step, port, true))
		}
		return counted()
	})
}

// counting counts whole batches, so that a row costs nothing.
func counting[T any](total *int64, take taker[T]) taker[T] {
	return func(rows batch[T]) {
		*total += int64(len(rows))
		take(rows)
	}
}

// connect returns what passes a batch on.
func (r *Rows[T]) connect() taker[T] {
	if r.next != nil {
		r.pipeline.Rejoins = true
		return r.next
	}
	r.next = func(batch[T]) {}
	var takers []taker[T]
	for _, connect := range r.takers {
		if take := connect(); take != nil {
			takers = append(takers, take)
		}
	}
	if len(takers) == 1 {
		r.next = takers[0]
	} else if len(takers) > 1 {
		r.next = branch(r.pipeline, takers)
	}
	if r.step.Kind != wire.Loop {
		r.next = counting(&r.step.Rows.Out, r.next)
	}
	return r.next
}

// branch gives the rows to several takers. Each but the last gets deep copies, which it may change.
func branch[T any](p *stages.Pipeline, takers []taker[T]) taker[T] {
	var copies []*buffer[T]
	for _, take := range takers[:len(takers)-1] {
		copies = append(copies, newCopyingBuffer(p, take))
	}
	toAll := func(rows batch[T]) {
		for _, out := range copies {
			for _, it := range rows {
				*out.slot() = *it.row
				out.addCopy(it.from)
			}
			out.flush()
		}
		takers[len(takers)-1](rows)
	}
	return func(rows batch[T]) {
		noteEffects(p, rows)
		if !p.Rejoins {
			toAll(rows)
			return
		}
		// Where the branches meet, the order of the rows must not depend on the size of a batch.
		for i := range rows {
			toAll(rows[i : i+1])
		}
	}
}

// toSink returns a taker that calls emit with each row. That runs any code of the user's before it emits a record.
func toSink[T any](p *stages.Pipeline, step *stages.Step, emit func(row *T)) taker[T] {
	return func(rows batch[T]) {
		each(p, step, rows, func(rows batch[T]) error {
			for i, it := range rows {
				it.begin(p.Activity, i)
				emit(it.row)
			}
			return nil
		})
	}
}

// store emits rows as they are, and restore takes them back.
func store[T any](p *stages.Pipeline, step *stages.Step, emit stages.Emit) taker[T] {
	values := newValueCodec[T](p, step)
	return toSink(p, step, func(row *T) { emit(nil, nil, values.bytes(row)) })
}

func restore[T any](p *stages.Pipeline, step *stages.Step, next taker[T]) stages.Entry {
	values, out := newValueCodec[T](p, step), newBuffer(p, next)
	return stages.Entry{Flush: out.flush, Map: eachStored(p, step, func(_, value []byte) {
		values.read(value, out.slot())
		out.add(p.Activity.Position, len(value))
	})}
}

// eachStored returns the entry's Map of a step that takes what an earlier stage stored, which is never skipped.
func eachStored(p *stages.Pipeline, step *stages.Step, take func(key, value []byte)) func(*block.Cutter) bool {
	return func(c *block.Cutter) bool {
		records := c.Next(stages.MostRows)
		for i := 0; i < len(records) && !p.Stopped(); i++ {
			p.Activity.Position, p.Activity.Step = records[i].Position, step.Number
			key, _, value := c.Fields(&records[i])
			take(key, value)
		}
		return records != nil
	}
}
