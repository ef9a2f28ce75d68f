package wire

import "strconv"

// ParseInt reads a 64-bit decimal integer with an optional sign: what EmitInt writes and builtins take.
func ParseInt(text []byte) (int64, bool) {
	const digitsThatAlwaysFit = 18
	var n int64
	for _, c := range text {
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
