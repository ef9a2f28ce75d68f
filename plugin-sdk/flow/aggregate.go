package flow

import (
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/wire"
)

// Keyed is a key and its aggregate. It is written as the key's fields, then the aggregate's.
type Keyed[K, S any] struct {
	Key   K `mrt:",inline"`
	Value S `mrt:",inline"`
}

// Aggregate gives one row for each key. It calls add with each row and that key's aggregate, which
// starts as its zero value. S is a type of package agg, a type of your own that merges as those
// do, or a struct of such fields. See [Group] for keys; with struct{}, all rows have one key.
//
// Rows are added where they are read, and only the partial aggregates are shuffled, so there may be
// any number of keys. Since add sees a partial aggregate, it must not decide by what that holds.
func Aggregate[T, K, S any](rows *Rows[T], key func(row *T) K, add func(s *S, row *T)) *Rows[Keyed[K, S]] {
	p := rows.pipeline
	step := p.AddStep("aggregate")
	keys, states := newKeyCodec[K](p, step), newValueCodec[S](p, step)
	merge, err := codec.Merger(reflect.TypeFor[S]())
	p.Fail(step, err)
	f := newFold(p, states, merge)
	rows.segment.Holder = f
	running := p.Step
	rows.feed(step, func(row *T) error {
		*running = step
		add(f.adding.state(keys.bytesOf(key(row))), row)
		if f.untilCheck--; f.untilCheck <= 0 {
			f.checkSize()
		}
		return nil
	})

	result, partial := new(Keyed[K, S]), new(S)
	mergeAll := func(values iter.Seq[[]byte]) {
		*running = step
		first := true
		for value := range values {
			if first {
				states.read(value, &result.Value)
			} else {
				states.read(value, partial)
				merge(unsafe.Pointer(&result.Value), unsafe.Pointer(partial))
			}
			first = false
		}
	}
	out := shuffle[Keyed[K, S]](rows, step, stages.Shuffle{
		Spread: wire.ByKey, Types: fmt.Sprintf("key %s, aggregate %s", keys.description, states.description),
		Combine: func(key []byte, values iter.Seq[[]byte]) error {
			mergeAll(values)
			p.Task.EmitOrdered(key, nil, states.bytes(&result.Value))
			return nil
		},
	})
	out.segment.Reduce = func(key []byte, values iter.Seq[[]byte]) error {
		mergeAll(values)
		keys.read(key, &result.Key)
		return out.next(result)
	}
	return out
}
