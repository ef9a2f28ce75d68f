package textscan

import (
	"encoding/binary"
	"math/bits"
)

// Masks have a bit for each of 64 bytes of CSV, the lowest for the first. BenchmarkCut in package block measures their use.
type Masks struct{ LineEnds, Separators, Quotes uint64 }

// Classify appends the masks of a text. Both CR and LF are line ends.
func Classify(masks []Masks, text []byte, separator byte) []Masks {
	whole, start := len(text)/64, len(masks)
	masks = append(masks, make([]Masks, (len(text)+63)/64)...)
	classify(masks[start:][:whole], text, separator)
	if tail := text[64*whole:]; len(tail) > 0 {
		var padded [64]byte
		copy(padded[:], tail)
		last := masks[len(masks)-1:]
		classify(last, padded[:], separator)
		last[0].Separators &= 1<<len(tail) - 1 // the separator may be NUL, as the padding is
	}
	return masks
}

func classifyPortably(masks []Masks, text []byte, separator byte) {
	const highs = 0x80 * EachByte
	equal := func(word uint64, c byte) uint64 {
		x := word ^ uint64(c)*EachByte
		// Adding 0x7f to seven bits carries into the eighth unless they are all zero.
		return ^(x&^highs + 0x7f*EachByte | x) & highs * 0x0002040810204081 >> 56
	}
	for i := range masks {
		var m Masks
		for at := 0; at < 64; at += 8 {
			word := binary.LittleEndian.Uint64(text[64*i+at:])
			m.LineEnds |= (equal(word, '\n') | equal(word, '\r')) << at
			m.Separators |= equal(word, separator) << at
			m.Quotes |= equal(word, '"') << at
		}
		masks[i] = m
	}
}

// Quoted returns the mask of the bytes from each opening quote up to its closing one, given the same mask for the 64 bytes before.
func (m *Masks) Quoted(before uint64) uint64 {
	q := m.Quotes
	q ^= q << 1
	q ^= q << 2
	q ^= q << 4
	q ^= q << 8
	q ^= q << 16
	q ^= q << 32
	return q ^ uint64(int64(before)>>63)
}

// placeSlack is how many entries may be written beyond the last set bit's, which avoids a branch on the number of bits.
const placeSlack = 8

// AppendOffsets appends the offset of each bit that is set. The lowest bit of the first mask is at offset base.
func AppendOffsets(offsets []int32, masks []uint64, base int32) []int32 {
	if need := len(offsets) + 64*len(masks) + placeSlack; need > cap(offsets) {
		offsets = append(make([]int32, 0, need), offsets...)
	}
	return offsets[:len(offsets)+findPlaces(offsets[len(offsets):cap(offsets)], masks, base)]
}

func findPlacesPortably(places []int32, masks []uint64, base int32) (n int) {
	for i, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			places[n] = base + int32(64*i+bits.TrailingZeros64(mask))
			n++
		}
	}
	return n
}
