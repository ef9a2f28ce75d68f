package lookup

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mrt/mrt/internal/wire"
)

// Batches passes the same batches to a sink at each call. Several goroutines may call it at once.
type Batches = func(sink func(batch []byte) error) error

// A Builder makes tables. Its zero value will do.
type Builder struct {
	// Threads each go through the batches twice, and place the records of their own range of buckets. The table is the same for any number.
	Threads int
	// Partitions says that the keys are those of one in so many equal ranges of the hash. They then still fill
	// all buckets, but the table cannot be opened from its bytes.
	Partitions int
}

// Build makes a table in memory of its [Size], and returns it with the bytes that it took.
func (b Builder) Build(memory []byte, records int64, batches Batches) (t Table, file []byte, err error) {
	le.PutUint32(memory[copy(memory, heading):], uint32(max(records, 1)))
	if t, err = Open(memory); err != nil {
		return t, nil, err
	}
	threads := max(b.Threads, 1)
	t.partitions = uint64(max(b.Partitions, 1))
	clear(t.starts)
	// Each bucket's end starts as its size, then becomes its start, and moves on as the bucket fills.
	pass := func(fill bool) error {
		var running sync.WaitGroup
		errs := make([]error, threads)
		for i := range threads {
			p := placer{Table: t, fill: fill, first: uint32(uint64(i) * t.buckets() / uint64(threads)), end: uint32(uint64(i+1) * t.buckets() / uint64(threads))}
			running.Go(func() { errs[i] = batches(p.place) })
		}
		running.Wait()
		return cmp.Or(errs...)
	}
	if err := pass(false); err != nil {
		return t, nil, err
	}
	var total uint32
	for end := t.starts[4:]; len(end) > 0; end = end[4:] {
		size := le.Uint32(end)
		le.PutUint32(end, total)
		total += size
	}
	err = pass(true)
	t.records = t.records[:total]
	return t, memory[:headerSize+len(t.starts)+int(total)], err
}

// A placer counts or copies the records of a range of buckets.
type placer struct {
	Table
	first, end uint32
	fill       bool
	own        []placement
}

// A placement is where a record goes.
type placement struct {
	wire.Span
	bucket, at uint32
}

// place takes three short loops, in which the cache misses overlap.
func (p *placer) place(batch []byte) error {
	own := p.own[:0]
	for at := 0; at < len(batch); {
		span := wire.CutShort(batch, at)
		if !span.Valid() {
			if span = wire.Cut(batch, at); !span.Valid() {
				return wire.ErrMalformed
			}
		}
		if bucket := p.bucketOf(Hash(batch[span.Key:span.Order])); bucket-p.first < p.end-p.first {
			own = slices.Grow(own, 1)[:len(own)+1]
			r := &own[len(own)-1] // filled in place, since a copy of fields that were just written would wait for them
			r.Span, r.bucket = span, bucket
		}
		at = span.End
	}
	for i := range own {
		r := &own[i]
		end := p.starts[4*int(r.bucket)+4:]
		r.at = le.Uint32(end)
		le.PutUint32(end, r.at+uint32(wire.Size(r.Order-r.Key, 0, r.End-r.Value)))
	}
	for i := 0; p.fill && i < len(own); i++ {
		r := &own[i]
		to := wire.AppendHeader(p.records[:r.at], r.Order-r.Key, 0, r.End-r.Value)
		to = append(to, batch[r.Key:r.Order]...)
		copy(p.records[len(to):], batch[r.Value:r.End])
	}
	p.own = own
	return nil
}
