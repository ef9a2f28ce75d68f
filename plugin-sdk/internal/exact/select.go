package exact

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// A rankQuery asks for the key that has a rank among all the keys, counted from 0.
type rankQuery struct {
	rank int64
	key  uint64
}

// A rankBucket is a range of keys in which some of the wanted ranks lie.
type rankBucket struct {
	low, high    uint64
	below, count int64
	wanted       []rankQuery

	// A bucket's keys are either gathered in memory, or counted in cells of equal width. Cells with wanted ranks become
	// buckets in turn.
	gathered    []uint64
	shift       uint
	cells       []int64
	inner       []*rankBucket
	least, most uint64 // of the keys that were counted in the cells
}

// A keyRange is the least, the greatest and the count of some keys. Knowing the range saves a pass over them.
type keyRange struct {
	low, high uint64
	count     int64
}

func (s *keyRange) add(keys []uint64) {
	low, high := s.low, s.high
	if s.count == 0 {
		low = math.MaxUint64
	}
	for _, key := range keys {
		low, high = min(low, key), max(high, key)
	}
	*s = keyRange{low, high, s.count + int64(len(keys))}
}

// findRanks fills in the keys of some ranks, which ascend. It reads the keys a few times, and holds at most room bytes of them.
// Each pass counts them in narrower ranges around those ranks, so nothing is sorted.
func findRanks(keys iter.Seq[[]uint64], all keyRange, wanted []rankQuery, room int) {
	const fewKeys, allCells = 1 << 17, 1 << 16
	count := all.count
	root := &rankBucket{low: all.low, high: all.high, count: count, wanted: wanted}
	open, left := []*rankBucket{root}, count
	for left > max(min(int64(room/8), count/8), fewKeys) {
		for _, b := range open {
			b.cut(max(int(min(allCells, left/64))/len(open), 8))
		}
		for some := range keys {
			root.tally(some)
		}
		var narrower []*rankBucket
		for _, b := range open {
			narrower = b.narrow(narrower)
		}
		open, left = narrower, 0
		for _, b := range open {
			left += b.count
		}
	}
	if len(open) == 0 {
		return
	}
	for _, b := range open {
		b.gathered = make([]uint64, 0, b.count)
	}
	for some := range keys {
		for _, key := range some {
			if b := root.find(key); b != nil && b.gathered != nil {
				b.gathered = append(b.gathered, key)
			}
		}
	}
	for _, b := range open {
		selectAll(b.gathered, b.below, b.wanted)
	}
}

func (b *rankBucket) cut(cells int) {
	b.shift = uint(max(bits.Len64(b.high-b.low)-bits.Len(uint(cells))+1, 0))
	b.cells, b.least, b.most = make([]int64, (b.high-b.low)>>b.shift+1), math.MaxUint64, 0
}

// find returns the narrowest bucket of a key, or nil if it is in none.
func (b *rankBucket) find(key uint64) *rankBucket {
	for b != nil && b.inner != nil {
		b = b.inner[(key-b.low)>>(b.shift&63)]
	}
	return b
}

func (b *rankBucket) tally(keys []uint64) {
	for _, key := range keys {
		if own := b.find(key); own != nil && own.cells != nil {
			own.cells[(key-own.low)>>(own.shift&63)]++
			if key < own.least {
				own.least = key
			}
			if key > own.most {
				own.most = key
			}
		}
	}
}

// narrow appends to list a bucket for each cell that has wanted ranks, unless all keys in that cell are equal.
func (b *rankBucket) narrow(list []*rankBucket) []*rankBucket {
	b.inner = make([]*rankBucket, len(b.cells))
	below, wanted := b.below, b.wanted
	for i, count := range b.cells {
		n := 0
		for n < len(wanted) && wanted[n].rank < below+count {
			n++
		}
		low := b.low + uint64(i)<<b.shift
		low, high := max(low, b.least), min(low+(1<<b.shift-1), b.most)
		if n > 0 && low < high {
			b.inner[i] = &rankBucket{low: low, high: high, below: below, count: count, wanted: wanted[:n]}
			list = append(list, b.inner[i])
		}
		for k := range wanted[:n] {
			wanted[k].key = low
		}
		below, wanted = below+count, wanted[n:]
	}
	b.cells = nil
	return list
}

// selectAll answers some queries, whose ranks ascend, by quickselect. The argument below is how many keys that are not
// given are less than these. It reorders the keys.
func selectAll(keys []uint64, below int64, wanted []rankQuery) {
	const sortable = 16
	// Pivots that keep missing the middle would take quadratic time.
	for patience := 2 * bits.Len(uint(len(keys))); len(wanted) > 0; patience-- {
		if len(keys) <= sortable || patience == 0 {
			slices.Sort(keys)
			for i := range wanted {
				wanted[i].key = keys[wanted[i].rank-below]
			}
			return
		}
		a, b, c := keys[0], keys[len(keys)/2], keys[len(keys)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		less := partition(keys, pivot)
		if less == 0 { // the pivot is the least key, so its equals can be set aside
			less = partition(keys, pivot+1)
			for ; len(wanted) > 0 && wanted[0].rank < below+int64(less); wanted = wanted[1:] {
				wanted[0].key = pivot
			}
		}
		switch n := sort.Search(len(wanted), func(i int) bool { return wanted[i].rank >= below+int64(less) }); n {
		case len(wanted):
			keys = keys[:less]
		default:
			selectAll(keys[:less], below, wanted[:n])
			keys, below, wanted = keys[less:], below+int64(less), wanted[n:]
		}
	}
}

// partition moves the keys that are less than a pivot to the front, and returns how many they are. No branch depends on a key.
func partition(keys []uint64, pivot uint64) (less int) {
	for i, key := range keys {
		keys[i], keys[less] = keys[less], key
		_, borrow := bits.Sub64(key, pivot, 0)
		less += int(borrow)
	}
	return less
}
