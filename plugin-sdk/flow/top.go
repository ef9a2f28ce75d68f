package flow

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Top keeps the k rows with the greatest keys, the greatest first, in one part. Of rows with equal
// keys, the first in the input win. For the least keys, use [Desc].
func Top[T, K any](rows *Rows[T], k int, key func(row *T) K) *Rows[T] {
	p := rows.pipeline
	out := newRows[T](p, "top", wire.Shuffle)
	step := out.step
	if k < 1 {
		p.Fail(step, fmt.Errorf("k is %d: give 1 or more", k))
	}
	keys, values, row := newKeyCodec[Descending[K]](p, step), newValueCodec[T](p, step), new(T)
	step.Spread, step.Types = wire.ToOne, fmt.Sprintf("top %d, key %s, rows %s", k, keys.description, values.description)
	rows.feed(step, func(port int) taker[T] {
		best := &leaders{pipeline: p, sink: p.Sink(step, port, false), k: k, skipping: p.Task.Start().Skip}
		p.Hold(best)
		return func(row *T) error {
			*p.Running = step.Number
			if encoded := keys.bytesOf(Desc(key(row))); best.admits(encoded) {
				best.add(encoded, values.bytes(row))
			}
			return nil
		}
	})
	step.Enter = func(int) stages.Entry {
		left, next := k, out.connect()
		return stages.Entry{Reduce: func(_ []byte, group iter.Seq[[]byte]) error {
			for value := range group {
				if left == 0 {
					break
				}
				*p.Running, left = step.Number, left-1
				values.read(value, row)
				if err := next(row); err != nil {
					return err
				}
			}
			return nil
		}}
	}
	return out
}

// leaders holds the records of one task that may be among the k with the least keys.
type leaders struct {
	pipeline *stages.Pipeline
	sink     stages.Emit
	k        int
	skipping bool

	held, pending recordList
	bar           []byte // the key to beat, or nil until k are known
}

type recordList struct {
	records []record
	bytes   int
}

type record struct{ key, value []byte }

func (l *leaders) admits(key []byte) bool { return l.bar == nil || bytes.Compare(key, l.bar) < 0 }

func (b *recordList) add(r record) {
	const overhead = 64
	b.records, b.bytes = append(b.records, r), b.bytes+overhead+len(r.key)+len(r.value)
}

func (l *leaders) add(key, value []byte) {
	both := append(append(make([]byte, 0, len(key)+len(value)+1), key...), value...)
	l.pending.add(record{both[:len(key)], both[len(key):]})
	if !l.skipping {
		l.Accept()
	} else if l.pending.bytes > l.pipeline.Budget() {
		l.pipeline.Task.Keep(l.Flush) // the earlier rows go first
		l.emit(&l.pending)
	}
}

// Discard implements stages.Holder.
func (l *leaders) Discard() { l.pending = recordList{records: l.pending.records[:0]} }

// Accept implements stages.Holder.
func (l *leaders) Accept() {
	for _, r := range l.pending.records {
		l.held.add(r)
	}
	l.Discard()
	if len(l.held.records)/2 > max(l.k, 64) {
		l.trim()
	}
	if l.held.bytes > l.pipeline.Budget() {
		l.Flush()
	}
}

func (l *leaders) trim() {
	all := l.held.records
	slices.SortStableFunc(all, func(a, b record) int { return bytes.Compare(a.key, b.key) })
	l.held = recordList{}
	for _, r := range all[:min(len(all), l.k)] {
		l.held.add(r)
	}
	if len(all) >= l.k {
		l.bar = all[l.k-1].key
	}
}

// Flush implements stages.Holder.
func (l *leaders) Flush() {
	l.trim()
	l.emit(&l.held)
}

func (l *leaders) emit(b *recordList) {
	for _, r := range b.records {
		l.sink(r.key, nil, r.value)
	}
	*b = recordList{}
}
