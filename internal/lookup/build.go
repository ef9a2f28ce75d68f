package lookup

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

// Batches passes some batches to a sink. Every call must pass the same ones.
type Batches = func(sink func(batch []byte) error) error

// A Builder makes tables. Its zero value will do.
//
// It does a counting sort twice: first into regions, which are ranges of buckets that fit in a core's cache, and then within each
// region. BenchmarkBuild measures it.
type Builder struct {
	// Threads is the number of goroutines that sort the regions. The table is the same for any number.
	Threads int
	// Partitions, if above 1, says that all keys lie in one of that many equal ranges of the hash. They are then still spread over all
	// buckets, but the table cannot be opened again from its bytes.
	Partitions int
	// Sorted makes a table that is sorted by key. Only a [Searcher] can look keys up in it.
	Sorted bool
}

const (
	regionBytes = 128 << 10
	mostRegions = 1024 // more would thrash the cache, since a thread writes to all of them at once
	// A region of more than this many times the usual size has a hot key, and is too large to be sorted from a copy.
	skewFactor = 4
)

// Build makes a table in memory, whose length must be the table's [Size], and also returns the part of memory that it used. The
// table holds the records of all shares, in their order. Each share is read by a goroutine of its own.
func (b Builder) Build(memory []byte, records int64, shares ...Batches) (t Table, file []byte, err error) {
	le.PutUint32(memory[copy(memory, heading):], uint32(max(records, 1)))
	if t, err = Open(memory); err != nil {
		return t, nil, err
	}
	t.partitions = uint64(max(b.Partitions, 1))
	le.PutUint32(t.starts, 0)
	if b.Sorted {
		t, err = buildSorted(t, shares)
		return t, memory[:headerSize+len(t.starts)+len(t.records)], err
	}
	usualBytes := max(regionBytes, len(memory)/mostRegions)
	r := regions{Table: t, shift: bits.Len64(t.buckets() / uint64(len(memory)/usualBytes+1) / 2)}
	if err := r.fill(shares); err != nil {
		return t, nil, err
	}
	skewed, err := r.sortSmallRegions(max(b.Threads, 1), skewFactor*usualBytes)
	if err == nil && slices.Contains(skewed, true) {
		err = r.sortSkewedRegions(skewed, shares)
	}
	t.records = t.records[:r.offsets[len(r.offsets)-1]]
	return t, memory[:headerSize+len(t.starts)+len(t.records)], err
}

// regions is a table that is being built.
type regions struct {
	Table
	shift   int      // a bucket's number, shifted right by this, is its region's number
	offsets []uint32 // where each region starts in the records, and where the last ends
}

