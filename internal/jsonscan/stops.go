package jsonscan

import (
	"encoding/binary"
	"slices"
)

// Padding is how far past a text's end the scanner reads, so that the end needs no special case.
const Padding = 32

// load makes text the current one.
func (s *Scanner) load(text []byte) {
	if cap(text)-len(text) < Padding {
		s.copy = append(slices.Grow(s.copy[:0], len(text)+Padding), text...)
		text = s.copy
		clear(text[len(text) : len(text)+Padding])
	}
	s.text, s.Hits = text, s.Hits[:0]
}

// markStops starts a pass over the text.
func (s *Scanner) markStops() {
	s.Hits = s.Hits[:0]
	blocks := s.text[:(len(s.text)+Padding)/Padding*Padding]
	if need := len(blocks)/8 + 16; len(s.stops) < need { // nextStop loads eight bytes, and may start at its own result
		s.stops = make([]byte, 2*need)
	}
	s.ASCII = !markBlocks(s.stops, blocks)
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
