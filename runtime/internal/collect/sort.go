package collect

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A sorter is a stable sort of entries by key and then order. It sorts by the prefixes in the entries, and reads a record
// only to fetch its next bytes when prefixes tie. BenchmarkCollect measures it.
type sorter struct {
	arena     []byte
	spare     []sortEntry
	counts    []uint32 // for the digits of a radix sort
	unsorted  bool     // the entries stay as they came
	hasOrders bool     // some record has an order
	out       batches.Builder
}

// A prefixPosition says where in their records the prefixes of some entries were taken:
// so many bytes into the key, or into the order.
type prefixPosition struct {
	inOrder bool
	depth   int
}

// after returns where to load the next prefixes of entries that share this one, or false if their keys and orders are equal.
func (p prefixPosition) after(prefix uint64) (prefixPosition, bool) {
	if byte(prefix) == merge.Truncated {
		return prefixPosition{p.inOrder, p.depth + 7}, true
	}
	return prefixPosition{inOrder: true}, !p.inOrder
}

func (s *sorter) emitSorted(entries []sortEntry, p prefixPosition, sink batches.Sink) error {
	s.out.Sink = sink
	if !s.unsorted {
		s.byPrefix(entries)
	}
	// Ties are broken just before their records are copied, so each record is fetched from memory once.
	s.prefetchRecords(entries)
	for ordered, start := 0, 0; start < len(entries); start += prefetchCount {
		window := entries[start:min(start+prefetchCount, len(entries))]
		s.prefetchRecords(entries[start+len(window):])
		for !s.unsorted && ordered < start+len(window) {
			ordered += s.breakFirstTie(entries[ordered:], p)
		}
		for _, e := range window {
			end := int(e.at) + int(e.size)
			if e.size == 0xffff {
				end = wire.Cut(s.arena, int(e.at)).End
			}
			if err := s.out.Add(s.arena[e.at:end]); err != nil {
				return err
			}
		}
	}
	return s.out.Flush()
}

// prefetchCount is how many records are prefetched at a time. A processor drops the prefetches that it has no room for.
const prefetchCount = 8

// prefetchRecords prefetches the first few records.
func (s *sorter) prefetchRecords(entries []sortEntry) {
	var offsets [3 * prefetchCount]uint32
	n := 0
	for _, e := range entries[:min(len(entries), prefetchCount)] {
		offsets[n], offsets[n+1] = e.at, e.at+max(uint32(e.size), shortRecord)-1 // a short record is copied with what follows it
		n += 2
		if e.size > 64 {
			offsets[n] = e.at + 64
			n++
		}
	}
	prefetch(s.arena, offsets[:n])
}

// breakFirstTie finishes sorting the entries that share the first one's prefix, and returns their number.
func (s *sorter) breakFirstTie(entries []sortEntry, p prefixPosition) int {
	n := 1
	for n < len(entries) && entries[n].prefix == entries[0].prefix {
		n++
	}
	if n > 1 {
		s.breakTie(entries[:n], p)
	}
	return n
}

func (s *sorter) breakTie(tied []sortEntry, p prefixPosition) {
	for differ := false; !differ; {
		var more bool
		p, more = p.after(tied[0].prefix)
		if !more || p.inOrder && !s.hasOrders {
			return
		}
		differ = s.load(tied, p)
	}
	s.byPrefix(tied)
	for len(tied) > 1 {
		tied = tied[s.breakFirstTie(tied, p):]
	}
}

// load gives entries their prefixes at p, and reports whether those differ.
func (s *sorter) load(entries []sortEntry, p prefixPosition) bool {
	var differences uint64
	if len(entries) > prefetchCount {
		s.prefetchRecords(entries)
	}
	for i := range entries {
		if i%prefetchCount == 0 && i+prefetchCount < len(entries) {
			s.prefetchRecords(entries[i+prefetchCount:])
		}
		span := wire.CutShort(s.arena, int(entries[i].at))
		if !span.Valid() {
			span = wire.Cut(s.arena, int(entries[i].at))
		}
		from, to := span.Key+p.depth, span.Order
		if p.inOrder {
			from, to = span.Order+p.depth, span.Value
		}
		entries[i].prefix = merge.Prefix(s.arena, from, to-from)
		differences |= entries[i].prefix ^ entries[0].prefix
	}
	return differences != 0
}

func (s *sorter) byPrefix(entries []sortEntry) {
	const fewEnoughToInsert = 48
	if len(entries) > fewEnoughToInsert {
		if inOrder(entries) {
			return
		}
		if unsorted := s.radixSort(entries); unsorted > 0 {
			s.byLastBits(entries, unsorted)
		}
		return
	}
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

// inOrder reports whether the entries are sorted already, as they are if the input is stored by its
// key. Otherwise it returns almost at once.
func inOrder(entries []sortEntry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].prefix > entries[i].prefix {
			return false
		}
	}
	return true
}

// byLastBits finishes sorting entries that are in order except for so many low bits of their prefixes.
func (s *sorter) byLastBits(entries []sortEntry, bits uint) {
	for first, i := 0, 1; i <= len(entries); i++ {
		if i < len(entries) && (entries[i].prefix^entries[first].prefix)>>bits == 0 {
			continue
		}
		if i-first > 1 {
			s.byPrefix(entries[first:i])
		}
		first = i
	}
}
