package flow

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Group calls f once for each key, with that key's rows in the order of the input, and gives the rows that f emits. The
// package comment says what a key may be. Each part of the output is sorted by key, and each key is in one part.
//
// A key's rows stream by, so there may be more than fit in memory, and they can be read only once. The function may
// keep any of them. It must call emit from one goroutine at a time, and before it returns.
//
// Group shuffles every row. To count or to sum, [Aggregate] is faster.
func Group[T, K, Out any](rows *Rows[T], key func(row *T) K, f func(key K, rows iter.Seq[*T], emit func(Out)) error) *Rows[Out] {
	return GroupSorted[T, K, struct{}](rows, key, nil, f)
}

// GroupSorted is like [Group], but each key's rows are sorted by order, which may return any key of [Sort]. Rows of
// equal order stay in the order of the input.
func GroupSorted[T, K, O, Out any](rows *Rows[T], key func(row *T) K, order func(row *T) O, f func(key K, rows iter.Seq[*T], emit func(Out)) error) *Rows[Out] {
	p := rows.pipeline
	out := newRows[Out](p, "group", wire.Shuffle)
	step := out.step
	keys, orders, values := newKeyCodec[K](p, step), newOrderCodec[O](p, step), newValueCodec[T](p, step)
	step.Spread, step.Types = wire.ByKey, fmt.Sprintf("key %s, order %s, rows %s", keys.describeDecoded(), orders.description, values.description)
	rows.feed(step, func(port int) consumer[T] {
		emit := p.Sink(step, port, false)
		value := newRecordBuffer()
		return toSink(p, step, func(row *T) {
			encoded, ordered := keys.bytesOf(key(row)), []byte(nil)
			if order != nil {
				ordered = orders.bytesOf(order(row))
			}
			value = values.Append(keys.appendSpelling(value[:0]), unsafe.Pointer(row))
			emit(encoded, ordered, value)
		})
	})
	step.Enter = func(int) stages.SegmentInput {
		e, rows := newEmitter(out), newGroupRows(p, keys, values)
		emit := e.emit
		return stages.SegmentInput{Flush: e.flush, Reduce: func(encoded []byte, group call.ValueStream) error {
			p.Activity.Step = step.Number
			all := rows.begin(encoded, group)
			e.beginCall()
			err := f(keys.value, all, emit)
			e.endCall()
			return err
		}}
	}
	return out
}

// Distinct keeps one of each set of equal rows. The whole row is the key, so T must be a type that a key may have. Each
// part of the output is sorted.
func Distinct[T any](rows *Rows[T]) *Rows[T] {
	p := rows.pipeline
	out := newRows[T](p, "distinct", wire.Shuffle)
	step := out.step
	keys := newKeyCodec[T](p, step)
	step.Spread, step.KeepsFirst, step.Types = wire.ByKey, true, "rows "+keys.describeDecoded()
	rows.feed(step, func(port int) consumer[T] {
		emit := p.Sink(step, port, false)
		var spelling []byte
		return toSink(p, step, func(row *T) {
			key := keys.bytesOf(*row)
			spelling = keys.appendSpelling(spelling[:0])
			emit(key, nil, spelling)
		})
	})
	step.Enter = func(int) stages.SegmentInput {
		distinct := newBuffer(p, out.connect())
		var current []byte
		take := func(spelling []byte) bool {
			keys.restore(current, spelling, distinct.slot())
			return false
		}
		return stages.SegmentInput{Flush: distinct.flush, Reduce: func(key []byte, spellings call.ValueStream) error {
			p.Activity.Step, current = step.Number, key
			spellings(take)
			distinct.add(p.Activity.Position, len(key))
			return nil
		}}
	}
	return out
}

// DistinctBy keeps, for each key, the row that comes first in the input. Each part of the output is sorted by key.
func DistinctBy[T, K any](rows *Rows[T], key func(row *T) K) *Rows[T] {
	return reorderBy(rows, key, "distinct", wire.ByKey, true)
}

// Sort sorts the rows by a key, so that the parts of the output follow one another in order. Rows with equal keys stay
// in the order of the input. The package comment says what a key may be, and [Desc] reverses the order.
func Sort[T, K any](rows *Rows[T], key func(row *T) K) *Rows[T] {
	return reorderBy(rows, key, "sort", wire.ByRange, false)
}

// reorderBy adds a step that sends rows through a shuffle by a key, without changing them.
func reorderBy[T, K any](rows *Rows[T], key func(row *T) K, verb string, spread wire.Spread, keepsFirst bool) *Rows[T] {
	p := rows.pipeline
	out, values := reordered(rows, verb, spread, keepsFirst)
	step, keys := out.step, newKeyCodec[K](p, out.step)
	if spread == wire.ByRange {
		p.Fail(step, keys.unordered)
	}
	step.Types = fmt.Sprintf("key %s, rows %s", keys.description, values.description)
	rows.feed(step, func(port int) consumer[T] {
		emit := p.Sink(step, port, false)
		return toSink(p, step, func(row *T) {
			emit(keys.bytesOf(key(row)), nil, values.bytes(row))
		})
	})
	return out
}

// reordered adds such a step with only the half that runs after the shuffle. The caller feeds it.
func reordered[T any](rows *Rows[T], verb string, spread wire.Spread, keepsFirst bool) (*Rows[T], *typedCodec[T]) {
	p := rows.pipeline
	out := newRows[T](p, verb, wire.Shuffle)
	step, values := out.step, newValueCodec[T](p, out.step)
	step.Spread, step.KeepsFirst = spread, keepsFirst
	step.Enter = func(int) stages.SegmentInput {
		sorted, values := newBuffer(p, out.connect()), values
		if !out.processed { // the rows are written before the host reuses their bytes, so strings need no copy
			values = newCodec[T](p, step, codec.Borrowing)
		}
		take := func(value []byte) bool {
			values.read(value, sorted.slot())
			return sorted.add(p.Activity.Position, len(value)) && !keepsFirst
		}
		return stages.SegmentInput{Flush: sorted.flush, Reduce: func(_ []byte, group call.ValueStream) error {
			p.Activity.Step = step.Number
			group(take)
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
