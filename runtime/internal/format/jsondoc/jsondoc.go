// Package jsondoc is the format "json": the elements of arrays, or values that follow one another.
// It holds one record at a time, however large the document around it.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/spec"
)

// Format is aligned, since only a pass from the top can tell how deeply a byte is nested.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Lines: true, Fields: true, Aligned: true} }

// Open implements [format.Format].
func (Format) Open(f *format.File, o desc.ReadOptions) (format.Reader, error) {
	r := &reader{text: f.Text, end: f.End, records: o.Records, inArray: f.Entry.InArray, separated: true, found: true}
	if o.Records != "" {
		r.path = splitPath(o.Records)
	}
	if r.inArray {
		r.depth = len(r.path)
	}
	if f.Entry.Offset >= f.End {
		return nil, io.EOF
	}
	if f.Entry.Offset > 0 {
		f.Content.MoveTo(f.Entry.Offset)
	}
	r.text.Reset(f.Content, f.Entry.Offset, textscan.NoLimit)
	if f.Entry.Offset > 0 {
		return r, nil
	}
	r.text.Want(1)
	if !format.OpensJSON(r.text.Rest()) {
		if holds := format.ReadTop(r.text).Format(); holds == spec.CSV || holds == spec.WARC || holds == spec.Lines {
			return r, format.Mistaken(holds, spec.JSON)
		}
	}
	return r, nil
}

// splitPath cuts at each dot that has no backslash before it.
func splitPath(path string) (names []string) {
	for name := range strings.SplitSeq(strings.ReplaceAll(path, `\.`, "\x00"), ".") {
		names = append(names, strings.ReplaceAll(name, "\x00", "."))
	}
	return names
}

type reader struct {
	text    *textscan.Window
	end     int64 // the end of the split
	records string
	path    []string // the member names that lead to the array in each document

	depth     int   // how many objects of the path are open
	document  int64 // where the current document began
	found     bool  // the current document's array has been found
	inArray   bool
	separated bool // an element may follow

	open    []byte // the closing brackets that a value awaits
	scanner jsonscan.Scanner
	compact []byte
}

func (r *reader) Next(record *format.Record) error {
	if err := r.seekRecord(); err != nil {
		return err
	}
	offset := r.text.Offset()
	if offset >= min(r.end, r.text.Limit) {
		return io.EOF
	}
	value, spaced, err := r.takeValue(true)
	r.separated = false
	switch {
	case err != nil:
		return err
	case !r.scanner.Scan(value, nil):
		record.Set(value, offset, fmt.Errorf("is not JSON (%w)", jsonscan.Flaw(value)))
	case spaced:
		r.compact = appendCompact(r.compact[:0], value)
		record.Set(r.compact[:len(r.compact):len(r.compact)], offset, nil)
	default:
		record.Set(value, offset, nil)
	}
	return nil
}

func (r *reader) SkipTo(offset int64) (desc.FirstRecord, error) {
	for {
		if err := r.seekRecord(); err != nil || r.text.Offset() >= offset {
			return desc.FirstRecord{Offset: r.text.Offset(), InArray: r.inArray}, err
		}
		if _, _, err := r.takeValue(false); err != nil {
			return desc.FirstRecord{}, err
		}
		r.separated = false
	}
}

// seekRecord consumes all that lies before the next record.
func (r *reader) seekRecord() error {
	for w := r.text; ; {
		c, err := r.peek()
		switch {
		case errors.Is(err, io.EOF) && (r.inArray || r.depth > 0):
			return cutShort(w.Offset())
		case err != nil:
			return err
		case r.inArray && c == ']':
			w.Pos, r.inArray = w.Pos+1, false
		case r.inArray && c == ',' && !r.separated:
			w.Pos, r.separated = w.Pos+1, true
		case r.inArray && !r.separated:
			return r.unexpected(c, "a comma or ]")
		case r.inArray:
			return r.expectValue(c)
		case r.depth > 0:
			err = r.takeMember(c)
		case c == textscan.UTF8Mark[0] && r.skipMark():
		case r.path != nil && c == '{':
			r.depth, r.document, r.found = 1, w.Offset(), false
			w.Pos++
		case r.path != nil:
			return textscan.Damage(w.Offset(), "input.records is %q, and this is no object that could hold it; for an array by itself, leave that out", r.records)
		case c == '[':
			w.Pos, r.inArray, r.separated = w.Pos+1, true, true
		default:
			return r.expectValue(c)
		}
		if err != nil {
			return err
		}
	}
}

// takeMember consumes a comma, a closing brace or a member in an object on the path. If the member is the next on the path, it
// enters the member instead.
func (r *reader) takeMember(c byte) error {
	w := r.text
	switch c {
	case ',':
		w.Pos++
		return nil
	case '}':
		if w.Pos, r.depth = w.Pos+1, r.depth-1; r.depth == 0 && !r.found {
			return textscan.Damage(r.document, "the document has no array %q; correct input.records", r.records)
		}
		return nil
	case '"':
	default:
		return r.unexpected(c, "a name in quotes")
	}
	name, _, err := r.takeValue(true)
	if err != nil {
		return err
	}
	wanted := r.scanner.Scan(name, nil) && string(jsonscan.AppendUnquoted(nil, name[1:len(name)-1])) == r.path[r.depth-1]
	if c, err = r.peekInside(); err != nil {
		return err
	} else if c != ':' {
		return r.unexpected(c, "a colon")
	}
	w.Pos++
	c, err = r.peekInside()
	switch last := r.depth == len(r.path); {
	case err != nil:
		return err
	case wanted && last && c == '[':
		w.Pos, r.inArray, r.separated, r.found = w.Pos+1, true, true, true
		return nil
	case wanted && !last && c == '{':
		w.Pos, r.depth = w.Pos+1, r.depth+1
		return nil
	case wanted && last && c == 'n': // Go writes an empty list as null
		r.found = true
	}
	if err := r.expectValue(c); err != nil {
		return err
	}
	_, _, err = r.takeValue(false)
	return err
}

// peek consumes space, and returns the byte after it.
func (r *reader) peek() (byte, error) {
	for w := r.text; ; w.Fill() {
		for ; w.Pos < w.End; w.Pos++ {
			if c := w.Buf[w.Pos]; classes[c] != space {
				return c, nil
			}
		}
		if w.Err != nil {
			return 0, w.Err
		}
	}
}

func (r *reader) peekInside() (byte, error) {
	c, err := r.peek()
	if errors.Is(err, io.EOF) {
		err = cutShort(r.text.Offset())
	}
	return c, err
}

func (r *reader) skipMark() bool {
	r.text.Want(len(textscan.UTF8Mark))
	rest, found := bytes.CutPrefix(r.text.Rest(), []byte(textscan.UTF8Mark))
	r.text.Pos = r.text.End - len(rest)
	return found
}

func (r *reader) expectValue(c byte) error {
	if classes[c] == closer || classes[c] == comma {
		return r.unexpected(c, "a value")
	}
	return nil
}

func (r *reader) unexpected(c byte, wanted string) error {
	return textscan.Damage(r.text.Offset(), "the JSON has %q where it needs %s", c, wanted)
}

func cutShort(offset int64) error {
	return textscan.Damage(offset, "the JSON is cut short, or lacks a closing quote or bracket")
}
