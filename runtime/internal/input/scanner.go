package input

import (
	"bytes"
	"errors"
	"io"
)

// A scanner finds the terminators of records in a window. Its cursors only move forward,
// so no byte is searched twice however long a record is.
type scanner struct {
	window
	delimiter []byte // empty for LF, CRLF or CR
	next      int    // no LF, or no delimiter, starts in buf[pos:next]
	nextCR    int    // no CR lies in buf[pos:nextCR]
	nextQuote int    // likewise, for CSV
	lookBack  []byte
}

func (s *scanner) reset(src io.Reader, offset int64) {
	s.window.reset(src, offset)
	s.next, s.nextCR, s.nextQuote = 0, 0, 0
}

func (s *scanner) fill() {
	s.next, s.nextCR = max(s.next-s.pos, 0), max(s.nextCR-s.pos, 0)
	s.window.fill()
}

// find returns the index and the width of the next terminator.
// If the window holds none, the width is 0 and the index is the first at which one may yet start.
func (s *scanner) find() (at, width int) {
	if len(s.delimiter) > 0 {
		from := max(s.next, s.pos)
		if i := bytes.Index(s.buf[from:s.end], s.delimiter); i >= 0 {
			return from + i, len(s.delimiter)
		}
		s.next = max(from, s.end-len(s.delimiter)+1)
		return s.next, 0
	}
	s.next, s.nextCR = s.advance(s.next, '\n'), s.advance(s.nextCR, '\r')
	switch lf, cr := s.next, s.nextCR; {
	case lf < cr:
		return lf, 1
	case cr == s.end, cr+1 == s.end && s.err == nil: // an LF may follow in the next read
		return cr, 0
	case lf == cr+1 && lf < s.end:
		return cr, 2
	default:
		return cr, 1
	}
}

// advance moves a cursor to the next c, or to the end of the window.
func (s *scanner) advance(cursor int, c byte) int {
	cursor = max(cursor, s.pos)
	if cursor == s.end || s.buf[cursor] == c {
		return cursor
	}
	if i := bytes.IndexByte(s.buf[cursor:s.end], c); i >= 0 {
		return cursor + i
	}
	return s.end
}

// ownerDistance is how far before a record lies the byte whose split owns it:
// the last byte of a line ending, or the first of a delimiter.
func (s *scanner) ownerDistance() int64 { return int64(max(1, len(s.delimiter))) }

// safeStart returns the nearest offset, at or before start, that no occurrence of the delimiter straddles.
// Only from there does a search agree with one from the top of the file: in "aaa", one "aa" hides another.
func (s *scanner) safeStart(file io.ReaderAt, start int64) (int64, error) {
	const maxStep = 64 << 10
	reach := int64(len(s.delimiter) - 1)
	for step := int64(64); reach > 0 && start > 0; step = min(2*step, maxStep) {
		low := max(0, start-reach-step)
		size := int(start + reach - low)
		if cap(s.lookBack) < size {
			s.lookBack = make([]byte, size)
		}
		n, err := file.ReadAt(s.lookBack[:size], low)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for from := max(0, start-reach); from >= low; from = max(0, start-reach) {
			to := min(int64(n), start+reach-low)
			i := bytes.Index(s.lookBack[min(from-low, to):to], s.delimiter)
			if i < 0 {
				return start, nil
			}
			start = from + int64(i)
		}
	}
	return start, nil
}

// skipTo consumes through the first terminator whose owning byte is at or after start, and keeps
// none of what it passes. It gives up, returning false, where no record can begin before limit.
func (s *scanner) skipTo(start, limit int64) bool {
	for s.offset() < limit {
		at, width := s.find()
		s.pos = at + width
		switch {
		case width > 0 && s.offset()-s.ownerDistance() >= start:
			return true
		case width == 0 && s.err != nil:
			return false
		case width == 0 && s.offset() < limit:
			s.fill()
		}
	}
	return false
}
