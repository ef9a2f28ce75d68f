package rowin

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// These read the usual numbers, and leave the others to strconv. Where a text's capacity allows, they
// take it as one word, since the processor cannot predict its length or sign. BenchmarkStations measures it.

const ones = 0x0101010101010101

// wordOf returns a text of 1 to 8 bytes, less '0' each, with its last byte on top and zeros below its first.
func wordOf(text []byte) (w uint64, ok bool) {
	if uint(len(text)-1) >= 8 || cap(text) < 8 {
		return 0, false
	}
	return (binary.LittleEndian.Uint64(text[:8]) ^ '0'*ones) << ((64 - 8*len(text)) & 63), true
}

// otherThanDigits sets the top bit of the lowest byte that is above 9, and of none below that.
func otherThanDigits(w uint64) uint64 { return (w + (0x80-10)*ones | w) & (0x80 * ones) }

// valueOf joins eight digits: in pairs, then in fours, then all.
func valueOf(w uint64) uint64 {
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10000 + w>>32) & 0xffffffff
}

// shortNatural reads up to 18 digits.
func shortNatural(text []byte) (n uint64, ok bool) {
	if w, ok := wordOf(text); ok {
		return valueOf(w), otherThanDigits(w) == 0
	}
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, uint(len(text)-1) < 18
}

var powersOfTen = [8]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// shortDecimal reads a decimal of up to eight characters after its sign. Both its digits and the
// power of ten are then exact, so their quotient is what strconv gives.
func shortDecimal(text []byte) (f float64, ok bool) {
	if len(text) == 0 {
		return 0, false
	}
	var sign uint64
	if text[0] == '-' {
		sign = 1
	}
	w, ok := wordOf(text[sign:])
	places := 0
	if others := otherThanDigits(w); others != 0 {
		point := bits.TrailingZeros64(others) & 56
		ok = ok && byte(w>>point) == '.'^'0' && len(text)-int(sign) > 1
		w, places = w>>point>>8<<point<<8|w&(1<<point-1)<<8, 7-point/8
	}
	return math.Float64frombits(math.Float64bits(float64(int64(valueOf(w)))/powersOfTen[places&7]) | sign<<63), ok && otherThanDigits(w) == 0
}
