package collect

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A sorter sorts entries by key and then order, and keeps equal ones as they came. It sorts by
// the prefix in the entries, and looks at a record only to fetch the next bytes for a tie.
// BenchmarkCollect measures it.
type sorter struct {
	arena     []byte
	spare     []entry
	counts    []uint32 // for the digits of a radix sort
	unsorted  bool     // the entries stay as they came
	hasOrders bool     // some record does
	out       batches.Builder
}

// A position says where in their records the prefixes of some entries were taken:
// so many bytes into the key, or into the order.
type position struct {
	inOrder bool
	depth   int
}

// after returns where to look among entries that share a prefix, or false if their records are equal.
func (p position) after(prefix uint64) (position, bool) {
	if byte(prefix) == merge.Truncated {
		return position{p.inOrder, p.depth + 7}, true
	}
	return position{inOrder: true}, !p.inOrder
}

func (s *sorter) emitSorted(entries []entry, p position, sink batches.Sink) error {
	s.out.Sink = sink
	if !s.unsorted {
		s.byPrefix(entries)
	}
	// Ties are broken just before their records are copied, so each record is fetched from memory once.
	s.prefetchRecords(entries)
	for ordered, start := 0, 0; start < len(entries); start += ahead {
		window := entries[start:min(start+ahead, len(entries))]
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

// ahead is how many records are prefetched at a time. A processor drops the prefetches that it has no room for.
const ahead = 8

// prefetchRecords prefetches the first few records.
func (s *sorter) prefetchRecords(entries []entry) {
	var offsets [3 * ahead]uint32
	n := 0
	for _, e := range entries[:min(len(entries), ahead)] {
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
func (s *sorter) breakFirstTie(entries []entry, p position) int {
	n := 1
	for n < len(entries) && entries[n].prefix == entries[0].prefix {
		n++
	}
	if n > 1 {
		s.breakTie(entries[:n], p)
	}
	return n
}

func (s *sorter) breakTie(tied []entry, p position) {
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
func (s *sorter) load(entries []entry, p position) bool {
	var differences uint64
	if len(entries) > ahead {
		s.prefetchRecords(entries)
	}
	for i := range entries {
		if i%ahead == 0 && i+ahead < len(entries) {
			s.prefetchRecords(entries[i+ahead:])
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

func (s *sorter) byPrefix(entries []entry) {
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

// inOrder costs next to nothing unless it is true, as it is of an input that is stored by its key.
func inOrder(entries []entry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].prefix > entries[i].prefix {
			return false
		}
	}
	return true
}

// byLastBits finishes entries that are sorted but for so many bits of their prefixes.
func (s *sorter) byLastBits(entries []entry, bits uint) {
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
