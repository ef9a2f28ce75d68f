package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Matcher is a pattern as regular expressions. Those match in linear time, where trying each
// alternative of each pair of braces takes exponential time. The zero Matcher matches nothing.
type Matcher struct{ expressions []*regexp.Regexp }

// Compile fails with [ErrInvalid] or [ErrTooMany].
func Compile(pattern string) (m Matcher, _ error) {
	alternatives, err := expand(pattern, "/", "**")
	for _, alternative := range alternatives {
		expression, err := translate(alternative)
		if err != nil {
			return Matcher{}, ErrInvalid
		}
		m.expressions = append(m.expressions, expression)
	}
	return m, err
}

// Matches reports whether the pattern matches all of a name or a path.
func (m Matcher) Matches(name string) bool {
	name = distinctRunes(name)
	return slices.ContainsFunc(m.expressions, func(e *regexp.Regexp) bool { return e.MatchString(name) })
}

// translate turns a pattern whose braces hold no slash into a regular expression.
func translate(pattern string) (*regexp.Regexp, error) {
	var b strings.Builder
	depth, segmentStart := 0, true
	segments := Segments(distinctRunes(pattern))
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
				return nil, err
			}
		case c == '{':
			b.WriteString(`(?:`)
			if s, length := sequenceAt("{" + string(rest)); length > 0 {
				b.WriteString(strings.Join(slices.Collect(s.values()), "|") + ")")
				rest = rest[length-1:]
			} else {
				depth++
			}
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
	return regexp.Compile(`^(?s:` + b.String() + `)$`)
}

// Segments cuts a pattern whose braces hold no slash at its slashes. It merges consecutive ** segments, which would
// only repeat the search.
func Segments(pattern string) []string {
	return slices.CompactFunc(strings.Split(pattern, "/"), func(a, b string) bool { return a == "**" && b == "**" })
}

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
	if len(rest) > 0 && rest[0] == ']' { // at the start of a class, ] is a literal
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
		if low < '/' && '/' < high { // a range never matches a slash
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
