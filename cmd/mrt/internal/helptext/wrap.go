// Package helptext lays out help for a terminal.
package helptext

import (
	"strings"
	"unicode/utf8"
)

// Width is the most characters in a line of help.
const Width = 80

// Wrap fills lines with the words of a paragraph, and starts each with an indent.
func Wrap(paragraph, indent string) string {
	var lines []string
	for word := range strings.FieldsSeq(paragraph) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= Width {
			lines[last] += " " + word
		} else {
			lines = append(lines, indent+word)
		}
	}
	return strings.Join(lines, "\n")
}
