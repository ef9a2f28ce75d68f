package lookup

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

// buildSorted makes a table whose records stay in their first order, and whose starts are those of single records, sorted by key.
func buildSorted(t Table, shares []Batches) (Table, error) {
	starts := unsafe.Slice((*uint32)(unsafe.Pointer(&t.starts[0])), t.buckets())[:0]
	t.records = t.records[:0]
	add := func(key, _, value []byte) error {
		starts = append(starts, uint32(len(t.records)))
		t.records = wire.Append(t.records, key, nil, value)
		return nil
	}
	for _, share := range shares {
		if err := share(func(batch []byte) error { return wire.Each(batch, add) }); err != nil {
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

// Last returns the record of a sorted table whose key is the greatest that is not above one given. Of several, it is the last.
func (t *Table) Last(most []byte) (key, value []byte, found bool) {
	if len(t.records) == 0 {
		return nil, nil, false
	}
	above := sort.Search(int(t.buckets()), func(i int) bool { return bytes.Compare(t.keyAt(le.Uint32(t.starts[4*i:])), most) > 0 })
	if above == 0 {
		return nil, nil, false
	}
	key, _, value = cut(t.records, int(le.Uint32(t.starts[4*(above-1):]))).Fields(t.records)
	return key, value, true
}
