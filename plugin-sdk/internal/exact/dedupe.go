package exact

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/hugepages"
)

// The values of a set are concatenated. Each has a header: a uvarint of twice its length, plus one if it is a number.

// short is the length, with the header, up to which a value is handled as two words. Every buffer that is deduplicated
// must have that much spare capacity.
const short = 16

// next returns the length of the first value in a buffer, with its header.
func next(values []byte) int {
	if values[0] < 0x80 {
		return 1 + int(values[0]>>1)
	}
	return nextLong(values)
}

//go:noinline
func nextLong(values []byte) int {
	header, width := binary.Uvarint(values)
	return width + int(header>>1)
}

// move is copy, with no call for the usual lengths.
func move(to, value []byte) {
	if n := len(value); n >= 8 && n <= short {
		binary.LittleEndian.PutUint64(to[n-8:], binary.LittleEndian.Uint64(value[n-8:]))
		binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(value))
	} else {
		copy(to, value)
	}
}

// masks[n] keeps the first n bytes of two words.
var masks = func() (m [short + 1][2]uint64) {
	for n := range m {
		m[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return m
}()

func wordsOf(first *byte, length int) (a, b uint64) {
	words := (*[2]uint64)(unsafe.Pointer(first))
	return words[0] & masks[length][0], words[1] & masks[length][1]
}

// A hasher has random salts. No result depends on them, and fixed ones would let an input be made of colliding values.
type hasher struct {
	a, b uint64
	seed maphash.Seed
}

func newHasher() hasher { return hasher{rand.Uint64(), rand.Uint64(), maphash.MakeSeed()} }

func (h *hasher) ofWords(a, b uint64) uint64 {
	high, low := bits.Mul64(a^h.a, b^h.b)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

func (h *hasher) of(value []byte) uint64 {
	if len(value) > short {
		return maphash.Bytes(h.seed, value)
	}
	return h.ofWords(wordsOf(&value[0], len(value)))
}

var inMemory = newHasher()

// A deduper removes the repeats from values. If the different values are too many for the processor's cache, it first
// partitions them by their hashes.
type deduper struct {
	table              []uint64 // a slot holds 32 bits of a hash, above an offset in the result plus one
	partitioned, fresh []byte
	partitionOf        []byte // the partition of each value
}

// inCache is about how many different values a table can find without leaving the cache.
const inCache = 16 << 10

// dedupe returns the different values, which are valid until the next call, and their number.
func (d *deduper) dedupe(values []byte) (distinct []byte, count int) {
	d.fresh = hugepages.Grow(d.fresh[:0], len(values)+short)
	if distinct, count, whole := d.appendDistinct(d.fresh, values, len(values)/8, inCache); whole {
		return distinct, count
	}
	ends, counts := d.partitionByHash(values)
	distinct, start := d.fresh, 0
	for i, end := range ends {
		var more int
		distinct, more, _ = d.appendDistinct(distinct, d.partitioned[start:end], counts[i], len(values))
		count, start = count+more, end+short
	}
	return distinct, count
}

// partitionByHash fills d.partitioned, with a gap after each partition. It returns where each ends, and how many values
// it has.
func (d *deduper) partitionByHash(values []byte) (ends, counts [256]int) {
	mask := uint64(min(1<<bits.Len(uint(len(values)/(4*inCache))), len(ends)) - 1)
	partitionOf := hugepages.Grow(d.partitionOf[:0], len(values)/8)
	for rest := values; len(rest) > 0; {
		length := next(rest)
		p := byte(inMemory.of(rest[:length]) >> 32 & mask)
		ends[p], counts[p], partitionOf, rest = ends[p]+length, counts[p]+1, append(partitionOf, p), rest[length:]
	}
	start := 0
	for i, size := range ends {
		ends[i], start = start, start+size+short
	}
	d.partitionOf, d.partitioned = partitionOf, hugepages.Grow(d.partitioned[:0], start)[:start]
	for _, p := range partitionOf {
		length := next(values)
		appendPadded(d.partitioned[:ends[p]], values[:length])
		ends[p], values = ends[p]+length, values[length:]
	}
	return ends, counts
}

// appendPadded appends a value. It copies a short one as two whole words, so both slices need spare capacity.
func appendPadded(to, value []byte) []byte {
	if len(value) > short {
		return append(to, value...)
	}
	*(*[short]byte)(to[len(to):cap(to)]) = *(*[short]byte)(value[:short])
	return to[:len(to)+len(value)]
}

// appendDistinct appends the different values to out. It sizes its table for the expected number, and gives up if more
// than most are different.
func (d *deduper) appendDistinct(out, values []byte, expected, most int) (_ []byte, count int, whole bool) {
	slots := 4 << bits.Len(uint(min(expected, inCache-1)|3))
	d.table = slices.Grow(d.table[:0], slots)[:slots]
	table := d.table
	clear(table)
	for len(values) > 0 {
		value := values[:next(values)]
		values = values[len(value):]
		var a, b, hash uint64
		if len(value) <= short {
			a, b = wordsOf(&value[0], len(value))
			hash = inMemory.ofWords(a, b) << 32
		} else {
			hash = maphash.Bytes(inMemory.seed, value) << 32
		}
		mask := uint64(len(table) - 1)
		i := hash >> 32 & mask
		for ; table[i] != 0; i = (i + 1) & mask {
			if (table[i]^hash)>>32 != 0 {
				continue
			}
			known := out[uint32(table[i])-1:]
			if len(value) > short && len(known) >= len(value) && string(known[:len(value)]) == string(value) {
				break
			} else if x, y := wordsOf(&known[0], min(len(value), short)); len(value) <= short && x == a && y == b {
				break
			}
		}
		if table[i] != 0 {
			continue
		}
		table[i], out = hash|uint64(len(out)+1), appendPadded(out, value)
		count++
		if count > most {
			return nil, 0, false
		} else if 2*count > len(table) {
			table = doubled(table)
			d.table = table
		}
	}
	return out, count, true
}

func doubled(table []uint64) []uint64 {
	larger := make([]uint64, 2*len(table))
	mask := uint32(len(larger) - 1)
	for _, slot := range table {
		if slot == 0 {
			continue
		}
		i := uint32(slot>>32) & mask
		for larger[i] != 0 {
			i = (i + 1) & mask
		}
		larger[i] = slot
	}
	return larger
}
