package builtin

import "github.com/mrt/mrt/runtime/internal/batches"

// A Reducer runs any builtin over sorted batches. Unless it is Final, it is a combiner.
type Reducer struct {
	Accumulator
	In int64 // how many records it has been given

	groups     batches.Groups
	open       bool // a group has begun, and has not been emitted
	total      int64
	aggregator aggregator // takes the place of total under Aggregate
}

// Write takes a batch.
func (r *Reducer) Write(batch []byte) error {
	g := &r.groups
	g.ByOrder = r.ByOrder
	g.Begin(batch)
	for g.Next() {
		r.In++
		if r.Op == Aggregate {
			if err := r.aggregate(g.First); err != nil {
				return err
			}
			continue
		}
		before, s := r.total, g.Span()
		if err := r.Add(&r.total, g.First, batch[g.At:s.End], s.Value-g.At); err != nil {
			return err
		}
		if g.First && r.open {
			key, order := g.Previous()
			if err := r.Emit(before, key, order); err != nil {
				return err
			}
		}
		r.open = true
	}
	return g.Err()
}

// endGroup emits the open group, if there is one.
func (r *Reducer) endGroup() error {
	if !r.open {
		return nil
	}
	r.open = false
	key, order := r.groups.Previous()
	if r.Op == Aggregate {
		return r.emitAggregate(key, order)
	}
	return r.Emit(r.total, key, order)
}

// Flush ends the last group.
func (r *Reducer) Flush() error {
	r.groups.Reset()
	if err := r.endGroup(); err != nil {
		return err
	}
	return r.Out.Flush()
}
