// Package spelling reads numbers, times, durations, truth values and nulls from text, as programs and people write them. The text of
// a parser's error completes a sentence that ends in "which is not", and names the remedy if there is one.
package spelling

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unsafe"
)

// View returns a text without its surrounding spaces. It shares the text's memory, and so must not be kept.
func View(text []byte) string {
	text = bytes.TrimSpace(text)
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func isAmong(word string, words ...string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return strings.EqualFold(word, other) })
}

// IsNull reports whether a text is blank, or is how R, a database, a spreadsheet or Python writes a missing value.
func IsNull(text string) bool {
	return isAmong(text, "", "NA", "N/A", "#N/A", "<NA>", "NULL", `\N`, "None", "NaN", "NaT", "0000-00-00", "0000-00-00 00:00:00")
}

var errNotBool = errors.New("true or false, yes or no, or 1 or 0" + OtherRemedies)

// Bool reads a truth value.
func Bool(text string) (bool, error) {
	switch {
	case isAmong(text, "true", "1", "yes", "t", "y", "on", "1.0"):
		return true, nil
	case isAmong(text, "false", "0", "no", "f", "n", "off", "0.0"):
		return false, nil
	}
	return false, errNotBool
}
