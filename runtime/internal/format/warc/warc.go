// Package warc is the format "warc": the web archives of ISO 28500, in versions 1.0 and 1.1, and WET and WAT files with them.
//
// A record is a line such as "WARC/1.1", headers up to an empty line, a block of Content-Length bytes, and two line ends.
// The block may hold anything, whole records too, so only its length says where the next record starts.
package warc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

const (
	magic = "WARC/"
	// longestHeader is far above what crawlers write. A window has at least this much room, whatever runtime.max_record is.
	longestHeader = 60 << 10
)

// Format is aligned, since only a pass from the top can tell whether a line lies in a block.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Fields: true, Aligned: true} }

// Open implements [format.Format].
func (Format) Open(f *format.File, o desc.ReadOptions) (format.Reader, error) {
	r := &reader{text: f.Text, end: f.End, row: newRowEncoder(o.Fields)}
	r.record.maxBody = f.Text.MaxRecord
	if o.Fields != nil {
		f.Layout = &r.row.layout
	}
	if f.Entry.Offset >= f.End {
		return nil, io.EOF
	}
	if f.Entry.Offset > 0 {
		f.Content.MoveTo(f.Entry.Offset)
	}
	r.text.Reset(f.Content, f.Entry.Offset, textscan.NoLimit)
	return r, nil
}

type reader struct {
	text *textscan.Window
	end  int64 // the end of the split
	row  *rowEncoder

	record  record
	offset  int64  // the offset of that record
	lineEnd string // the line end of its first line
	header  []byte // a copy of its header, since the window moves on to the block
	start   []byte // a copy of the start of its block, if the rest is skipped
}

// A record is the WARC record that is being read.
type record struct {
	headers headers
	length  int64
	block   []byte // the block, or as much of its start as the row needs
	http    message
	maxBody int
}

func (r *reader) Next(out *format.Record) error {
	if err := r.seekRecord(); err != nil {
		return err
	}
	if r.offset >= r.end {
		return io.EOF
	}
	flaw, err := r.takeHeader()
	if err != nil {
		return err
	}
	wanted := min(r.row.needs, r.record.length)
	if r.row.needs != wholeBlock {
		wanted = min(wanted, int64(max(r.text.MaxRecord, longestHeader)))
	} else if wanted > int64(r.text.MaxRecord) {
		wanted, flaw = 0, fmt.Errorf("has a payload of %d bytes, which is longer than runtime.max_record (%d bytes); raise that", r.record.length, r.text.MaxRecord)
	}
	if err := r.takeBlock(int(wanted)); err != nil {
		return err
	}
	value, err := r.row.encode(&r.record)
	if flaw == nil {
		flaw = err
	}
	out.Set(value, r.offset, flaw)
	return nil
}

// SkipTo implements [format.Aligner].
func (r *reader) SkipTo(offset int64) (desc.FirstRecord, error) {
	for {
		if err := r.seekRecord(); err != nil || r.offset >= offset {
			return desc.FirstRecord{Offset: r.offset}, err
		}
		if _, err := r.takeHeader(); err != nil {
			return desc.FirstRecord{}, err
		}
		if err := r.takeBlock(0); err != nil {
			return desc.FirstRecord{}, err
		}
	}
}

// seekRecord consumes the empty lines before the next record.
func (r *reader) seekRecord() error {
	for w, before := r.text, r.offset; ; w.Pos++ {
		w.Want(len(magic))
		r.offset = w.Offset()
		switch rest := w.Rest(); {
		case r.offset >= w.Limit:
			return io.EOF
		case bytes.HasPrefix(rest, []byte(magic)):
			return nil
		case len(rest) == 0:
			return w.Err
		case rest[0] == '\r', rest[0] == '\n':
		case r.offset == 0 && bytes.HasPrefix(rest, []byte(textscan.UTF8Mark)):
			w.Pos += len(textscan.UTF8Mark) - 1
		case bytes.HasPrefix([]byte(magic), rest):
			return r.cutShort()
		case r.lineEnd == "":
			return textscan.Damage(r.offset, `it does not start with a line such as "WARC/1.1", so it is no WARC file; check input.format`)
		default:
			return textscan.Damage(before, "the WARC record is followed by no other at offset %d; its Content-Length may be wrong", r.offset)
		}
	}
}

// takeHeader consumes all that comes before the block. A flaw makes only this record bad, whereas an error ends the file.
func (r *reader) takeHeader() (flaw, err error) {
	w := r.text
	size := headerSize(w.Rest())
	for size < 0 && len(w.Rest()) <= longestHeader {
		if w.Err != nil {
			return nil, r.cutShort()
		}
		w.Want(2 * len(w.Rest()))
		size = headerSize(w.Rest())
	}
	if size < 0 || size > longestHeader {
		return nil, textscan.Damage(r.offset, "the WARC record's headers do not end within %d KiB", longestHeader>>10)
	}
	r.header = append(r.header[:0], w.Rest()[:size]...)
	w.Pos += size
	version, lines, _ := bytes.Cut(r.header, []byte("\n"))
	r.lineEnd = "\n"
	if bytes.HasSuffix(version, []byte("\r")) {
		r.lineEnd = "\r\n"
	}
	if stray := r.record.headers.parse(lines); stray != nil {
		flaw = fmt.Errorf("has a header with no colon: %.80q", stray)
	}
	length, found := r.record.headers.get("Content-Length")
	if !found {
		return nil, textscan.Damage(r.offset, "the WARC record has no Content-Length")
	}
	n, err := strconv.ParseUint(string(length), 10, 62)
	if err != nil {
		return nil, textscan.Damage(r.offset, "the WARC record's Content-Length is %.40q, which is no number of bytes", length)
	}
	r.record.length = int64(n)
	return flaw, nil
}

// takeBlock consumes the block and the line ends after it, and keeps the wanted number of its first bytes.
func (r *reader) takeBlock(wanted int) error {
	w, ending := r.text, 2*len(r.lineEnd)
	w.Want(wanted + ending)
	if len(w.Rest()) < wanted {
		return r.cutShort()
	}
	r.record.block = w.Rest()[:wanted]
	left := r.record.length
	if left > int64(wanted) {
		r.start = append(r.start[:0], r.record.block...)
		r.record.block = r.start
		for ; left > int64(len(w.Rest())); w.Fill() {
			if w.Err != nil {
				return r.cutShort()
			}
			left, w.Pos = left-int64(len(w.Rest())), w.End
		}
	}
	w.Pos += int(left)
	if r.record.length == 0 { // an empty block cannot be corrupt, and some writers leave out its line ends
		return nil
	}
	w.Want(ending) // this cannot move a block that lies in the window, since its line ends were read with it
	if len(w.Rest()) < ending {
		return r.cutShort()
	}
	if after := w.Rest()[:ending]; string(after[:ending/2]) != r.lineEnd || string(after[ending/2:]) != r.lineEnd {
		return textscan.Damage(r.offset, "the WARC record does not end after the %d bytes that its Content-Length gives; "+
			"that is wrong, or the file's line ends or encoding have been changed", r.record.length)
	}
	w.Pos += ending
	return nil
}

func (r *reader) cutShort() error {
	if !errors.Is(r.text.Err, io.EOF) {
		return r.text.Err
	}
	return textscan.Damage(r.offset, "the file ends inside this WARC record; it is cut short, or the record's Content-Length is too large")
}
