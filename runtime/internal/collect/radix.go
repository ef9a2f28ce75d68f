package collect

import (
	"math/bits"
	"slices"
)

// A digit is what one pass of the radix sort sorts by: the bits that vary in up to three bytes of a prefix, packed together. Decimal
// text varies in only four bits of each byte, so it takes a third as many passes as with whole bytes.
type digit struct {
	shifts [3]uint8
	masks  [3]uint32
	width  int
	lowest uint     // the position in the prefix of the lowest bit of its last byte
	counts []uint32 // by the digit's value
}

func (d *digit) of(prefix uint64) uint32 {
	return uint32(prefix>>(d.shifts[0]&63))&d.masks[0] | uint32(prefix>>(d.shifts[1]&63))&d.masks[1] | uint32(prefix>>(d.shifts[2]&63))&d.masks[2]
}

// firstDigit returns the most significant digit of the bits that are set in varying, with at most widest bits.
func firstDigit(varying uint64, widest int) (d digit) {
	for i := 0; i < len(d.masks) && varying != 0; i++ {
		lowest := uint(bits.Len64(varying)-1) &^ 7
		width := bits.Len64(varying >> lowest)
		if d.width+width > widest {
			break
		}
		for earlier := range i {
			d.shifts[earlier] -= uint8(width)
			d.masks[earlier] <<= width
		}
		d.shifts[i], d.masks[i], d.width, d.lowest = uint8(lowest), 1<<width-1, d.width+width, lowest
		varying &= 1<<lowest - 1
	}
	return d
}

// radixSort sorts by as many of the prefix's leading digits as are likely to tell nearly all entries apart, least
// significant first. It returns how many low bits it has left unsorted.
func (s *sorter) radixSort(entries []sortEntry) (unsorted uint) {
	const fewAlike, widestDigit = 0.25, 12
	var varying uint64
	for _, e := range entries {
		varying |= e.prefix ^ entries[0].prefix
	}
	// With more counters than entries, adding up the counters would cost more than a pass does.
	widest := min(max(bits.Len(uint(len(entries)))-1, 8), widestDigit)
	if s.counts == nil {
		s.counts = make([]uint32, 8<<widestDigit)
	}
	digits, spareCounts := make([]digit, 0, 8), s.counts
	for alike := float64(len(entries)); varying != 0 && alike >= fewAlike; {
		d := firstDigit(varying, widest)
		d.counts, spareCounts = spareCounts[:1<<d.width], spareCounts[1<<d.width:]
		alike *= d.count(entries) // as if the digits were independent
		digits, varying = append(digits, d), varying&(1<<d.lowest-1)
	}
	from, to := entries, s.spare[:len(entries)]
	for _, d := range slices.Backward(digits) {
		d.scatter(to, from)
		from, to = to, from
	}
	if len(digits)%2 == 1 {
		copy(entries, from)
	}
	return uint(bits.Len64(varying))
}

// count sets each value's count to the place of its first entry, and returns the chance that two entries have the same value.
func (d *digit) count(entries []sortEntry) (chance float64) {
	counts := d.counts
	clear(counts)
	for i := range entries {
		counts[d.of(entries[i].prefix)]++
	}
	var total uint32
	var pairs uint64
	for value, count := range counts {
		counts[value], total, pairs = total, total+count, pairs+uint64(count)*uint64(count)
	}
	return float64(pairs-uint64(total)) / float64(total) / float64(total)
}

func (d *digit) scatter(to, from []sortEntry) {
	next := d.counts
	for i := range from {
		value := d.of(from[i].prefix)
		at := next[value]
		next[value] = at + 1
		to[at] = from[i]
	}
}
