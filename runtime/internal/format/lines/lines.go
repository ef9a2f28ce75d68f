// Package lines implements the formats "lines" and "keyvalue", which follow Hadoop's.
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

// Format reads lines. If Keyed is set, each line is cut at a separator into a key and a value.
type Format struct {
	format.Text
	Keyed bool
}

// Traits implements [format.Format].
func (f Format) Traits() format.Traits { return format.Traits{Lines: true, Keyed: f.Keyed} }

// Open implements [format.Format].
func (f Format) Open(file *format.File, o desc.ReadOptions) (format.Reader, error) {
	r, err := Open(file, o.Delimiter)
	if f.Keyed {
		file.KeySeparator = []byte(cmp.Or(o.Separator, "\t"))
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
	searched  int64  // no delimiter starts before this offset
}

// Open moves to the first line that a split owns. It returns io.EOF if there is none.
func Open(f *format.File, delimiter string) (*Reader, error) {
	r := &Reader{text: f.Text, delimiter: []byte(delimiter)}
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
	// A fill can reveal where the listed bytes end, so the limit is checked again after each.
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
			record.Set(line, offset, nil)
			return nil
		case w.Err != nil:
			return w.Err
		}
	}
	return io.EOF
}

// Take implements [format.TextReader].
func (r *Reader) Take(room []byte) (lines []byte, offset int64) {
	if len(r.delimiter) > 0 {
		return nil, 0
	}
	return r.text.Take(room, textscan.WholeLines)
}
