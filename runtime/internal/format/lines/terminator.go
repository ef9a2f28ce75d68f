package lines

import (
	"bytes"
	"errors"
	"io"

	"github.com/mrt/mrt/runtime/internal/format"
)

// find returns the index and the width of the next terminator, as [textscan.Window.LineEnd] does.
func (r *Reader) find() (at, width int) {
	w := r.text
	if len(r.delimiter) == 0 {
		return w.LineEnd(w.Pos)
	}
	from := int(max(r.searched-w.Base, int64(w.Pos)))
	if i := bytes.Index(w.Buf[from:w.End], r.delimiter); i >= 0 {
		return from + i, len(r.delimiter)
	}
	at = max(from, w.End-len(r.delimiter)+1)
	r.searched = w.Base + int64(at)
	return at, 0
}

// OwnerDistance is how far before a record lies the byte that decides which split owns the record. That byte is the last of a line
// ending, or the first of a delimiter.
func OwnerDistance(delimiter string) int64 { return int64(max(1, len(delimiter))) }

// safeStart returns the nearest offset, at or before start, that no occurrence of the delimiter straddles.
// Only from there does a search agree with one from the top of the file: in "aaa", one "aa" hides another.
func safeStart(content format.Content, delimiter []byte, start int64) (int64, error) {
	const maxStride = 64 << 10
	reach := int64(len(delimiter) - 1)
	if reach <= 0 {
		return start, nil
	}
	file, err := content.Random()
	if err != nil {
		return 0, err
	}
	for stride := int64(64); start > 0; stride = min(2*stride, maxStride) {
		low := max(0, start-reach-stride)
		lookBack := make([]byte, start+reach-low)
		n, err := file.ReadAt(lookBack, low)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for from := max(0, start-reach); from >= low; from = max(0, start-reach) {
			to := min(int64(n), start+reach-low)
			i := bytes.Index(lookBack[min(from-low, to):to], delimiter)
			if i < 0 {
				return start, nil
			}
			start = from + int64(i)
		}
	}
	return start, nil
}

// skipTo discards the text up to and including the first terminator whose deciding byte (see [OwnerDistance]) is at or after
// start. It returns io.EOF if no record can begin before the limit.
func (r *Reader) skipTo(start int64) error {
	for w := r.text; w.Offset() < w.Limit; {
		at, width := r.find()
		w.Pos = at + width
		switch {
		case width > 0 && w.Offset()-int64(max(1, len(r.delimiter))) >= start:
			return nil
		case width == 0 && w.Err != nil:
			return w.Err
		case width == 0 && w.Offset() < w.Limit:
			w.Fill()
		}
	}
	return io.EOF
}
