package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	pqformat "github.com/parquet-go/parquet-go/format"
)

// appendPlain appends some of the leaf's values in the PLAIN encoding.
func (l *leaf) appendPlain(out []byte, from, to int) []byte {
	switch l.stored {
	case pqformat.ByteArray:
		for i := from; i < to; i++ {
			text := l.text(i)
			out = append(binary.LittleEndian.AppendUint32(out, uint32(len(text))), text...)
		}
	case pqformat.FixedLenByteArray:
		out = append(out, l.texts[l.startOf(from):l.startOf(to)]...)
	case pqformat.Boolean:
		out = appendPacked(out, l.words[from:to], 1)
	case pqformat.Int32:
		for _, word := range l.words[from:to] {
			out = binary.LittleEndian.AppendUint32(out, uint32(word))
		}
	case pqformat.Float:
		for _, word := range l.words[from:to] {
			out = binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(math.Float64frombits(word))))
		}
	default:
		for _, word := range l.words[from:to] {
			out = binary.LittleEndian.AppendUint64(out, word)
		}
	}
	return out
}

type integer interface{ byte | uint32 | uint64 }

// appendPacked packs integers of up to 32 bits from the lowest bit up, and adds zeros to make their number a multiple of 8.
func appendPacked[T integer](out []byte, values []T, width int) []byte {
	end := len(out) + (len(values)+7)/8*width
	var pending uint64
	filled := 0
	for _, value := range values {
		pending |= uint64(value) << filled
		filled += width
		if filled >= 32 {
			out, pending, filled = binary.LittleEndian.AppendUint32(out, uint32(pending)), pending>>32, filled-32
		}
	}
	for ; len(out) < end; pending >>= 8 {
		out = append(out, byte(pending))
	}
	return out
}

// appendRuns appends the RLE encoding, in which runs of one integer alternate with packed groups of 8.
func appendRuns[T integer](out []byte, values []T, width int) []byte {
	const group, shortestRun = 8, 16
	appendGroups := func(some []T) {
		if len(some) > 0 {
			out = appendPacked(binary.AppendUvarint(out, uint64((len(some)+group-1)/group)<<1|1), some, width)
		}
	}
	done := 0
	for at := 0; at < len(values); {
		end := at + 1
		for end < len(values) && values[end] == values[at] {
			end++
		}
		if end-at < shortestRun {
			at += group
			continue
		}
		appendGroups(values[done:at])
		out = binary.AppendUvarint(out, uint64(end-at)<<1)
		out = binary.LittleEndian.AppendUint32(out, uint32(values[at]))[:len(out)+(width+7)/8]
		at, done = end, end
	}
	appendGroups(values[done:])
	return out
}

// appendLevels appends levels after their length, unless they are always 0.
func appendLevels(out, levels []byte, from, to, highest int) []byte {
	if highest == 0 {
		return out
	}
	start := len(out) + 4
	out = appendRuns(append(out, 0, 0, 0, 0), levels[from:to], bits.Len(uint(highest)))
	binary.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	return out
}

// A dictionary is the distinct values of a leaf.
type dictionary struct {
	firsts  []int    // where each is first found among the leaf's values
	indexes []uint32 // into firsts, for each of those values
}

// build finds the leaf's distinct values, and reports whether a dictionary is worthwhile.
func (d *dictionary) build(l *leaf) bool {
	const mostBytes = 1 << 20
	if !l.hasTexts() {
		return l.stored != pqformat.Boolean && findDistinct(d, len(l.words), func(i int) uint64 { return l.words[i] })
	}
	few := findDistinct(d, len(l.ends), func(i int) string {
		text := l.text(i)
		return unsafe.String(unsafe.SliceData(text), len(text))
	})
	size := 0
	for _, first := range d.firsts {
		size += len(l.text(first))
	}
	return few && size <= mostBytes
}

// findDistinct gives up on values that seldom repeat, and does so early if hardly any of the first ones repeat.
func findDistinct[K comparable](d *dictionary, values int, value func(int) K) bool {
	const mostDistinct, sample, mostInSample = 1 << 15, 4096, 4000
	d.firsts, d.indexes = d.firsts[:0], d.indexes[:0]
	known := map[K]uint32{}
	for i := range values {
		v := value(i)
		index, seen := known[v]
		if !seen {
			if len(known) == min(mostDistinct, values/4) || len(known) == mostInSample && i < sample {
				return false
			}
			index = uint32(len(known))
			known[v], d.firsts = index, append(d.firsts, i)
		}
		d.indexes = append(d.indexes, index)
	}
	return values > 0
}

func (d *dictionary) appendIndexes(out []byte, from, to int) []byte {
	width := max(bits.Len(uint(len(d.firsts)-1)), 1)
	return appendRuns(append(out, byte(width)), d.indexes[from:to], width)
}
