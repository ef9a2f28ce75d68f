package pattern

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Alternatives expands the braces that hold a slash, so that each result can be cut into segments.
func Alternatives(pattern string) ([]string, error) { return expand(pattern, "/") }

var escaped = regexp.MustCompile(`(?s)\\(.)`)

// Texts expands all braces and drops the escapes, for a store that cannot be listed. Wildcards stay as they are.
func Texts(pattern string) ([]string, error) {
	texts, err := expand(pattern, "")
	for i, text := range texts {
		texts[i] = escaped.ReplaceAllString(text, "$1")
	}
	return texts, err
}

// expand expands the braces that contain one of the holding texts. The values of the ranges that it leaves
// unexpanded still count towards the limit.
func expand(pattern string, holding ...string) (expanded []string, _ error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, ErrInvalid
	} else if countValues(pattern) > Limit {
		return nil, ErrTooMany
	}
	var count int64
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if marks := firstBraces(next, holding); marks == nil {
			expanded, count = append(expanded, next), count+max(countValues(next), 1)
		} else {
			for _, choice := range choices(next, marks) {
				pending = append(pending, next[:marks[0]]+choice+next[marks[len(marks)-1]+1:])
			}
		}
		if count+int64(len(pending)) > Limit {
			return nil, ErrTooMany
		}
	}
	slices.Reverse(expanded)
	return expanded, nil
}

// choices returns what a pair of braces may stand for.
func choices(pattern string, marks []int) (texts []string) {
	if s, length := sequenceAt(pattern[marks[0]:]); length > 0 {
		return slices.Collect(s.values())
	}
	for i, end := range marks[1:] {
		texts = append(texts, pattern[marks[i]+1:end])
	}
	return texts
}

// firstBraces finds the first outermost braces that hold one of the texts.
// It returns where they open, where their own commas are and where they close.
func firstBraces(pattern string, holding []string) (marks []int) {
	depth := 0
	for i := range syntaxOf(pattern) {
		switch c := pattern[i]; {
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

// syntaxOf yields the offsets of the bytes that are neither escaped nor in a class.
func syntaxOf(pattern string) iter.Seq[int] {
	return func(yield func(int) bool) {
		inClass := false
		for i := 0; i < len(pattern); i++ {
			switch c := pattern[i]; {
			case c == '\\':
				i++
			case inClass || c == '[':
				inClass = c != ']'
			case !yield(i):
				return
			}
		}
	}
}
