package rowout

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// These functions write the usual numbers eight digits at a time, and leave the others to strconv. BenchmarkNumbers
// measures them.

const (
	eightDigits = 1e8
	zeros       = 0x3030303030303030
)

// digitsOf returns the eight digits of a number, the first in the lowest byte, each from 0 to 9.
func digitsOf(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-10*tens)<<8
}

// appendShort appends a number below eightDigits.
func appendShort(b []byte, n uint64) []byte {
	digits := digitsOf(n)
	leading := bits.TrailingZeros64(digits|1<<56) / 8
	b = binary.LittleEndian.AppendUint64(b, digits>>(8*leading&63)|zeros)
	return b[:len(b)-leading]
}

func appendInt(b []byte, n int64) []byte {
	if uint64(n) < eightDigits {
		return appendShort(b, uint64(n))
	}
	return strconv.AppendInt(b, n, 10)
}

// appendFloat writes the fewest digits that parse back to the same float. The fast path relies on this: if a decimal of
// at most 15 digits parses back, no shorter one can.
func appendFloat(b []byte, f float64, bitSize int) []byte {
	const scale = 1e7
	magnitude, format := math.Abs(f), byte('f')
	if magnitude != 0 && (magnitude < 1e-6 || magnitude >= 1e21) {
		format = 'e'
	} else if bitSize == 64 && magnitude < eightDigits {
		scaled := int64(float64(magnitude*scale) + 0.5)
		if float64(scaled)/scale == magnitude {
			if math.Signbit(f) {
				b = append(b, '-')
			}
			fraction := digitsOf(uint64(scaled % scale)) // the first of the eight digits is always a zero, and becomes the point
			b = binary.LittleEndian.AppendUint64(appendShort(b, uint64(scaled/scale)), fraction|zeros&^0xff|'.')
			return b[:len(b)-bits.LeadingZeros64(fraction)/8]
		}
	}
	return strconv.AppendFloat(b, f, format, -1, bitSize)
}
