package wire

import (
	"encoding/binary"
	"strconv"
)

// ParseInt reads a 64-bit decimal integer with an optional sign: what EmitInt writes and builtins take.
func ParseInt(text []byte) (int64, bool) {
	const digitsThatAlwaysFit = 18
	var n int64
	rest := text
	if length := len(text); length > 2 && cap(text) >= 8 { // one word takes the first digits, with no branch on their number
		const ones = 0x0101010101010101
		taken := min(length, 8)
		w := (binary.LittleEndian.Uint64(text[:8]) ^ '0'*ones) << (uint(64-8*taken) & 63)
		if (w+0x76*ones|w)&(0x80*ones) != 0 {
			return parseSigned(text)
		}
		w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
		w = (w*100 + w>>16) & 0x0000ffff0000ffff
		n, rest = int64(uint32(w*10000+w>>32)), text[taken:]
	}
	for _, c := range rest {
		c -= '0'
		if c > 9 {
			return parseSigned(text)
		}
		n = n*10 + int64(c)
	}
	if len(text) == 0 || len(text) > digitsThatAlwaysFit {
		return parseSigned(text)
	}
	return n, true
}

func parseSigned(text []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	return n, err == nil
}
