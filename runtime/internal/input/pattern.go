package input

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxAlternatives = 10_000
	badPattern      = `is not a valid pattern; close each [ and {, or escape it with \`
)

func isPattern(path string) bool { return strings.ContainsAny(path, `*?[{\`) }

func matches(pattern, name string) bool {
	return doublestar.MatchUnvalidated(distinctRunes(pattern), distinctRunes(name))
}

// distinctRunes gives each byte that is not UTF-8 a private-use rune, as the matcher takes them all for U+FFFD.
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

// expandSlashBraces multiplies out the braces that hold a slash, so that what is left
// can be cut into segments. It fails past maxAlternatives.
func expandSlashBraces(pattern string) (expanded []string, ok bool) {
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		marks := firstSlashBraces(next)
		if marks == nil {
			expanded = append(expanded, next)
			continue
		}
		before, after := next[:marks[0]], next[marks[len(marks)-1]+1:]
		for i, end := range marks[1:] {
			pending = append(pending, before+next[marks[i]+1:end]+after)
		}
		if len(expanded)+len(pending) > maxAlternatives {
			return nil, false
		}
	}
	slices.Reverse(expanded)
	return expanded, true
}

// firstSlashBraces finds the first outermost braces that hold a slash.
// It returns where they open, where their own commas are and where they close.
func firstSlashBraces(pattern string) (marks []int) {
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				marks = []int{i}
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 && strings.Contains(pattern[marks[0]:i], "/") {
				return append(marks, i)
			}
		}
	}
	return nil
}
