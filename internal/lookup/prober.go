package lookup

import (
	"math/bits"
	"runtime"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

// A Prober looks up many keys at once, in passes, so that their cache misses overlap. It is for one goroutine. BenchmarkProbe measures it.
type Prober struct {
	Table
	// Room is the most memory that the prober may use for a Bloom filter, which lets most misses avoid reading the table.
	Room int

	// Filter is made once there have been enough misses to repay its cost. It may be given to another Prober of the same table.
	Filter Filter
	// Marks, if set, get all records of each key that is found.
	Marks *Marks

	misses       uint64
	hashes       []uint64
	hits, spread []Hit
	firsts       []int32 // where each stretch of equal keys starts
	distinct     []string
	backoff      int // how many calls to wait before looking for such stretches again
}

// A Filter is a Bloom filter, whose length is a power of two. One that is empty but not nil means that there was no room for a filter.
type Filter []uint64

// A Hit is a key that the table has.
type Hit struct {
	Index   int32 // its index among the keys that were asked for
	at, end uint32
}

// FindAll returns the keys that the table has, in their order. The result is valid until the next call.
func (p *Prober) FindAll(keys []string) []Hit {
	const backoffCalls = 64
	p.backoff--
	if p.backoff > 0 || len(keys) < 2 {
		return p.findEach(keys)
	}
	firsts := p.findStretches(keys)
	if 4*len(firsts) > 3*len(keys) {
		p.backoff = backoffCalls
	}
	p.distinct = slices.Grow(p.distinct[:0], len(keys))[:len(firsts)-1]
	for i := range p.distinct {
		p.distinct[i] = keys[firsts[i]]
	}
	p.spread = p.spread[:0]
	for _, h := range p.findEach(p.distinct) {
		for i := firsts[h.Index]; i < firsts[h.Index+1]; i++ {
			p.spread = append(p.spread, Hit{i, h.at, h.end})
		}
	}
	return p.spread
}

// findStretches returns the index at which each stretch of equal keys starts, and then the number of keys. Rows are often stored in
// the order of their join key, and one lookup then serves a whole stretch.
func (p *Prober) findStretches(keys []string) []int32 {
	firsts, n := slices.Grow(p.firsts[:0], len(keys)+1)[:len(keys)+1], 1
	firsts[0] = 0
	for i := 1; i < len(keys); i++ {
		firsts[n] = int32(i)
		if key, before := keys[i], keys[i-1]; len(key) == 8 && len(before) == 8 {
			differences := le.Uint64(view(key)) ^ le.Uint64(view(before))
			n += int((differences | -differences) >> 63)
		} else if key != before {
			n++
		}
	}
	firsts[n], p.firsts = int32(len(keys)), firsts
	return firsts[:n+1]
}

func (p *Prober) findEach(keys []string) []Hit {
	p.hashes, p.hits = slices.Grow(p.hashes[:0], len(keys))[:len(keys)], slices.Grow(p.hits[:0], len(keys))[:len(keys)]
	for i, key := range keys {
		p.hashes[i] = Hash(view(key))
	}
	hits := p.locate(p.applyFilter(p.hits))
	p.prefetch(hits)
	hits = p.confirm(hits, keys)
	p.misses += uint64(len(keys) - len(hits))
	if p.Filter == nil && p.misses > p.buckets()/2 {
		p.makeFilter()
	}
	return hits
}

// Matches returns the values of a key that was found.
func (p *Prober) Matches(key string, h Hit) Matches {
	return Matches{key: view(key), records: p.records[:h.end], at: int(h.at)}
}

func view(key string) []byte { return unsafe.Slice(unsafe.StringData(key), len(key)) }

// filterBits returns the bits that a hash sets in its word of the filter. They come from the middle of the hash, since the high bits
// choose the bucket and the low bits the word.
func filterBits(hash uint64) uint64 { return 1<<(hash>>26&63) | 1<<(hash>>32&63) | 1<<(hash>>38&63) }

// applyFilter lists the keys that pass the filter. Like locate, it has no branch that depends on a key.
func (p *Prober) applyFilter(hits []Hit) []Hit {
	if len(p.Filter) == 0 {
		for i := range hits {
			hits[i].Index = int32(i)
		}
		return hits
	}
	n, filter := 0, p.Filter
	for i, hash := range p.hashes {
		hits[n].Index = int32(i)
		if filterBits(hash)&^filter[hash&uint64(len(filter)-1)] == 0 {
			n++
		}
	}
	return hits[:n]
}

// locate keeps the keys whose bucket is not empty.
func (p *Prober) locate(hits []Hit) []Hit {
	for i := range hits {
		h := &hits[i]
		bounds := le.Uint64(p.starts[4*int(p.bucketOf(p.hashes[h.Index])):])
		h.at, h.end = uint32(bounds), uint32(bounds>>32)
	}
	n := 0
	for _, h := range hits {
		hits[n] = h
		if h.at != h.end {
			n++
		}
	}
	return hits[:n]
}

func (p *Prober) prefetch(hits []Hit) {
	var sum byte
	for _, h := range hits {
		sum += p.records[h.at] + p.records[min(h.at+64, h.end-1)] + p.records[h.end-1]
	}
	runtime.KeepAlive(sum)
}

// confirm moves each hit to the first record of its key, and drops it if there is none.
func (p *Prober) confirm(hits []Hit, keys []string) []Hit {
	n, cellBits := 0, p.cellBits()
	for _, h := range hits {
		key, records := keys[h.Index], p.records[:h.end]
		for at := int(h.at); at < len(records); {
			span := wire.CutShort(records, at)
			if !span.Valid() {
				span = cut(records, at)
			}
			held := records[span.Key:span.Order]
			if len(key) == 8 && len(held) == 8 && le.Uint64(held) == le.Uint64(view(key)) || len(key) != 8 && string(held) == key {
				hits[n] = Hit{h.Index, uint32(at), h.end}
				n++
				if p.Marks != nil && !p.Marks.hasCell(cellBits, at, span.End-at) {
					p.Marks.addKey(&p.Table, cellBits, at, Matches{view(key), records, span.End})
				}
				break
			}
			at = span.End
		}
	}
	return hits[:n]
}

func (p *Prober) makeFilter() {
	const keysPerWord = 6
	words := 1 << bits.Len64(p.buckets()/keysPerWord)
	p.Filter = []uint64{}
	if 8*words > p.Room {
		return
	}
	p.Filter = make([]uint64, words)
	for at := 0; at < len(p.records); {
		span := cut(p.records, at)
		hash := Hash(p.records[span.Key:span.Order])
		p.Filter[hash&uint64(words-1)] |= filterBits(hash)
		at = span.End
	}
}
