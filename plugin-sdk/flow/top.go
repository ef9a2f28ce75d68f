package flow

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Top gives the k rows with the greatest keys, greatest first, in one part. Among rows with equal keys, those that come
// first in the input win. The key may be any key of [Sort], and k must be at least 1. For the least keys, use [Desc].
// For the top rows of each key, use agg.Top.
func Top[T, K any](rows *Rows[T], k int, key func(row *T) K) *Rows[T] {
	p := rows.pipeline
	out := newRows[T](p, "top", wire.Shuffle)
	step := out.step
	if k < 1 {
		p.Fail(step, fmt.Errorf("k is %d: give 1 or more", k))
	}
	keys, values := newOrderCodec[Descending[K]](p, step), newValueCodec[T](p, step)
	step.Spread, step.Types = wire.ToOne, fmt.Sprintf("top %d, key %s, rows %s", k, keys.description, values.description)
	rows.feed(step, func(port int) consumer[T] {
		best := &topCandidates{pipeline: p, sink: p.Sink(step, port, false), k: k}
		p.AddHolder(best.flush)
		return toSink(p, step, func(row *T) {
			if encoded := keys.bytesOf(Desc(key(row))); best.admits(encoded) {
				best.add(encoded, values.bytes(row))
			}
		})
	})
	step.Enter = func(int) stages.SegmentInput {
		left, top := k, newBuffer(p, out.connect())
		take := func(value []byte) bool {
			left--
			if left >= 0 {
				values.read(value, top.slot())
				top.add(p.Activity.Position, len(value))
			}
			return left > 0
		}
		return stages.SegmentInput{Flush: top.flush, Reduce: func(_ []byte, group call.ValueStream) error {
			p.Activity.Step = step.Number
			group(take)
			return nil
		}}
	}
	return out
}

// topCandidates holds the records of one task that may be among the k with the least encoded keys.
type topCandidates struct {
	pipeline *stages.Pipeline
	sink     stages.Emit
	k        int

	records   []topRecord
	bytes     int
	threshold []byte // the k-th least key so far, or nil until k are known
}

type topRecord struct{ key, value []byte }

func (r topRecord) size() int {
	const overhead = 64
	return overhead + len(r.key) + len(r.value)
}

func (l *topCandidates) admits(key []byte) bool {
	return l.threshold == nil || bytes.Compare(key, l.threshold) < 0
}

func (l *topCandidates) add(key, value []byte) {
	both := append(append(make([]byte, 0, len(key)+len(value)+1), key...), value...)
	r := topRecord{both[:len(key)], both[len(key):]}
	l.records, l.bytes = append(l.records, r), l.bytes+r.size()
	if len(l.records)/2 > max(l.k, 64) {
		l.trim()
	}
	if l.bytes > l.pipeline.Budget() {
		l.flush()
	}
}

func (l *topCandidates) trim() {
	slices.SortStableFunc(l.records, func(a, b topRecord) int { return bytes.Compare(a.key, b.key) })
	if len(l.records) < l.k {
		return
	}
	for _, r := range l.records[l.k:] {
		l.bytes -= r.size()
	}
	l.records = slices.Delete(l.records, l.k, len(l.records))
	l.threshold = l.records[l.k-1].key
}

func (l *topCandidates) flush() {
	l.trim()
	for _, r := range l.records {
		l.sink(r.key, nil, r.value)
	}
	l.records, l.bytes = nil, 0
}
