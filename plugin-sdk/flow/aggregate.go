package flow

import (
	"fmt"
	"iter"

	"github.com/mrt/mrt/internal/wire"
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
	step := out.step
	step.Spread = wire.ByKey
	m := foldInto(rows, step, key, add)
	step.Combine = func() stages.Reduce {
		sink := p.Task.EmitOrdered
		return func(key []byte, values iter.Seq[[]byte]) error {
			p.Pulse.Step = step.Number
			m.combine(sink, key, values)
			return nil
		}
	}
	step.Enter = func(int) stages.Entry {
		results := newBuffer(p, out.connect())
		m.prepare()
		return stages.Entry{Flush: results.flush, Reduce: func(key []byte, values iter.Seq[[]byte]) error {
			p.Pulse.Step = step.Number
			m.begin()
			bytes := len(key)
			for value := range values {
				m.add(value)
				bytes += len(value)
			}
			bytes += m.settle()
			result := results.slot()
			result.Value = m.total
			m.keys.restore(key, m.spelling, &result.Key)
			results.add(p.Pulse.Position, bytes)
			return nil
		}}
	}
	return out
}

// foldInto is the first half of a step that aggregates.
func foldInto[T, K, S any](rows *Rows[T], step *stages.Step, key func(row *T) K, add func(s *S, row *T)) *merger[K, S] {
	p := rows.pipeline
	m := newMerger[K, S](p, step)
	step.Folds, step.KeepsValues, step.Types = true, m.parts != nil, fmt.Sprintf("key %s, aggregate %s", m.keys.given(), m.states.description)
	rows.feed(step, func(port int) taker[T] { return newFold(p, step, m, key, add, p.Sink(step, port, false)).take })
	return m
}
