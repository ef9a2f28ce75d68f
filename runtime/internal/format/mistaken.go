package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/mrt/mrt/internal/csvscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/spec"
)

// TopSize is how many bytes from the start of a file are used to guess its format.
const TopSize = 64 << 10

// A TextStart is the start of a file's text.
type TextStart struct {
	text  []byte   // starts at the first character that is not a space
	whole bool     // the text is the whole file
	lines [][]byte // the complete lines that are not blank, trimmed
}

// TopOf takes up to TopSize bytes from the start of a file.
func TopOf(text []byte) TextStart {
	t := TextStart{whole: len(text) < TopSize}
	t.text = FromFirstCharacter(text[:min(len(text), TopSize)])
	complete := t.text
	if !t.whole {
		complete = complete[:textscan.WholeLines(complete)]
	}
	for _, line := range bytes.FieldsFunc(complete, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			t.lines = append(t.lines, line)
		}
	}
	return t
}

// ReadTop returns the top of a file whose window is still at the file's start.
func ReadTop(w *textscan.Window) TextStart {
	w.Want(TopSize)
	return TopOf(w.Rest())
}

// FromFirstCharacter cuts off a text's byte-order mark, and the spaces after it.
func FromFirstCharacter(text []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(text, []byte(textscan.UTF8Mark)), " \t\r\n")
}

// OpensJSON reports whether a text starts as an object or an array does.
func OpensJSON(text []byte) bool {
	text = FromFirstCharacter(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// brokenJSON matches the start of JSON, even if it is malformed further on, but not a log whose lines start with a time in brackets.
var brokenJSON = regexp.MustCompile(`^(\{|\[\s*[{\["])`)

// Format returns the file's format, or "" if that is not clear. A few bad lines among good ones do not change the answer.
func (t TextStart) Format() spec.InputFormat {
	const fewestPlainLines = 3
	isStructured := func(line []byte) bool { return OpensJSON(line) && json.Valid(line) }
	switch {
	case bytes.HasPrefix(t.text, []byte("WARC/1.")):
		return spec.WARC
	case len(t.lines) > 0 && isStructured(t.lines[0]):
		if 2*len(slices.DeleteFunc(slices.Clone(t.lines), isStructured)) > len(t.lines) {
			return ""
		}
		return spec.JSONLines
	case OpensJSON(t.text) && t.isJSON():
		return spec.JSON
	case brokenJSON.Match(t.text), slices.ContainsFunc(t.lines, isStructured), len(t.lines) > 0 && json.Valid(t.lines[0]):
		return ""
	case csvscan.IsTable(t.text):
		return spec.CSV
	case len(t.lines) >= fewestPlainLines && !slices.ContainsFunc(t.lines, json.Valid):
		return spec.Lines
	}
	return ""
}

// isJSON reports whether the text is a sequence of JSON values. The last may be incomplete if the file goes on.
func (t TextStart) isJSON() bool {
	for decoder := json.NewDecoder(bytes.NewReader(t.text)); ; {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) && !t.whole
		}
	}
}

// IsOneArray reports whether the file is an array of objects on one line. That is valid JSON Lines too, but with a single record.
func (t TextStart) IsOneArray() bool {
	elements, isArray := bytes.CutPrefix(t.text, []byte("["))
	return isArray && len(t.lines) <= 1 && bytes.HasPrefix(bytes.TrimSpace(elements), []byte("{")) && t.isJSON()
}

// HasOneLongLine reports whether the first line goes on beyond the top, so that JSON there may be a record or a whole document.
func (t TextStart) HasOneLongLine() bool { return len(t.lines) == 0 }

var contents = map[spec.InputFormat]string{
	spec.Lines:     "plain text",
	spec.CSV:       "CSV or TSV",
	spec.JSONLines: "JSON Lines",
	spec.JSON:      "a JSON array, or JSON with values of several lines",
	spec.WARC:      "WARC records",
}

// Mistaken returns the fault of a file that holds one format, and is read as another.
func Mistaken(holds, readAs spec.InputFormat) error {
	return textscan.Damage(-1, "holds %s, but is read as %q; set input.format = %q", contents[holds], readAs, holds)
}
