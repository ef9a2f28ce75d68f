package input

import "io"

const (
	startingBuffer = 256 << 10
	// A grown buffer is kept for this many times its length of input, so that a file
	// of long records does not allocate for each.
	keepGrownFor = 4
)

// A window holds the part of a stream that is being cut into records.
type window struct {
	src       io.Reader
	buf       []byte
	pos, end  int   // buf[pos:end] is read and not yet consumed
	base      int64 // the stream offset of buf[0]
	err       error // what ended the stream, io.EOF at best
	usualSize int
	maxSize   int   // more than is ever left unconsumed
	lastLong  int64 // where a grown buffer was last needed
}

func (w *window) reset(src io.Reader, offset int64) {
	w.src, w.pos, w.end, w.base, w.err = src, 0, 0, offset, nil
	if len(w.buf) > w.usualSize {
		w.buf = nil
	}
}

// offset returns where in the stream the first unconsumed byte lies.
func (w *window) offset() int64 { return w.base + int64(w.pos) }

// fill moves what is not consumed to the front, and reads more behind it.
func (w *window) fill() {
	pending := w.buf[w.pos:w.end]
	w.base += int64(w.pos)
	size := len(w.buf)
	if len(pending) >= w.usualSize {
		w.lastLong = w.base
	}
	switch {
	case len(pending) == size:
		size = max(w.usualSize, min(2*size, w.maxSize))
	case w.base-w.lastLong > keepGrownFor*int64(size):
		size = w.usualSize
	}
	if size != len(w.buf) {
		w.buf = make([]byte, size)
		copy(w.buf, pending)
	} else if w.pos > 0 {
		copy(w.buf, pending)
	}
	w.pos, w.end = 0, len(pending)
	var n int
	n, w.err = w.src.Read(w.buf[w.end:min(size, w.end+w.usualSize)])
	w.end += n
}
