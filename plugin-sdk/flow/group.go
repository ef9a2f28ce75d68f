package flow

import (
	"fmt"
	"iter"

	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/wire"
)

// Group calls f once for each key, with that key's rows in the order of the input. The rows
// stream by, so there may be more than fit in memory, and they can be read only once.
//
// A key is a number, a string, a time, or a struct or slice of those. Keys sort as their fields do,
// and each part of the output has them in that order. A time comes back in UTC.
func Group[T, K, Out any](rows *Rows[T], key func(row *T) K, f func(key K, rows iter.Seq[*T], emit func(Out)) error) *Rows[Out] {
	return GroupSorted(rows, key, func(*T) struct{} { return struct{}{} }, f)
}

// GroupSorted is [Group] with each key's rows sorted by order, which is of the same types as a key.
func GroupSorted[T, K, O, Out any](rows *Rows[T], key func(row *T) K, order func(row *T) O, f func(key K, rows iter.Seq[*T], emit func(Out)) error) *Rows[Out] {
	p := rows.pipeline
	step := p.AddStep("group")
	keys, orders, values := newKeyCodec[K](p, step), newKeyCodec[O](p, step), newValueCodec[T](p, step)
	rows.feed(step, func(row *T) error {
		*p.Step = step
		p.Task.EmitOrdered(keys.bytesOf(key(row)), orders.bytesOf(order(row)), values.bytes(row))
		return nil
	})
	out := shuffle[Out](rows, step, stages.Shuffle{
		Spread: wire.ByKey, Types: fmt.Sprintf("key %s, order %s, rows %s", keys.description, orders.description, values.description),
	})
	e, row := &emitter[Out]{to: out}, new(T)
	emit := e.emit
	out.segment.Reduce = func(encoded []byte, group iter.Seq[[]byte]) error {
		e.begin()
		keys.read(encoded, &keys.value)
		return e.result(f(keys.value, func(yield func(*T) bool) {
			group(func(value []byte) bool {
				values.read(value, row)
				return yield(row)
			})
		}, emit))
	}
	return out
}

// shuffle returns the rows of a step whose input the host brings together.
func shuffle[Out, In any](in *Rows[In], step uint64, sh stages.Shuffle) *Rows[Out] {
	return &Rows[Out]{pipeline: in.pipeline, step: step, segment: in.pipeline.Shuffle(in.segment, step, sh)}
}

// Distinct keeps one of each set of equal rows. The row must be of the types that a key may have.
func Distinct[T any](rows *Rows[T]) *Rows[T] {
	p := rows.pipeline
	step := p.AddStep("distinct")
	keys, row := newKeyCodec[T](p, step), new(T)
	rows.feed(step, func(row *T) error {
		*p.Step = step
		p.Task.EmitOrdered(keys.bytes(row), nil, nil)
		return nil
	})
	out := shuffle[T](rows, step, stages.Shuffle{Spread: wire.ByKey, First: true, Types: "rows " + keys.description})
	out.segment.Reduce = func(key []byte, _ iter.Seq[[]byte]) error {
		*p.Step = step
		keys.read(key, row)
		return out.next(row)
	}
	return out
}

// DistinctBy keeps the first row of each key, in the order of the input.
func DistinctBy[T, K any](rows *Rows[T], key func(row *T) K) *Rows[T] {
	return reorder(rows, key, "distinct", stages.Shuffle{Spread: wire.ByKey, First: true})
}

// Sort sorts the rows by a key, so that the parts of the output follow one another in order. Rows
// with equal keys stay in the order of the input. See [Group] for keys, and [Desc].
func Sort[T, K any](rows *Rows[T], key func(row *T) K) *Rows[T] {
	return reorder(rows, key, "sort", stages.Shuffle{Spread: wire.ByRange})
}

// reorder sends rows through a shuffle as they are.
func reorder[T, K any](rows *Rows[T], key func(row *T) K, kind string, sh stages.Shuffle) *Rows[T] {
	p := rows.pipeline
	step := p.AddStep(kind)
	keys, values, row := newKeyCodec[K](p, step), newValueCodec[T](p, step), new(T)
	rows.feed(step, func(row *T) error {
		*p.Step = step
		p.Task.EmitOrdered(keys.bytesOf(key(row)), nil, values.bytes(row))
		return nil
	})
	sh.Types = fmt.Sprintf("key %s, rows %s", keys.description, values.description)
	out := shuffle[T](rows, step, sh)
	out.segment.Reduce = func(_ []byte, group iter.Seq[[]byte]) error {
		for value := range group {
			*p.Step = step
			values.read(value, row)
			if err := out.next(row); err != nil || sh.First {
				return err
			}
		}
		return nil
	}
	return out
}

// Descending is a key, or a field of one, that sorts from the greatest to the least. In a struct of
// your own, the tag `mrt:",desc"` does the same.
type Descending[T any] struct {
	Value T `mrt:",desc"`
}

// Desc returns a key that sorts from the greatest to the least.
func Desc[T any](v T) Descending[T] { return Descending[T]{v} }
