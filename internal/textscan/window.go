// Package textscan holds the part of a stream that is being cut into records, and finds line ends in it.
package textscan

import (
	"bytes"
	"io"
	"math"
)

// UTF8Mark is the byte-order mark of UTF-8.
const UTF8Mark = "\xef\xbb\xbf"

// NoLimit is a limit that no offset reaches.
const NoLimit = math.MaxInt64

const (
	// StartingSize is the usual size of a buffer.
	StartingSize = 256 << 10
	// A grown buffer is kept until this many times its length has been read without needing it, so that a file of long records does not
	// allocate for each.
	keepGrownFor = 4
	// slack is room in a buffer for what lies around the longest record, and for the top of a CSV file.
	slack = 64 << 10
)

// A Growing stream may go on after the bytes that are to be read.
type Growing interface {
	// End returns the offset at which those bytes end, or NoLimit until a read has found it.
	End() int64
}

// A Window is a buffer on a stream. Its cursors only move forward, so no byte is searched twice however long a record is.
type Window struct {
	Buf      []byte
	Pos, End int   // Buf[Pos:End] is read and not yet consumed
	Base     int64 // the stream offset of Buf[0]
	Err      error // what ended the stream: io.EOF, or a real error
	Limit    int64 // no record begins at or after this offset

	MaxRecord int
	UsualSize int

	src          io.Reader
	lastLong     int64 // where a grown buffer was last needed
	lf, cr, mark int   // cursors: no LF, CR or mark lies between Pos and its cursor
}

// New returns a window for records of up to so many bytes, or of any length if that is not positive.
func New(maxRecord int64) *Window {
	const unlimited = math.MaxInt / 4 // leaves room for sums
	if maxRecord <= 0 {
		maxRecord = unlimited
	}
	return &Window{MaxRecord: int(min(maxRecord, unlimited)), UsualSize: StartingSize}
}

// Over returns a window that holds all of a text.
func Over(text []byte) *Window {
	return &Window{Buf: text, End: len(text), Err: io.EOF, Limit: NoLimit, MaxRecord: len(text)}
}

// Reset moves on to a stream that starts at an offset, and lets a grown buffer go.
func (w *Window) Reset(src io.Reader, offset, limit int64) {
	w.src, w.Pos, w.End, w.Base, w.Err = src, 0, 0, offset, nil
	w.SetLimit(limit)
	w.Rewind()
	if len(w.Buf) > w.UsualSize {
		w.Buf = nil
	}
}

// SetLimit sets Limit, but not past the end of a growing stream.
func (w *Window) SetLimit(limit int64) {
	w.Limit = limit
	if growing, ok := w.src.(Growing); ok {
		w.Limit = min(limit, growing.End())
	}
}

// Offset returns where in the stream the first unconsumed byte lies.
func (w *Window) Offset() int64 { return w.Base + int64(w.Pos) }

// Rest returns what is read and not yet consumed.
func (w *Window) Rest() []byte { return w.Buf[w.Pos:w.End] }

// Fill moves what is not consumed to the front, and reads more behind it.
func (w *Window) Fill() {
	pending := w.Rest()
	w.Base += int64(w.Pos)
	w.lf, w.cr, w.mark = max(w.lf-w.Pos, 0), max(w.cr-w.Pos, 0), max(w.mark-w.Pos, 0)
	size := len(w.Buf)
	if len(pending) >= w.UsualSize {
		w.lastLong = w.Base
	}
	switch {
	case len(pending) == size:
		size = max(w.UsualSize, min(2*size, max(w.MaxRecord, size)+slack))
	case w.shouldShrink():
		size = w.UsualSize
	}
	if size != len(w.Buf) {
		w.Buf = make([]byte, size)
		copy(w.Buf, pending)
	} else if w.Pos > 0 {
		copy(w.Buf, pending)
	}
	w.Pos, w.End = 0, len(pending)
	var n int
	n, w.Err = w.src.Read(w.Buf[w.End:min(size, w.End+w.UsualSize)])
	w.End += n
	w.SetLimit(w.Limit)
}

func (w *Window) shouldShrink() bool {
	return len(w.Buf) > w.UsualSize && w.Base-w.lastLong > keepGrownFor*int64(len(w.Buf))
}

// Want reads until n bytes are unconsumed or the stream ends, and rewinds.
func (w *Window) Want(n int) {
	for w.End-w.Pos < min(n, w.MaxRecord+slack) && w.Err == nil {
		w.Fill()
	}
	w.Rewind()
}

// Rewind lets the searches start over from Pos.
func (w *Window) Rewind() { w.lf, w.cr, w.mark = 0, 0, 0 }

// LineEnd returns the index and the width of the first LF, CRLF or CR from an index on.
// If the window holds none, the width is 0 and the index is the first at which one may yet start.
func (w *Window) LineEnd(from int) (at, width int) {
	w.lf, w.cr = w.advance(max(w.lf, from), '\n'), w.advance(max(w.cr, from), '\r')
	switch lf, cr := w.lf, w.cr; {
	case lf < cr:
		return lf, 1
	case cr == w.End, cr+1 == w.End && w.Err == nil: // an LF may follow in the next read
		return cr, 0
	case lf == cr+1 && lf < w.End:
		return cr, 2
	default:
		return cr, 1
	}
}

// NextMark returns the index of the first c from an index on, or End. Every call must pass the same c, since the result is cached.
func (w *Window) NextMark(from int, c byte) int {
	w.mark = w.advance(max(w.mark, from), c)
	return w.mark
}

func (w *Window) advance(cursor int, c byte) int {
	if cursor == w.End || w.Buf[cursor] == c {
		return cursor
	}
	if i := bytes.IndexByte(w.Buf[cursor:w.End], c); i >= 0 {
		return cursor + i
	}
	return w.End
}

// SkipLine consumes a line of any length, and reports whether it had an end.
func (w *Window) SkipLine() bool {
	for {
		at, width := w.LineEnd(w.Pos)
		w.Pos = at + width
		if width > 0 || w.Err != nil {
			return width > 0
		}
		w.Fill()
	}
}
