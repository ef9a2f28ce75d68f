// Package lines is the formats "lines" and "keyvalue", which follow Hadoop's.
package lines

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// Format cuts each line at a separator if it is keyed.
type Format struct {
	format.Text
	Keyed bool
}

// Traits implements [format.Format].
func (f Format) Traits() format.Traits { return format.Traits{Keyed: f.Keyed} }

// Open implements [format.Format].
func (f Format) Open(file *format.File, o desc.ReadOptions) (format.Reader, error) {
	r, err := Open(file, o.Delimiter)
	if f.Keyed {
		r.separator = []byte(cmp.Or(o.Separator, "\t"))
	}
	if err == nil && o.RecordStart != "" {
		return openMultiline(r, file, o.RecordStart)
	}
	return r, err
}

// A Reader reads lines, or what lies between delimiters.
type Reader struct {
	text      *textscan.Window
	delimiter []byte // empty for LF, CRLF or CR
	separator []byte // nil unless lines have keys
	searched  int64  // no delimiter starts before this offset
	// Up to this index of the buffer, each terminator byte ends a record that needs no check.
	simpleEnd  int
	terminator byte
}

// Open moves to the first line that a split owns. It returns io.EOF if there is none.
func Open(f *format.File, delimiter string) (*Reader, error) {
	r := &Reader{text: f.Text, delimiter: []byte(delimiter), terminator: cmp.Or(delimiter, "\n")[0]}
	limit := min(f.End, textscan.NoLimit-OwnerDistance(delimiter)) + OwnerDistance(delimiter)
	if f.Start == 0 {
		r.text.Reset(f.Content, 0, limit)
		return r, nil
	}
	from, err := safeStart(f.Content, r.delimiter, f.Start)
	if err != nil {
		return r, err
	}
	f.Content.MoveTo(from)
	r.text.Reset(f.Content, from, limit)
	return r, r.skipTo(f.Start)
}

// Next implements [format.Reader].
func (r *Reader) Next(record *format.Record) error {
	w := r.text
	if pos := w.Pos; pos < r.simpleEnd {
		rest := w.Buf[pos:r.simpleEnd]
		if n := bytes.IndexByte(rest, r.terminator); n >= 0 {
			w.Pos = pos + n + 1
			r.set(record, rest[:n:n], w.Base+int64(pos))
			return nil
		}
	}
	return r.nextChecked(record)
}

func (r *Reader) set(record *format.Record, line []byte, offset int64) {
	record.Raw, record.Value, record.Offset = line, line, offset
	if r.separator != nil {
		key, value, _ := bytes.Cut(line, r.separator)
		record.Key, record.Value = key[:len(key):len(key)], value
	}
}

// nextChecked takes the records at an edge: of the buffer, the split or the file, or next to a CR.
func (r *Reader) nextChecked(record *format.Record) error {
	w := r.text
	r.simpleEnd = 0
	// A fill can reveal where the listed bytes end, so each round asks again.
	for offset := w.Offset(); offset < w.Limit; w.Fill() {
		at, width := r.find()
		last := width == 0 && errors.Is(w.Err, io.EOF)
		if last {
			at = w.End
		}
		line := w.Buf[w.Pos:at:at]
		if offset == 0 {
			line = bytes.TrimPrefix(line, []byte(textscan.UTF8Mark))
		}
		switch {
		case len(line) > w.MaxRecord && (width > 0 || last || offset > 0 || at >= len(textscan.UTF8Mark)):
			return w.TooLong(offset, "input.delimiter and input.format")
		case width > 0, last && len(line) > 0:
			w.Pos = at + width
			r.set(record, line, offset)
			r.findSimpleEnd()
			return nil
		case w.Err != nil:
			return w.Err
		}
	}
	return io.EOF
}

// findSimpleEnd works out how far Next may go unchecked.
func (r *Reader) findSimpleEnd() {
	w := r.text
	end := min(w.End, w.Pos+w.MaxRecord)
	if len(r.delimiter) == 0 {
		end = min(end, w.NextCR())
	}
	if len(r.delimiter) <= 1 {
		r.simpleEnd = int(min(int64(end), w.Limit-w.Base))
	}
}

// Block implements [format.BlockReader].
func (r *Reader) Block(readsFields bool) (lines []byte, offset int64) {
	if readsFields || r.separator != nil || len(r.delimiter) > 0 {
		return nil, 0
	}
	base := r.text.Base
	if lines, offset = r.text.Block(0, nil); r.text.Base != base {
		r.simpleEnd = 0
	}
	return lines, offset
}
