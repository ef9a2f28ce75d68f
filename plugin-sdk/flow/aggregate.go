package flow

import (
	"fmt"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Keyed is a key and its aggregate, as [Aggregate] gives them.
//
// It is written as the key's fields, then the aggregate's. A key that is not a struct is named "key", and such an
// aggregate "value". To choose other names or to round a number, [Map] it to a struct of your own. An unexported field
// in the key or the aggregate is refused, unless it is tagged `mrt:"-"` or belongs to an aggregate that has the method
// Value.
type Keyed[K, S any] struct {
	Key   K `mrt:",inline"`
	Value S `mrt:",inline"`
}

// Aggregate gives one row for each key. It calls add with each row and with the aggregate of that row's key, which
// starts as the zero value of S:
//
//	shops := flow.Aggregate(sales,
//		func(s *sale) string { return s.Shop },
//		func(cents *agg.Sum[int64], s *sale) { cents.Add(s.Cents) })
//
// S is a type of package agg, a type of your own that has Merge as package agg describes, or a struct of such fields.
// The package comment says what a key may be. Each part of the output is sorted by key, and each key is in one part.
// For one aggregate of all rows, use [Total].
//
// Rows are added where they are read, and only the partial aggregates are shuffled. When those of a task outgrow a
// third of runtime.task_memory, they go on to the shuffle and the task starts afresh, so there may be any number of
// keys. While nearly every row has a new key, each goes on at once.
//
// Since add sees only a partial aggregate, it must not decide anything by what that holds. Reading an aggregate of
// package agg there fails the job. The aggregate may keep the row, or a pointer to one of its fields.
func Aggregate[T, K, S any](rows *Rows[T], key func(row *T) K, add func(s *S, row *T)) *Rows[Keyed[K, S]] {
	p := rows.pipeline
	out := newRows[Keyed[K, S]](p, "aggregate", wire.Shuffle)
	step := out.step
	step.Spread = wire.ByKey
	m := foldInto(rows, step, key, add)
	// The host calls no combiner for an aggregate with exact parts, since merging would hardly shrink those.
	step.Combine = func() stages.Reduce {
		sink := p.Task.EmitOrdered
		take := func(value []byte) bool {
			m.addState(value)
			return true
		}
		return func(key []byte, values call.ValueStream) error {
			p.Activity.Step = step.Number
			m.begin()
			values(take)
			m.emit(sink, key, m.spelling, &m.total)
			return nil
		}
	}
	step.Enter = func(int) stages.SegmentInput {
		results := newBuffer(p, out.connect())
		m.prepare()
		var bytes int
		take := func(value []byte) bool {
			m.add(value)
			bytes += len(value)
			return true
		}
		return stages.SegmentInput{Flush: results.flush, Reduce: func(key []byte, values call.ValueStream) error {
			p.Activity.Step = step.Number
			m.begin()
			bytes = len(key)
			values(take)
			bytes += m.finalize()
			result := results.slot()
			result.Value = m.total
			m.keys.restore(key, m.spelling, &result.Key)
			results.add(p.Activity.Position, bytes)
			return nil
		}}
	}
	return out
}

// foldInto sets up the half of an aggregating step that runs before the shuffle.
func foldInto[T, K, S any](rows *Rows[T], step *stages.Step, key func(row *T) K, add func(s *S, row *T)) *merger[K, S] {
	p := rows.pipeline
	m := newMerger[K, S](p, step)
	step.Folds, step.KeepsValues, step.Types = true, m.parts != nil, fmt.Sprintf("key %s, aggregate %s", m.keys.describeDecoded(), m.states.description)
	rows.feed(step, func(port int) consumer[T] {
		sink := p.Sink(step, port, false)
		if p.Work.Sample {
			return toSink(p, step, func(row *T) { sink(m.keys.bytesOf(key(row)), nil, nil) })
		}
		return newFold(p, step, m, key, add, sink).take
	})
	return m
}
