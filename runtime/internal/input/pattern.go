package input

import (
	"slices"
	"strings"
)

const (
	maxAlternatives = 10_000
	badPattern      = `is not a valid pattern; close each [ and {, or escape it with \`
)

const patternCharacters = `*?[{\`

func isPattern(path string) bool { return strings.ContainsAny(path, patternCharacters) }

// expandBraces multiplies out the braces that hold one of the texts, such as a slash, so that what is left
// can be cut into segments. It fails past maxAlternatives.
func expandBraces(pattern string, holding ...string) (expanded []string, ok bool) {
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		marks := firstBraces(next, holding)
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

// firstBraces finds the first outermost braces that hold one of the texts.
// It returns where they open, where their own commas are and where they close.
func firstBraces(pattern string, holding []string) (marks []int) {
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				marks = []int{i}
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			isInside := func(text string) bool { return strings.Contains(pattern[marks[0]:i], text) }
			depth--
			if depth == 0 && slices.ContainsFunc(holding, isInside) {
				return append(marks, i)
			}
		}
	}
	return nil
}
