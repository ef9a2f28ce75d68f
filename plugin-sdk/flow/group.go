package flow

import (
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Group calls f once for each key, with that key's rows in the order of the input. The rows
// stream by, so there may be more than fit in memory, and they can be read only once. Each may be kept.
//
// A key is a number, a string, a time, a decimal.Decimal, a big.Int, or a struct, slice or pointer of those. Keys sort as
// their fields do, and each part of the output has them in that order. They compare by value: one instant in two zones is
// one key, and so are 1.5 and 1.50. Such a key comes back as the first of its rows had it.
func Group[T, K, Out any](rows *Rows[T], key func(row *T) K, f func(key K, rows iter.Seq[*T], emit func(Out)) error) *Rows[Out] {
	return GroupSorted(rows, key, func(*T) struct{} { return struct{}{} }, f)
}

// GroupSorted is [Group] with each key's rows sorted by order, which is of the same types as a key.
func GroupSorted[T, K, O, Out any](rows *Rows[T], key func(row *T) K, order func(row *T) O, f func(key K, rows iter.Seq[*T], emit func(Out)) error) *Rows[Out] {
	p := rows.pipeline
	out := newRows[Out](p, "group", wire.Shuffle)
	step := out.step
	keys, orders, values := newKeyCodec[K](p, step), newOrderCodec[O](p, step), newValueCodec[T](p, step)
	step.Spread, step.Types = wire.ByKey, fmt.Sprintf("key %s, order %s, rows %s", keys.given(), orders.description, values.description)
	rows.feed(step, func(port int) taker[T] {
		emit := p.Sink(step, port, false)
		var value []byte
		return toSink(p, step, func(row *T) {
			encoded, ordered := keys.bytesOf(key(row)), orders.bytesOf(order(row))
			value = values.Append(keys.appendSpelling(value[:0]), unsafe.Pointer(row))
			emit(encoded, ordered, value)
		})
	})
	step.Enter = func(int) stages.Entry {
		e, fresh := newEmitter(out), chunk.Values{Type: reflect.TypeFor[T]()}
		emit := e.emit
		rowOf := func(value []byte) *T {
			row := fresh.Take(1)
			values.Read(keys.skipSpelling(value), row)
			return (*T)(row)
		}
		return stages.Entry{Flush: e.flush, Reduce: func(encoded []byte, group iter.Seq[[]byte]) error {
			p.Pulse.Step = step.Number
			var first *T
			if keys.spellings == nil {
				keys.restore(encoded, nil, &keys.value)
			} else {
				group(func(value []byte) bool {
					keys.restore(encoded, value, &keys.value)
					first = rowOf(value)
					return false
				})
			}
			e.open()
			err := f(keys.value, func(yield func(*T) bool) {
				if row := first; row != nil {
					if first = nil; !yield(row) {
						return
					}
				}
				group(func(value []byte) bool { return !p.Stopped() && yield(rowOf(value)) })
			}, emit)
			e.shut()
			return err
		}}
	}
	return out
}

// Distinct keeps one of each set of equal rows. The row must be of the types that a key may have.
func Distinct[T any](rows *Rows[T]) *Rows[T] {
	p := rows.pipeline
	out := newRows[T](p, "distinct", wire.Shuffle)
	step := out.step
	keys := newKeyCodec[T](p, step)
	step.Spread, step.KeepsFirst, step.Types = wire.ByKey, true, "rows "+keys.given()
	rows.feed(step, func(port int) taker[T] {
		emit := p.Sink(step, port, false)
		var spelling []byte
		return toSink(p, step, func(row *T) {
			key := keys.bytesOf(*row)
			spelling = keys.appendSpelling(spelling[:0])
			emit(key, nil, spelling)
		})
	})
	step.Enter = func(int) stages.Entry {
		distinct := newBuffer(p, out.connect())
		return stages.Entry{Flush: distinct.flush, Reduce: func(key []byte, spellings iter.Seq[[]byte]) error {
			p.Pulse.Step = step.Number
			for spelling := range spellings {
				keys.restore(key, spelling, distinct.slot())
				break
			}
			distinct.add(p.Pulse.Position, len(key))
			return nil
		}}
	}
	return out
}

// DistinctBy keeps the first row of each key, in the order of the input.
func DistinctBy[T, K any](rows *Rows[T], key func(row *T) K) *Rows[T] {
	return reorderBy(rows, key, "distinct", wire.ByKey, true)
}

// Sort sorts the rows by a key, so that the parts of the output follow one another in order. Rows
// with equal keys stay in the order of the input. See [Group] for keys, and [Desc].
func Sort[T, K any](rows *Rows[T], key func(row *T) K) *Rows[T] {
	return reorderBy(rows, key, "sort", wire.ByRange, false)
}

// reorderBy sends rows through a shuffle as they are.
func reorderBy[T, K any](rows *Rows[T], key func(row *T) K, verb string, spread wire.Spread, keepsFirst bool) *Rows[T] {
	p := rows.pipeline
	out, values := reordered(rows, verb, spread, keepsFirst)
	step, keys := out.step, newKeyCodec[K](p, out.step)
	if spread == wire.ByRange {
		p.Fail(step, keys.unordered)
	}
	step.Types = fmt.Sprintf("key %s, rows %s", keys.description, values.description)
	rows.feed(step, func(port int) taker[T] {
		emit := p.Sink(step, port, false)
		return toSink(p, step, func(row *T) {
			emit(keys.bytesOf(key(row)), nil, values.bytes(row))
		})
	})
	return out
}

// reordered is the second half of such a step.
func reordered[T any](rows *Rows[T], verb string, spread wire.Spread, keepsFirst bool) (*Rows[T], *typedCodec[T]) {
	p := rows.pipeline
	out := newRows[T](p, verb, wire.Shuffle)
	step, values := out.step, newValueCodec[T](p, out.step)
	step.Spread, step.KeepsFirst = spread, keepsFirst
	step.Enter = func(int) stages.Entry {
		sorted := newBuffer(p, out.connect())
		return stages.Entry{Flush: sorted.flush, Reduce: func(_ []byte, group iter.Seq[[]byte]) error {
			p.Pulse.Step = step.Number
			for value := range group {
				values.read(value, sorted.slot())
				if !sorted.add(p.Pulse.Position, len(value)) || keepsFirst {
					break
				}
			}
			return nil
		}}
	}
	return out, values
}

// Descending is a key, or a field of one, that sorts from the greatest to the least. In a struct of
// your own, the tag `mrt:",desc"` does the same.
type Descending[T any] struct {
	Value T `mrt:",desc"`
}

// Desc returns a key that sorts from the greatest to the least.
func Desc[T any](v T) Descending[T] { return Descending[T]{v} }
