package flow

import (
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Keyed is a key and its aggregate. It is written as the key's fields, then the aggregate's.
type Keyed[K, S any] struct {
	Key   K `mrt:",inline"`
	Value S `mrt:",inline"`
}

// Aggregate gives one row for each key. It calls add with each row and that key's aggregate, which
// starts as its zero value. S is a type of package agg, a type of your own that merges as those
// do, or a struct of such fields. See [Group] for keys, and [Total] for an aggregate of all rows.
//
// Rows are added where they are read, and only the partial aggregates are shuffled, so there may be
// any number of keys. Since add sees a partial aggregate, it must not read it: for those of package agg,
// that fails the job.
func Aggregate[T, K, S any](rows *Rows[T], key func(row *T) K, add func(s *S, row *T)) *Rows[Keyed[K, S]] {
	p := rows.pipeline
	out := newRows[Keyed[K, S]](p, "aggregate", wire.Shuffle)
	step, result := out.step, new(Keyed[K, S])
	step.Spread = wire.ByKey
	keys, m := foldInto(rows, step, key, add)
	mergeAll := func(values iter.Seq[[]byte]) (bytes int) {
		p.Pulse.Step = step.Number
		first := true
		for value := range values {
			m.add(&result.Value, value, first)
			first, bytes = false, bytes+len(value)
		}
		return bytes
	}
	step.Combine = func() stages.Reduce {
		return func(key []byte, values iter.Seq[[]byte]) error {
			mergeAll(values)
			p.Task.EmitOrdered(key, nil, m.states.bytes(&result.Value))
			return nil
		}
	}
	step.Enter = func(int) stages.Entry {
		results := newBuffer(p, out.connect())
		return stages.Entry{Flush: results.flush, Reduce: func(key []byte, values iter.Seq[[]byte]) error {
			bytes := mergeAll(values)
			keys.read(key, &result.Key)
			*results.slot() = *result
			results.add(p.Pulse.Position, len(key)+bytes)
			return nil
		}}
	}
	return out
}

// foldInto is the first half of a step that aggregates.
func foldInto[T, K, S any](rows *Rows[T], step *stages.Step, key func(row *T) K, add func(s *S, row *T)) (*typedCodec[K], *merger[S]) {
	p := rows.pipeline
	keys, m := newKeyCodec[K](p, step), &merger[S]{states: newValueCodec[S](p, step)}
	var err error
	m.merge, err = codec.Merger(reflect.TypeFor[S]())
	p.Fail(step, err)
	step.Folds, step.Types = true, fmt.Sprintf("key %s, aggregate %s", keys.description, m.states.description)
	rows.feed(step, func(port int) taker[T] {
		return newFold(p, step, keys, m.states, key, add, p.Sink(step, port, false)).take
	})
	return keys, m
}

// A merger merges partial aggregates.
type merger[S any] struct {
	states  *typedCodec[S]
	merge   func(into, other unsafe.Pointer)
	partial S
}

// add merges an encoded aggregate into total. The first takes its place.
func (m *merger[S]) add(total *S, value []byte, first bool) {
	if first {
		m.states.read(value, total)
		return
	}
	m.states.read(value, &m.partial)
	m.merge(unsafe.Pointer(total), unsafe.Pointer(&m.partial))
}
