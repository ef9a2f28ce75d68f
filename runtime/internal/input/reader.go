package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/plugin-sdk/wire/jsonscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

const (
	utf8Mark  = "\xef\xbb\xbf"
	unlimited = math.MaxInt / 4 // leaves room for sums
)

// A Reader reads the records of one split after another, and keeps its buffers between them.
type Reader struct {
	// The current record. The slices are valid until the next call of Next, Open or Close.
	Key, Value []byte
	Raw        []byte // the whole record, without its terminator
	Offset     int64  // in the decoded content
	// Malformed says why the record is not of the format. Its text follows "the record", as in "is not JSON".
	Malformed error

	// Up to this index of the buffer, each terminator byte ends a record that needs no check.
	simpleEnd  int
	terminator byte
	separator  []byte // nil for lines
	scan       scanner
	maxRecord  int

	options desc.ReadOptions
	table   *wire.Table // nil unless the records are CSV rows
	json    jsonscan.Scanner

	leastBlock int
	blockFrom  int64 // no block is looked for before this offset
	inBlock    bool  // the last lines went as a block

	source     source
	split      desc.Split
	splittable bool
	limit      int64 // the split owns no record from this offset on
	reading    bool
	err        error
}

// NewReader returns a Reader with no split open.
func NewReader(o desc.ReadOptions) *Reader {
	if o.Format == spec.CSV {
		o.Delimiter = ""
	}
	r := &Reader{options: o, terminator: cmp.Or(o.Delimiter, "\n")[0], maxRecord: unlimited, leastBlock: leastBlock}
	if o.MaxRecord > 0 {
		r.maxRecord = int(min(o.MaxRecord, unlimited))
	}
	if o.Format == spec.KeyValue {
		r.separator = []byte(cmp.Or(o.Separator, "\t"))
	}
	r.scan.delimiter = []byte(o.Delimiter)
	r.scan.usualSize = startingBuffer
	r.scan.maxSize = r.maxRecord + len(utf8Mark) + len(o.Delimiter) + len("\r\n")
	if o.Format == spec.CSV {
		r.scan.maxSize = max(r.scan.maxSize, topBytes)
	}
	return r
}

// Open closes the previous split and moves to just before the first record of s.
func (r *Reader) Open(s desc.Split) error {
	r.Close()
	r.split, r.splittable = s, s.File.Splittable()
	if r.err = r.open(); r.err != nil {
		r.Close()
	}
	return r.err
}

func (r *Reader) open() error {
	s := r.split
	if err := r.source.open(s); err != nil {
		return err
	}
	r.reading, r.limit = true, noOffset
	switch r.options.Format {
	case spec.CSV:
		return r.openRows()
	case spec.Files:
		return nil
	}
	if r.splittable {
		r.limit = s.Start + s.Length + r.scan.ownerDistance()
	}
	from, err := r.scan.safeStart(r.source.disk.file, s.Start)
	if err != nil {
		return accessError(s.File.Path, err)
	}
	if from > 0 {
		r.source.seek(from)
	}
	r.scan.reset(&r.source, from)
	if s.Start > 0 && !r.scan.skipTo(s.Start, r.limit) {
		r.finish(r.scan.err)
		return r.err
	}
	return nil
}

// Next moves to the next record. When it returns false, Err says whether the split was read whole.
func (r *Reader) Next() bool {
	s := &r.scan
	if pos := s.pos; pos < r.simpleEnd {
		rest := s.buf[pos:r.simpleEnd]
		if n := bytes.IndexByte(rest, r.terminator); n >= 0 {
			s.pos = pos + n + 1
			r.Offset = s.base + int64(pos)
			r.Raw, r.Value = rest[:n:n], rest[:n:n]
			if r.separator != nil {
				r.cutKey()
			}
			return true
		}
	}
	return r.nextOfFormat()
}

func (r *Reader) nextOfFormat() bool {
	if !r.reading {
		return false
	}
	switch r.options.Format {
	case spec.CSV:
		return r.nextRow()
	case spec.JSONLines:
		return r.nextJSON()
	case spec.Files:
		return r.nextPath()
	}
	return r.nextChecked()
}

// nextPath gives the one record of a file that the mapper opens itself.
func (r *Reader) nextPath() bool {
	if r.Raw != nil {
		return r.finish(nil)
	}
	r.Raw = []byte(r.split.File.Path)
	r.Value, r.Offset = r.Raw, 0
	return true
}

// nextChecked takes the records at an edge: of the buffer, the split or the file, or next to a CR.
func (r *Reader) nextChecked() bool {
	s := &r.scan
	r.simpleEnd, r.Offset = 0, s.offset()
	// A fill can reveal where the listed bytes end, so each round asks again.
	for r.Offset < min(r.limit, r.source.listedEnd) {
		at, width := s.find()
		last := width == 0 && errors.Is(s.err, io.EOF)
		if last {
			at = s.end
		}
		record := s.buf[s.pos:at:at]
		if r.Offset == 0 {
			record = bytes.TrimPrefix(record, []byte(utf8Mark))
		}
		switch {
		case len(record) > r.maxRecord && (width > 0 || last || r.Offset > 0 || at >= len(utf8Mark)):
			return r.finish(r.tooLong())
		case width > 0, last && len(record) > 0:
			s.pos = at + width
			r.accept(record)
			return true
		case s.err != nil:
			return r.finish(s.err)
		}
		s.fill()
	}
	return r.finish(nil)
}

// accept makes record the current one, and works out how far Next may go unchecked.
func (r *Reader) accept(record []byte) {
	r.Raw, r.Value = record, record
	if r.separator != nil {
		r.cutKey()
	}
	if r.options.Format == spec.JSONLines {
		return
	}
	s := &r.scan
	end := min(s.end, s.pos+r.maxRecord)
	switch len(s.delimiter) {
	case 0:
		end = min(end, s.nextCR)
	case 1:
	default:
		return
	}
	r.simpleEnd = int(min(int64(end), min(r.limit, r.source.listedEnd)-s.base))
}

func (r *Reader) cutKey() {
	key, value, _ := bytes.Cut(r.Raw, r.separator)
	r.Key, r.Value = key[:len(key):len(key)], value
}

func (r *Reader) tooLong() error {
	problem := fmt.Sprintf("the record is longer than runtime.max_record (%d bytes); raise that, or check input.delimiter", r.maxRecord)
	return &Error{Path: r.split.File.Path, Offset: r.Offset, Problem: problem}
}

// finish ends the split and returns false. A change to the file comes first, as it explains any other fault.
func (r *Reader) finish(err error) bool {
	r.err = cmp.Or(r.source.verify(), unlessEOF(err))
	r.Close()
	return false
}

// Err returns what stopped the reading of the split, if anything did.
func (r *Reader) Err() error { return r.err }

// Consumed returns how much of the split's length on disk has been read: all of it once the split is closed.
func (r *Reader) Consumed() int64 {
	switch {
	case !r.reading:
		return r.split.Length
	case r.splittable:
		return min(r.scan.offset()-r.split.Start, r.split.Length)
	}
	return min(r.source.disk.offset, r.split.Length)
}

// Close releases the file and a buffer that has grown. The Reader can be opened again.
func (r *Reader) Close() {
	r.source.close()
	r.scan.reset(nil, 0)
	r.Key, r.Value, r.Raw, r.Malformed = nil, nil, nil, nil
	r.reading, r.simpleEnd, r.blockFrom, r.inBlock = false, 0, 0, false
}
