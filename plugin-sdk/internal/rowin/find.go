package rowin

import (
	"encoding/binary"
	"math/bits"
)

// findSlack is how many more places than it finds a search may write, which spares a branch on their number.
const findSlack = 64

// findPortably writes the place of each a and b in text, whose length is a multiple of 64, and counts them.
func findPortably(places []int32, text []byte, a, b byte) (n int) {
	const highs = 0x80 * ones
	for at := 0; at < len(text); at += 64 {
		var found uint64
		piece := (*[64]byte)(text[at:])
		for i := 0; i < 64; i += 8 {
			w := binary.LittleEndian.Uint64(piece[i:])
			x, y := w^uint64(a)*ones, w^uint64(b)*ones
			// Adding 0x7f to seven bits carries into the eighth unless they are all zero.
			others := (x&^highs + 0x7f*ones | x) & (y&^highs + 0x7f*ones | y)
			found = found>>8 | ^others&highs*0x0002040810204081&(0xff<<56)
		}
		for ; found != 0; found &= found - 1 {
			places[n], n = int32(at+bits.TrailingZeros64(found)), n+1
		}
	}
	return n
}