func inParallel(threads int, work func(thread int) error) error {
	var running sync.WaitGroup
	errs := make([]error, threads)
	for i := range threads {
		running.Go(func() { errs[i] = work(i) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

// fill copies each record to its region. Within a region, the records of an earlier share come first.
func (r *regions) fill(shares []Batches) error {
	count := int((r.buckets()-1)>>r.shift) + 1
	placers := make([]*placer, len(shares))
	if err := inParallel(len(shares), func(i int) error {
		placers[i] = &placer{Table: r.Table, shift: r.shift, cursors: make([]byte, 4*count)}
		return shares[i](placers[i].measure)
	}); err != nil {
		return err
	}
	r.offsets = make([]uint32, count+1)
	for region := range count {
		at := r.offsets[region]
		for _, p := range placers {
			at = startAt(p.cursors[4*region:][:4], at)
		}
		r.offsets[region+1] = at
	}
	return inParallel(len(shares), func(i int) error { return shares[i](placers[i].place) })
}

// ends returns the entries of the table's starts that will hold the end of each bucket of a region.
func (r *regions) ends(region int) []byte {
	return r.starts[4+4*region<<r.shift : min(4+4*(region+1)<<r.shift, len(r.starts))]
}

// sortSmallRegions sorts each region of up to mostBytes from a copy of it, and reports the other regions as skewed.
func (r *regions) sortSmallRegions(threads, mostBytes int) (skewed []bool, _ error) {
	skewed = make([]bool, len(r.offsets)-1)
	var taken atomic.Int64
	return skewed, inParallel(threads, func(int) error {
		p := placer{Table: r.Table, cursors: r.starts[4:]}
		var copied []byte
		for region := int(taken.Add(1) - 1); region < len(skewed); region = int(taken.Add(1) - 1) {
			clear(r.ends(region))
			records := r.records[r.offsets[region]:r.offsets[region+1]]
			if skewed[region] = len(records) > mostBytes; skewed[region] {
				continue
			}
			copied = append(copied[:0], records...)
			if err := p.measure(copied); err != nil {
				return err
			}
			startAt(r.ends(region), r.offsets[region])
			p.copyListed(copied)
		}
		return nil
	})
}

// sortSkewedRegions sorts the wanted regions without a copy, by reading all the records again.
func (r *regions) sortSkewedRegions(wanted []bool, shares []Batches) error {
	p := placer{Table: r.Table, cursors: r.starts[4:], skips: func(record placement) bool { return !wanted[record.bin>>r.shift] }}
	readAll := func(sink func(batch []byte) error) (err error) {
		for i := 0; i < len(shares) && err == nil; i++ {
			err = shares[i](sink)
		}
		return err
	}
	if err := readAll(p.measure); err != nil {
		return err
	}
	for region, isWanted := range wanted {
		if isWanted {
			startAt(r.ends(region), r.offsets[region])
		}
	}
	return readAll(p.place)
}

// A placer sorts records into bins, which are buckets or regions.
type placer struct {
	Table
	shift int // a bucket's number, shifted right by this, is its bin's number
	// Each bin's cursor starts as its size, then becomes its start, and moves on to its end as the bin fills.
	cursors []byte
	skips   func(placement) bool // if set, it says which records to leave out
	listed  []placement          // the records of the latest batch
}

// A placement holds a record's offsets in its batch, its size in the table, and its bin.
type placement struct{ start, end, size, bin uint32 }

// startAt turns the sizes of neighbouring bins into their starts, and returns the end of the last.
func startAt(cursors []byte, at uint32) uint32 {
	for ; len(cursors) > 0; cursors = cursors[4:] {
		size := le.Uint32(cursors)
		le.PutUint32(cursors, at)
		at += size
	}
	return at
}

func (p *placer) list(batch []byte) error {
	listed, n := p.listed[:cap(p.listed)], 0
	for at := 0; at < len(batch); n++ {
		span := wire.CutShort(batch, at)
		size := span.Order - at + span.End - span.Value
		if !span.Valid() {
			if span = wire.Cut(batch, at); !span.Valid() {
				return wire.ErrMalformed
			}
			size = wire.Size(span.Order-span.Key, 0, span.End-span.Value)
		}
		if n == len(listed) {
			listed = append(listed, make([]placement, n+1)...)
		}
		r := &listed[n] // filled in place, since copying fields that were just written would stall the processor
		r.start, r.end, r.size, r.bin = uint32(at), uint32(span.End), uint32(size), p.bucketOf(Hash(batch[span.Key:span.Order]))>>(p.shift&31)
		at = span.End
	}
	p.listed = listed[:n]
	if p.skips != nil {
		p.listed = slices.DeleteFunc(p.listed, p.skips)
	}
	return nil
}

func (p *placer) measure(batch []byte) error {
	if err := p.list(batch); err != nil {
		return err
	}
	for _, r := range p.listed {
		cursor := p.cursors[4*int(r.bin):]
		le.PutUint32(cursor, le.Uint32(cursor)+r.size)
	}
	return nil
}

func (p *placer) place(batch []byte) error {
	if err := p.list(batch); err != nil {
		return err
	}
	p.copyListed(batch)
	return nil
}

// copyListed copies the listed records to their bins, without their orders.
func (p *placer) copyListed(batch []byte) {
	cursors, records := p.cursors, p.records
	for _, r := range p.listed {
		cursor := cursors[4*int(r.bin):]
		at := le.Uint32(cursor)
		le.PutUint32(cursor, at+r.size)
		to, from := records[at:at+r.size], batch[r.start:r.end]
		switch {
		case len(to) == len(from):
			move(to, from)
		case from[0]|from[1]|from[2] < 0x80:
			head := 3 + int(from[0])
			move(to[:head], from)
			move(to[head:], from[head+int(from[1]):])
			to[1] = 0
		default:
			key, _, value := cut(from, 0).Fields(from)
			wire.Append(to[:0], key, nil, value)
		}
	}
}

// move fills to with the first bytes of from, which must be at least as long.
func move(to, from []byte) {
	if wire.IsMovable(len(to)) {
		wire.Move(unsafe.Pointer(&to[0]), unsafe.Pointer(&from[0]), len(to))
	} else {
		copy(to, from)
	}
}
