package flow

import (
	"fmt"

	"github.com/mrt/mrt/internal/call"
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
	// The host calls no combiner for an aggregate with exact parts, which merging would hardly shrink.
	step.Combine = func() stages.Reduce {
		sink := p.Task.EmitOrdered
		take := func(value []byte) bool {
			m.addState(value)
			return true
		}
		return func(key []byte, values call.Stream) error {
			p.Activity.Step = step.Number
			m.begin()
			values(take)
			m.emit(sink, key, m.spelling, &m.total)
			return nil
		}
	}
	step.Enter = func(int) stages.Entry {
		results := newBuffer(p, out.connect())
		m.prepare()
		var bytes int
		take := func(value []byte) bool {
			m.add(value)
			bytes += len(value)
			return true
		}
		return stages.Entry{Flush: results.flush, Reduce: func(key []byte, values call.Stream) error {
			p.Activity.Step = step.Number
			m.begin()
			bytes = len(key)
			values(take)
			bytes += m.settle()
			result := results.slot()
			result.Value = m.total
			m.keys.restore(key, m.spelling, &result.Key)
			results.add(p.Activity.Position, bytes)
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
	rows.feed(step, func(port int) taker[T] {
		sink := p.Sink(step, port, false)
		if p.Work.Sample {
			return toSink(p, step, func(row *T) { sink(m.keys.bytesOf(key(row)), nil, nil) })
		}
		return newFold(p, step, m, key, add, sink).take
	})
	return m
}
