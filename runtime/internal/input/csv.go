package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/escape"
)

const quoteRule = `inside quotes, write a quote as ""`

// Table describes the open split's rows, or is nil unless they are CSV.
func (r *Reader) Table() *wire.Table { return r.table }

// openRows reads the top of the file, then moves to the split's first row.
func (r *Reader) openRows() error {
	s := r.split
	if s.FirstRow < s.Start {
		return fmt.Errorf("input %s: the split at offset %d was not aligned", escape.Name(s.File.Path), s.Start)
	}
	r.scan.reset(&r.source, 0)
	if err := r.readTop(); err != nil {
		r.finish(err)
		return r.err
	}
	if r.splittable {
		r.limit = s.Start + s.Length
	}
	if s.FirstRow > r.scan.offset() {
		r.source.seek(s.FirstRow)
		r.scan.reset(&r.source, s.FirstRow)
	}
	return nil
}

// takeRow consumes a row, empty or not, and makes it Raw. It returns io.EOF after the split's last.
func (r *Reader) takeRow(separator byte) (row, error) {
	s := &r.scan
	r.Offset = s.offset()
	for r.Offset < min(r.limit, r.source.listedEnd) {
		found := s.findRow(separator)
		last := found.width == 0 && errors.Is(s.err, io.EOF)
		r.Raw = s.buf[s.pos:found.end:found.end]
		switch tooLong := len(r.Raw) > r.maxRecord; {
		case found.unclosed >= 0 && tooLong:
			return found, r.unclosed(found, fmt.Sprintf("is not closed within runtime.max_record (%d bytes); raise that, or", r.maxRecord))
		case tooLong:
			return found, r.tooLong()
		case found.unclosed >= 0 && last && bytes.ContainsAny(bytes.TrimSpace(s.buf[found.unclosed:s.end]), "\r\n"):
			// As one bad record, it could be skipped with all the rows that it has swallowed.
			return found, r.unclosed(found, "is never closed;")
		case found.width > 0, last && len(r.Raw) > 0:
			s.pos = found.end + found.width
			return found, nil
		case s.err != nil:
			return found, s.err
		}
		s.want(2*(s.end-s.pos) + 1) // doubling keeps the search of a long row linear
	}
	return row{}, io.EOF
}

func (r *Reader) unclosed(found row, problem string) error {
	return r.faultAt(r.scan.base+int64(found.unclosed), "the quote that opens here %s close it (%s)", problem, quoteRule)
}

func (r *Reader) faultAt(offset int64, format string, args ...any) error {
	return &Error{Path: r.split.File.Path, Offset: offset, Problem: fmt.Sprintf(format, args...)}
}

func (r *Reader) nextRow() bool {
	separator := r.table.Separator
	for !r.takePlainRow(separator) {
		found, err := r.takeRow(separator)
		if err != nil {
			return r.finish(err)
		}
		if r.table.IsEmpty(r.Raw) {
			continue
		}
		r.Value, r.Malformed = r.Raw, nil
		if found.fields != r.table.Fields || found.broken > 0 || found.unclosed >= 0 {
			r.Malformed = r.flaw(found)
		}
		break
	}
	return true
}

// takePlainRow is the usual case, without the bookkeeping: a whole line in the buffer, with the
// header's number of fields and neither a quote nor a CR. BenchmarkFormats measures it.
func (r *Reader) takePlainRow(separator byte) bool {
	s := &r.scan
	plain := min(s.nextQuote, s.nextCR, s.end)
	if s.pos >= plain {
		return false
	}
	n, offset := bytes.IndexByte(s.buf[s.pos:plain], '\n'), s.offset()
	if n <= 0 || n > r.maxRecord || offset >= min(r.limit, r.source.listedEnd) {
		return false
	}
	line := s.buf[s.pos:][:n:n]
	if line[0] == separator || line[0] == ' ' || r.table.Fields != 1+bytes.Count(line, []byte{separator}) {
		return false
	}
	s.pos += n + 1
	r.Raw, r.Value, r.Offset, r.Malformed = line, line, offset, nil
	return true
}

// flaw says what is wrong with the current row, if anything.
func (r *Reader) flaw(found row) error {
	switch {
	case found.unclosed >= 0:
		return fmt.Errorf("has a quote that opens at offset %d and is never closed: close it (%s)", r.scan.base+int64(found.unclosed), quoteRule)
	case found.broken > 0:
		return fmt.Errorf("has text after the closing quote of field %d: %s", found.broken, quoteRule)
	}
	return r.table.CheckFields(r.Raw, found.fields)
}
