package flow

import (
	"reflect"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Rows stand for the rows that a step gives. Pass them to any number of later steps: they are still made only once.
// They must go to at least one, so end those that nothing needs with [Discard].
type Rows[T any] struct {
	pipeline  *stages.Pipeline
	step      *stages.Step
	halves    []*stages.Step       // for a full join, the two joins that run the user's code
	consumers []func() consumer[T] // each connects a later step, or returns nil if --until has dropped it
	next      consumer[T]          // feeds all those steps, once they are connected
	processed bool                 // some step other than a Write takes the rows
}

// Named names the step that makes the rows, for plans, reports, failures and --until. Without it, a step is named by
// its kind: read, map, map-2 and so on. A name has 1 to 100 ASCII letters, digits, _ and -, starts with a letter or a
// digit, and must differ from all others in more than letter case.
func (r *Rows[T]) Named(name string) *Rows[T] {
	r.pipeline.Rename(r.step, name)
	for i, half := range r.halves {
		r.pipeline.Rename(half, name+halfNames[i])
	}
	return r
}

// Using lets the step that makes the rows call Get on some side inputs. The step then runs only once those are
// complete, and mrt stores its input rows in the work directory if they have to wait. The side inputs must be made
// before the step. [Read], [Decode] and [Loop] cannot use one.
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

// Pipeline returns the pipeline that the rows belong to, for a function that is given only the rows.
func (r *Rows[T]) Pipeline() *Pipeline { return (*Pipeline)(r.pipeline) }

func newRows[T any](p *stages.Pipeline, verb string, kind wire.NodeKind) *Rows[T] {
	return rowsOf[T](p, p.AddStep(verb, kind))
}

func rowsOf[T any](p *stages.Pipeline, step *stages.Step) *Rows[T] {
	rows := &Rows[T]{pipeline: p, step: step}
	step.WriteRows = func() { write(rows, "write", "") }
	return rows
}

// feed makes the rows the input of a new port of a step. Each task in which they reach that port calls connect once.
func (r *Rows[T]) feed(step *stages.Step, connect func(port int) consumer[T]) {
	p, port := r.pipeline, 0
	r.processed = r.processed || step.Kind != wire.Write
	counted := func() consumer[T] {
		if step.Kind == wire.Loop && port != wire.LoopStart { // a loop counts only the rows of its start and of its exit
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
		Resume: func() stages.SegmentInput { return restore(p, step, counted()) },
	})
	r.consumers = append(r.consumers, func() consumer[T] {
		switch {
		case step.Dropped || port >= len(step.Ports):
			return nil
		case p.StoresRaw(step, port):
			return store[T](p, step, p.Sink(step, port, true))
		}
		return counted()
	})
}

// counting wraps a consumer so that it adds the length of each batch to a total.
func counting[T any](total *int64, take consumer[T]) consumer[T] {
	return func(rows batch[T]) {
		*total += int64(len(rows))
		take(rows)
	}
}

// connect connects the steps that take the rows, and returns the consumer that feeds them all.
func (r *Rows[T]) connect() consumer[T] {
	if r.next != nil {
		r.pipeline.Rejoins = true
		return r.next
	}
	r.next = func(batch[T]) {}
	var consumers []consumer[T]
	for _, connect := range r.consumers {
		if take := connect(); take != nil {
			consumers = append(consumers, take)
		}
	}
	if len(consumers) == 1 {
		r.next = consumers[0]
	} else if len(consumers) > 1 {
		r.next = branch(r.pipeline, consumers)
	}
	if r.step.Kind != wire.Loop {
		r.next = counting(&r.step.Rows.Out, r.next)
	}
	return r.next
}

// branch gives the rows to several consumers. Each but the last gets deep copies, since it may change them.
func branch[T any](p *stages.Pipeline, consumers []consumer[T]) consumer[T] {
	var copies []*rowBuffer[T]
	for _, take := range consumers[:len(consumers)-1] {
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
		consumers[len(consumers)-1](rows)
	}
	return func(rows batch[T]) {
		noteEffects(p, rows)
		if !p.Rejoins {
			toAll(rows)
			return
		}
		// Where the branches meet again, the order of the rows must not depend on the size of a batch, so pass one row
		// at a time.
		for i := range rows {
			toAll(rows[i : i+1])
		}
	}
}

// toSink returns a consumer that calls emit with each row. The function emit must run all user code before it emits a
// record, so that a row which fails leaves nothing behind.
func toSink[T any](p *stages.Pipeline, step *stages.Step, emit func(row *T)) consumer[T] {
	return func(rows batch[T]) {
		tryRows(p, step, rows, func(rows batch[T]) error {
			for i, it := range rows {
				it.begin(p.Activity, i)
				emit(it.row)
			}
			return nil
		})
	}
}

// store returns a consumer that emits the rows in binary form, for restore to decode in a later stage.
func store[T any](p *stages.Pipeline, step *stages.Step, emit stages.Emit) consumer[T] {
	values := newValueCodec[T](p, step)
	return toSink(p, step, func(row *T) { emit(nil, nil, values.bytes(row)) })
}

func restore[T any](p *stages.Pipeline, step *stages.Step, next consumer[T]) stages.SegmentInput {
	values, out := newValueCodec[T](p, step), newBuffer(p, next)
	return stages.SegmentInput{Flush: out.flush, Map: eachStored(p, step, func(_, value []byte) {
		values.read(value, out.slot())
		out.add(p.Activity.Position, len(value))
	})}
}

// eachStored returns a [stages.SegmentInput.Map] that calls take with each record that an earlier stage stored. Such records
// are never skipped.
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
