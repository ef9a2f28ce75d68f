package pattern

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"strconv"
)

// A sequence is a range in braces, as a shell has it: {1..31}, {31..01}, {0..100..5} or {a..f}.
type sequence struct {
	first, increment, count int64
	width                   int // the width to which numbers are padded with zeros
	letters                 bool
}

var (
	sequenceSyntax = regexp.MustCompile(`^\{(?:(-?\d+)\.\.(-?\d+)|([a-z])\.\.([a-z])|([A-Z])\.\.([A-Z]))(?:\.\.-?(\d+))?\}`)
	paddedNumber   = regexp.MustCompile(`^-?0\d`)
)

// sequenceAt reads the range that a text starts with. Its length in the text is 0 if there is none.
func sequenceAt(text string) (s sequence, length int) {
	m := sequenceSyntax.FindStringSubmatch(text)
	if m == nil {
		return s, 0
	}
	const mostDigits = 18 // so that the difference of two numbers cannot overflow
	if max(len(m[1]), len(m[2]), len(m[7])) > mostDigits {
		return sequence{count: Limit + 1}, len(m[0])
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // this fails only for an absent increment, which gives 0
		return n
	}
	s.first, s.increment, s.letters = number(m[1]), cmp.Or(number(m[7]), 1), m[1] == ""
	last := number(m[2])
	if s.letters {
		s.first, last = int64((m[3] + m[5])[0]), int64((m[4] + m[6])[0])
	}
	if paddedNumber.MatchString(m[1]) || paddedNumber.MatchString(m[2]) {
		s.width = max(len(m[1]), len(m[2]))
	}
	if last < s.first {
		s.increment = -s.increment
	}
	s.count = min((last-s.first)/s.increment+1, Limit+1)
	return s, len(m[0])
}

func (s sequence) values() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range s.count {
			value := fmt.Sprintf("%0*d", s.width, s.first+i*s.increment)
			if s.letters {
				value = string(rune(s.first + i*s.increment))
			}
			if !yield(value) {
				return
			}
		}
	}
}

// countValues adds up the lengths of a pattern's ranges.
func countValues(pattern string) (count int64) {
	for at := range syntaxOf(pattern) {
		if pattern[at] == '{' {
			s, _ := sequenceAt(pattern[at:])
			count += s.count
		}
	}
	return count
}
