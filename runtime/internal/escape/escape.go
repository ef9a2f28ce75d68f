// Package escape keeps users' text from sending control sequences to a terminal.
package escape

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes whatever in text could control a terminal or is not UTF-8. It keeps newlines and tabs.
func Printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(char)
		} else {
			escaped := strconv.Quote(char)
			b.WriteString(escaped[1 : len(escaped)-1])
		}
		text = text[size:]
	}
	return b.String()
}

// Name returns a file's name as it is if that is printable and on one line, or else in quotes.
func Name(name string) string {
	if Printable(name) == name && !strings.ContainsAny(name, "\n\t") {
		return name
	}
	return strconv.Quote(name)
}

// Indented indents lines, such as a stack, to set them off from the message that they follow.
func Indented(text string) string {
	if text == "" {
		return ""
	}
	return "\n\n    " + strings.ReplaceAll(text, "\n", "\n    ")
}
