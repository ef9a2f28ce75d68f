// Package csvscan is mrt's parser of CSV, for inputs, side files and tests. Whatever a file's dialect, it gives rows in
// standard CSV, which [wire.FieldCutter] takes apart.
package csvscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

const quoteRule = `inside quotes, write a quote as ""; if the file writes \", set input.escape = "backslash"; if its quotes are plain text, set input.quoting = false`

// Options are the settings of [input] for CSV.
type Options struct {
	Separator string // if empty, it is detected from the file
	Header    bool
	SkipRows  int
	Columns   []string // the names of the columns, for a file with no header
	NullRows  bool     // see [wire.CSVLayout]
	// If neither of these is set, quotes enclose fields, and an ambiguous quote is an error.
	NoQuoting, SureQuoting bool
	Backslash, ShortRows   bool
	// NoSettings is for files that have no settings in the spec. If several separators fit, it takes the one that gives the most fields,
	// where the error would ask for a setting.
	NoSettings bool
}

// A Reader reads the rows in a window.
type Reader struct {
	// The current row, which is valid until the next is read.
	Row    []byte
	Offset int64
	Flaw   error // its text completes a sentence that starts with "the record"

	Table *wire.CSVLayout
	// Warn, if set, is told of anything that may not be read as its writer meant it.
	Warn func(kind string, offset int64, text string)

	Options
	dialect
	text     *textscan.Window
	written  []byte // the current row, as the file has it
	standard []byte
	width    int    // the fields of the header, or of the first row
	header   []byte // the header as it is written, or nil if a row that equals it might be data
	rarest   int    // the index of the header's byte that is rarest in the rows
	masks    []textscan.Masks
}

// Open reads all that lies above the first record of the file in a window.
func Open(text *textscan.Window, o Options) (*Reader, error) {
	r := &Reader{Options: o, text: text, Table: &wire.CSVLayout{Separator: ',', NullRows: o.NullRows}}
	r.dialect = dialect{separator: []byte(","), quoting: !o.NoQuoting, backslash: o.Backslash}
	return r, r.readTop()
}

// Next moves to the next row that is not empty. It returns io.EOF after the last.
func (r *Reader) Next() error {
	for {
		found, err := r.takeRow()
		if err != nil {
			return err
		}
		if r.Table.IsFiller(r.Row) {
			continue
		}
		if r.header != nil && bytes.Equal(bytes.TrimPrefix(r.written, []byte(textscan.UTF8Mark)), r.header) {
			if r.Warn != nil {
				r.Warn("header", r.Offset, "the header stands here again, as in files that were joined, and is passed over")
			}
			continue
		}
		r.Flaw = nil
		if r.ShortRows && found.fields < r.Table.Fields && found.broken == 0 && found.unclosed < 0 {
			r.standard = append(append(r.standard[:0], r.Row...), bytes.Repeat([]byte{r.Table.Separator}, r.Table.Fields-found.fields)...)
			r.Row = r.standard
		} else if found.fields != r.Table.Fields || found.broken > 0 || found.unclosed >= 0 {
			r.Flaw = r.flaw(found)
		}
		if found.multiline && r.Flaw == nil && r.quoting && !r.SureQuoting && r.looksLikeRows(r.written, r.width) {
			return textscan.Misfit(r.Offset, "quotes make one row of several lines that look like rows; if the file's quotes are plain text, set input.quoting = false, and if they enclose fields, input.quoting = true")
		}
		return nil
	}
}

// takeRow consumes a row, empty or not. It returns io.EOF after the last.
func (r *Reader) takeRow() (row, error) {
	w := r.text
	for r.Offset = w.Offset(); r.Offset < w.Limit; w.Want(2*(w.End-w.Pos) + 1) { // doubling keeps the search of a long row linear
		found := r.cut(w, nil)
		last, written := found.width == 0 && errors.Is(w.Err, io.EOF), w.Buf[w.Pos:found.end]
		switch tooLong := len(written) > w.MaxRecord; {
		case found.unclosed >= 0 && tooLong:
			return found, textscan.Misfit(w.Base+int64(found.unclosed), "the quote that opens here is not closed within runtime.max_record (%d bytes); raise that, or close it (%s)", w.MaxRecord, quoteRule)
		case tooLong:
			return found, w.TooLong(r.Offset, "input.format")
		case found.unclosed >= 0 && last && bytes.ContainsAny(bytes.TrimSpace(w.Buf[found.unclosed:w.End]), "\r\n"):
			// If this counted as one bad record, skipping it would silently drop all the rows after the quote.
			return found, textscan.Damage(w.Base+int64(found.unclosed), "the quote that opens here is never closed; close it (%s)", quoteRule)
		case found.width > 0, last && len(written) > 0:
			return r.accept(found), nil
		case w.Err != nil:
			return found, w.Err
		}
	}
	return row{}, io.EOF
}

// accept consumes a row. If a stray quote has stretched a bad row over the rows below it, only its first line is consumed.
func (r *Reader) accept(found row) row {
	w := r.text
	if found.multiline && r.quoting && (found.broken > 0 || found.fields != r.width && r.Header) && r.looksLikeRows(w.Buf[w.Pos:found.end], r.width) {
		w.Rewind()
		end, width := w.LineEnd(w.Pos)
		found = row{end: end, width: width, unclosed: w.Pos + r.cut(textscan.Over(w.Buf[w.Pos:end]), nil).unclosed}
	}
	r.written, w.Pos = w.Buf[w.Pos:found.end:found.end], found.end+found.width
	r.Row = r.written
	if found.nonstandard && found.broken == 0 && found.unclosed < 0 {
		r.standard = r.appendStandard(r.standard[:0], r.written)
		r.Row = r.standard[:len(r.standard):len(r.standard)]
	}
	return found
}

// flaw says what is wrong with the current row, if anything.
func (r *Reader) flaw(found row) error {
	switch {
	case found.unclosed >= 0:
		return fmt.Errorf("has a quote that opens at offset %d and is not closed: close it (%s)", r.text.Base+int64(found.unclosed), quoteRule)
	case found.broken > 0:
		return fmt.Errorf("has text after the closing quote of field %d: %s", found.broken, quoteRule)
	}
	return r.Table.CheckFields(r.Row, found.fields)
}

// SkipTo consumes the rows that begin before an offset.
func (r *Reader) SkipTo(offset int64) error {
	for w := r.text; w.Offset() < offset; {
		w.Pos += r.wholeRows(w.Buf[w.Pos:min(int64(w.End), offset-w.Base)])
		if w.Offset() < offset {
			if _, err := r.takeRow(); err != nil {
				return err
			}
		}
	}
	return nil
}
