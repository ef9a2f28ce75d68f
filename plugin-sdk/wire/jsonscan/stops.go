package jsonscan

import "encoding/binary"

// markStops fills s.stops for s.text, and sets s.ASCII.
func (s *Scanner) markStops() {
	const block = 32
	text := s.text
	whole := len(text) / block * block
	// A load at the text's end takes eight bytes.
	if need := whole/8 + block/8 + 8; len(s.stops) < need {
		s.stops = make([]byte, 2*need)
	}
	var tail [block]byte // whose zeros mark the end
	copy(tail[:], text[whole:])
	high := markBlocks(s.stops, text[:whole])
	s.ASCII = !markBlocks(s.stops[whole/8:], tail[:]) && !high
}

// markBlocksPortably sets a bit of stops for each quote, backslash and control character of text,
// whose length is a multiple of 32. It reports whether a byte was outside ASCII.
func markBlocksPortably(stops, text []byte) (high bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var all uint64
	for i := 0; i < len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		low := w &^ highs
		// Adding 0x7f to seven bits carries into the eighth unless they are all zero.
		plain := (low ^ '"'*ones + 0x7f*ones) & (low ^ '\\'*ones + 0x7f*ones) & (low + (0x80-' ')*ones)
		stops[i/8] = byte(^(plain | w) & highs * 0x0002040810204081 >> 56)
		all |= w
	}
	return all&highs != 0
}
