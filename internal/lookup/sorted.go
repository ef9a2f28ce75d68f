package lookup

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

// buildSorted makes a table whose records stay in the order in which they came. Its starts point to single records, and are sorted by key.
func buildSorted(t Table, shares []Batches) (Table, error) {
	starts := unsafe.Slice((*uint32)(unsafe.Pointer(&t.starts[0])), t.buckets())[:0]
	t.records = t.records[:0]
	add := func(batch []byte) error {
		return wire.Each(batch, func(key, _, value []byte) error {
			starts = append(starts, uint32(len(t.records)))
			t.records = wire.Append(t.records, key, nil, value)
			return nil
		})
	}
	for _, share := range shares {
		if err := share(add); err != nil {
			return t, err
		}
	}
	slices.SortFunc(starts, func(a, b uint32) int { return cmp.Or(bytes.Compare(t.keyAt(a), t.keyAt(b)), cmp.Compare(a, b)) })
	return t, nil
}

func (t *Table) keyAt(start uint32) []byte {
	span := wire.CutShort(t.records, int(start))
	if !span.Valid() {
		span = cut(t.records, int(start))
	}
	return t.records[span.Key:span.Order]
}

// A Searcher looks up many keys at once in a sorted table. It advances all their binary searches together, so that their cache misses overlap.
type Searcher struct {
	Table
	lows, starts []uint32
}

// SearchAll finds for each key the last record whose own key is not greater.
func (s *Searcher) SearchAll(keys [][]byte) {
	s.lows, s.starts = slices.Grow(s.lows[:0], len(keys))[:len(keys)], slices.Grow(s.starts[:0], len(keys))[:len(keys)]
	clear(s.lows)
	// A key's low is the number of records that are known not to be greater than the key. The true number lies among the next choices values.
	for choices := uint32(s.buckets()) + 1; choices > 1 && len(s.records) > 0; choices -= choices / 2 {
		half := choices / 2
		for i, low := range s.lows {
			s.starts[i] = s.startOf(low + half - 1)
		}
		var sum byte
		for _, start := range s.starts {
			sum += s.records[start] + s.records[min(int(start)+touchedBytes, len(s.records)-1)]
		}
		runtime.KeepAlive(sum)
		for i, start := range s.starts {
			s.lows[i] += half &^ uint32(bytes.Compare(keys[i], s.keyAt(start))>>1)
		}
	}
}

// touchedBytes is how far into a record the search reads ahead. It reaches the end of a typical key, which may lie in the next cache line.
const touchedBytes = 24

func (t *Table) startOf(record uint32) uint32 { return le.Uint32(t.starts[4*record:]) }

// Found returns the record that SearchAll found for the key with an index.
func (s *Searcher) Found(index int) (key, value []byte, found bool) {
	if s.lows[index] == 0 {
		return nil, nil, false
	}
	key, _, value = cut(s.records, int(s.startOf(s.lows[index]-1))).Fields(s.records)
	return key, value, true
}

// Mark adds the record that was found for a key to some marks.
func (s *Searcher) Mark(index int, marks *Marks) {
	at := int(s.startOf(s.lows[index] - 1))
	marks.add(&s.Table, s.cellBits(), at, cut(s.records, at).End-at)
}
