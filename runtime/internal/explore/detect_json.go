package explore

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/jsonscan"
)

// isJSONLines reports whether most lines are each a record, and not the elements of a document. Unless the file is named as JSON
// Lines, a single line that is mostly an array of objects counts as a document too.
func isJSONLines(text []byte, isNamedSo bool) bool {
	var scanner jsonscan.Scanner
	lines := slices.DeleteFunc(bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), func(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 })
	isRecord := func(line []byte) bool {
		line = bytes.TrimSpace(line)
		isTuple := line[0] == '[' && len(lines) > 1 && !bytes.HasPrefix(line, []byte("[{"))
		return (line[0] == '{' || isTuple) && scanner.Scan(line, nil)
	}
	if len(lines) == 0 || !isRecord(lines[0]) && startsDocument(text) {
		return false
	}
	records := 0
	for _, line := range lines {
		if isRecord(line) {
			records++
		}
	}
	return isNamedSo || 2*records >= len(lines) && recordsIn(text) == ""
}

// decoderOf returns a decoder of the text. It replaces the NaN and Infinity that Python writes, which encoding/json does not read,
// with numbers of the same length.
func decoderOf(text []byte) *json.Decoder {
	return json.NewDecoder(bytes.NewReader(notFinite.ReplaceAllFunc(text, func(word []byte) []byte {
		letters := bytes.IndexAny(word, "NI")
		return slices.Concat(word[:letters], bytes.Repeat([]byte("1"), len(word)-letters))
	})))
}

var notFinite = regexp.MustCompile(`[:,\[]\s*-?(NaN|Infinity)`)

// startsDocument reports whether a text starts with an array or an object that is sound as far as it goes, and that is
// not a line of JSON Lines or the start of a log's line, as in "[1] started".
func startsDocument(text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	decoder := decoderOf(text)
	var first json.RawMessage
	if err := decoder.Decode(&first); err != nil {
		const soundStart = 256
		syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
		return !isSyntax && (text[0] == '[' || bytes.ContainsAny(text, "\r\n") || len(text) > soundStart) ||
			isSyntax && syntax.Offset > soundStart && bytes.Count(text[:syntax.Offset], []byte("\n")) > 1
	}
	after := bytes.TrimLeft(text[decoder.InputOffset():], " \t")
	if len(after) > 0 && (after[0] == '{' || after[0] == '[') {
		return bytes.Contains(first, []byte(`":`))
	}
	endsLine := len(after) == 0 || after[0] == '\n' || after[0] == '\r'
	return endsLine && (first[0] == '[' || bytes.ContainsAny(first, "\r\n") || recordsIn(text) != "")
}

// recordsIn returns the value of input.records for a text that starts one document, most of which is an array of objects.
func recordsIn(text []byte) string {
	f := arrayFinder{decoder: decoderOf(text)}
	if opening, _ := f.decoder.Token(); opening != json.Delim('{') {
		return ""
	}
	err := f.walkObject(nil)
	if err == nil && f.decoder.More() { // several documents are the records themselves
		return ""
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) || 2*f.size < int64(len(text)) {
		return ""
	}
	return strings.Join(f.path, ".")
}

// An arrayFinder finds the largest array of objects that is nested only in objects.
type arrayFinder struct {
	decoder *json.Decoder
	path    []string
	size    int64
}

// walkObject reads an object whose opening brace has been consumed.
func (f *arrayFinder) walkObject(path []string) error {
	for f.decoder.More() {
		key, err := f.decoder.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		inner := append(slices.Clip(path), strings.ReplaceAll(name, ".", `\.`))
		opening, err := f.decoder.Token()
		switch opening {
		case json.Delim('{'):
			err = f.walkObject(inner)
		case json.Delim('['):
			err = f.walkArray(inner)
		}
		if err != nil {
			return err
		}
	}
	_, err := f.decoder.Token()
	return err
}

func (f *arrayFinder) walkArray(path []string) error {
	start := f.decoder.InputOffset()
	for f.decoder.More() {
		var element json.RawMessage
		if err := f.decoder.Decode(&element); err != nil {
			return err
		}
		if size := f.decoder.InputOffset() - start; element[0] == '{' && size > f.size {
			f.path, f.size = path, size
		}
	}
	_, err := f.decoder.Token()
	return err
}
