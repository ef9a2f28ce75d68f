// Package pattern has the patterns of paths that a spec may hold: wildcards, braces and ranges such as {01..31}.
package pattern

import (
	"errors"
	"fmt"
	"strings"
)

// Limit is how many paths a pattern's braces may give, and how many values its ranges may have.
const Limit = 100_000

// These are the errors in a pattern. In a message, each text follows the pattern and is followed by the setting, as in " in input.paths".
var (
	ErrInvalid = errors.New(`is not a valid pattern; close each [ and {, or escape it with \`)
	ErrTooMany = fmt.Errorf("has braces that give more than %d paths; use shorter ranges or wildcards", Limit)
)

const special = `*?[{\`

// Is reports whether a text has a character that means something in a pattern.
func Is(text string) bool { return strings.ContainsAny(text, special) }

// Prefix returns the text that all matches of a pattern start with.
func Prefix(pattern string) string {
	if at := strings.IndexAny(pattern, special); at >= 0 {
		return pattern[:at]
	}
	return pattern
}
