//go:build !purego

package jsonscan

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// followAVX2 returns -1 if the text has no known shape, or has more hits than room can hold.
//
//go:noescape
func followAVX2(edges *edge, text []byte, room []Hit, opened *[mostOpen]int32, classes *[256]byte) (hits int, ascii bool)

func (s *Scanner) follow() bool {
	if !hasVectors {
		return s.followPortably()
	}
	hits, ascii := followAVX2(&s.shapes.edges[0], s.text, s.Hits[:cap(s.Hits)], &s.shapes.opened, &escapeClasses)
	s.Hits, s.ASCII = s.Hits[:max(hits, 0)], ascii
	return hits >= 0
}

// The classes of a byte after a backslash.
const (
	escapeLetter = 1 << iota
	hexDigit
)

var escapeClasses = func() (classes [256]byte) {
	for _, c := range []byte(escapeLetters) {
		classes[c] |= escapeLetter
	}
	for _, c := range []byte("0123456789abcdefABCDEF") {
		classes[c] |= hexDigit
	}
	return classes
}()
