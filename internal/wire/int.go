package wire

import (
	"strconv"

	"github.com/mrt/mrt/internal/textscan"
)

// ParseInt reads a 64-bit decimal integer with an optional sign: what EmitInt writes and builtins take.
func ParseInt(text []byte) (int64, bool) {
	const digitsThatAlwaysFit = 18
	var n int64
	rest := text
	head := text[:min(len(text), 8)]
	if w, ok := textscan.DigitWord(head); ok && len(head) > 2 {
		if textscan.NonDigits(w) != 0 {
			return parseSigned(text)
		}
		n, rest = int64(textscan.JoinDigits(w)), text[len(head):]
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
