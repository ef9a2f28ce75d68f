package input

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A matcher is a pattern as a regular expression. That matches in linear time, where trying each
// alternative of each pair of braces takes exponential time.
type matcher struct{ expression *regexp.Regexp }

func (m matcher) matches(name string) bool { return m.expression.MatchString(distinctRunes(name)) }

// newMatcher takes a pattern whose braces hold no slash.
func newMatcher(pattern string) (matcher, error) {
	var b strings.Builder
	depth, segmentStart := 0, true
	segments := slices.CompactFunc(strings.Split(distinctRunes(pattern), "/"), bothAnyDepth)
	for rest := []rune(strings.Join(segments, "/")); len(rest) > 0; {
		c, after := rest[0], string(rest[1:min(len(rest), 4)])
		rest = rest[1:]
		switch {
		case c == '/' && after == "**":
			b.WriteString(`(?:/.*)?`)
			rest = nil
		case c == '*' && segmentStart && after == "*":
			b.WriteString(`.*`)
			rest = nil
		case c == '*' && segmentStart && strings.HasPrefix(after, "*/"):
			b.WriteString(`(?:.*/)?`)
			c, rest = '/', rest[2:]
		case c == '*':
			b.WriteString(`[^/]*`)
		case c == '?':
			b.WriteString(`[^/]`)
		case c == '[':
			var err error
			if rest, err = writeClass(&b, rest); err != nil {
				return matcher{}, err
			}
		case c == '{':
			depth++
			b.WriteString(`(?:`)
		case c == ',' && depth > 0:
			b.WriteString(`|`)
		case c == '}' && depth > 0:
			depth--
			b.WriteString(`)`)
		case c == '\\' && len(rest) > 0:
			c, rest = rest[0], rest[1:]
			fallthrough
		default:
			b.WriteString(regexp.QuoteMeta(string(c)))
		}
		segmentStart = c == '/'
	}
	expression, err := regexp.Compile(`^(?s:` + b.String() + `)$`)
	return matcher{expression}, err
}

func bothAnyDepth(a, b string) bool { return a == "**" && b == "**" }

// writeClass translates what follows a [, and returns what follows its ].
func writeClass(b *strings.Builder, rest []rune) ([]rune, error) {
	next := func() (c rune) {
		if rest[0] == '\\' && len(rest) > 1 {
			rest = rest[1:]
		}
		c, rest = rest[0], rest[1:]
		return c
	}
	b.WriteByte('[')
	if len(rest) > 0 && (rest[0] == '^' || rest[0] == '!') {
		b.WriteString(`^/`)
		rest = rest[1:]
	}
	if len(rest) > 0 && rest[0] == ']' { // at the start, it is a member
		b.WriteString(`\]`)
		rest = rest[1:]
	}
	for len(rest) > 0 && rest[0] != ']' {
		low := next()
		high := low
		if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			rest = rest[1:]
			high = max(low, next())
		}
		if low < '/' && '/' < high { // a range stays within a name
			fmt.Fprintf(b, `\x{%x}-.`, low)
			low = '0'
		}
		fmt.Fprintf(b, `\x{%x}-\x{%x}`, low, high)
	}
	if len(rest) == 0 {
		return nil, errors.New("a [ is not closed")
	}
	b.WriteByte(']')
	return rest[1:], nil
}

// distinctRunes gives each byte that is not UTF-8 a private-use rune, as regexp takes them all for U+FFFD.
func distinctRunes(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	const privateUse = 0x10FE00
	var runes []rune
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			r = privateUse + rune(s[0])
		}
		runes, s = append(runes, r), s[size:]
	}
	return string(runes)
}
