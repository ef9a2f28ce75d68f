package rowin

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/mrt/mrt/internal/textscan"
)

// The functions in this file read the common forms of number, and leave the others to strconv. Where a text's capacity allows, they
// load it as one word, since the processor cannot predict its length or its sign. BenchmarkStations measures it.

// shortNatural reads up to 18 digits.
func shortNatural(text []byte) (n uint64, ok bool) {
	if w, ok := textscan.DigitWord(text); ok {
		return textscan.JoinDigits(w), textscan.NonDigits(w) == 0
	}
	if n := len(text); n > 8 && n <= 16 {
		high, _ := textscan.DigitWord(text[:n-8])
		low, _ := textscan.DigitWord(text[n-8:])
		return textscan.JoinDigits(high)*1e8 + textscan.JoinDigits(low), textscan.NonDigits(high)|textscan.NonDigits(low) == 0
	}
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, uint(len(text)-1) < 18
}

// plainInteger is shortNatural, after a minus if there is one.
func plainInteger(text []byte) (n int64, ok bool) {
	if len(text) > 0 && text[0] == '-' {
		magnitude, ok := shortNatural(text[1:])
		return -int64(magnitude), ok
	}
	magnitude, ok := shortNatural(text)
	return int64(magnitude), ok
}

// divisors is indexed by the byte that holds the point, or 8 if there is none, and then by the sign.
var divisors = [16][2]float64{{1e7, -1e7}, {1e6, -1e6}, {1e5, -1e5}, {1e4, -1e4}, {1e3, -1e3}, {1e2, -1e2}, {10, -10}, {1, -1}, {1, -1}}

// shortDecimal reads a decimal of up to eight characters. Both its digits and the
// power of ten are then exact, so their quotient is what strconv gives.
func shortDecimal(text []byte) (f float64, ok bool) {
	if uint(len(text)-1) >= 8 || cap(text) < 8 {
		return 0, false
	}
	w := binary.LittleEndian.Uint64(text[:8]) ^ '0'*textscan.EachByte
	sign := (w&0xff ^ ('-' ^ '0') - 1) >> 63
	w = w &^ (-sign & 0xff) << ((64 - 8*len(text)) & 63)
	others := textscan.NonDigits(w)
	if others == 0 {
		return float64(int64(textscan.JoinDigits(w))) / divisors[8][sign], len(text) > int(sign)
	}
	point, upTo := others>>7, others<<1-1
	ok = others&(others-1) == 0 && w&(0xff*point) == ('.'^'0')*point && len(text) > int(sign)+1
	before := (point - 1) & textscan.EachByte * textscan.EachByte >> 56
	return float64(int64(textscan.JoinDigits(w&^upTo|w<<8&upTo))) / divisors[before&15][sign], ok
}

var powers = [16]int64{1, 10, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// plainDecimal reads a decimal of up to 15 digits. As in shortDecimal, the division is exact enough to give what strconv gives.
func plainDecimal(text []byte) (f float64, ok bool) {
	sign := 1.0
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if len(text) < 2 || len(text) > 16 {
		return 0, false
	}
	if cap(text) >= 8 { // both sides of the point mostly fit in a word
		point := bits.TrailingZeros64(textscan.NonDigits(binary.LittleEndian.Uint64(text[:8])^'0'*textscan.EachByte)) / 8
		if point < len(text) && text[point] == '.' {
			whole, hasWhole := textscan.DigitWord(text[:point])
			fraction, hasFraction := textscan.DigitWord(text[point+1:])
			if hasWhole && hasFraction && textscan.NonDigits(fraction) == 0 {
				power := powers[(len(text)-1-point)&15]
				return sign * float64(int64(textscan.JoinDigits(whole))*power+int64(textscan.JoinDigits(fraction))) / float64(power), true
			}
		}
	}
	var digits uint64
	point := -1
	for i, c := range text {
		if c-'0' <= 9 {
			digits = 10*digits + uint64(c-'0')
		} else if c != '.' || point >= 0 {
			return 0, false
		} else {
			point = i
		}
	}
	if point < 0 {
		return sign * float64(digits), len(text) < 16
	}
	return sign * float64(digits) / math.Pow10(len(text)-1-point), true
}
