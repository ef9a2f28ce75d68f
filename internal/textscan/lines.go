package textscan

import "bytes"

// WholeLines returns how much of a text is lines with their ends. A CR at the very end does not count, since an LF may follow it.
func WholeLines(text []byte) int {
	if n := len(text); n > 0 && text[n-1] == '\r' {
		text = text[:n-1]
	}
	// Only a forward search uses vector instructions, so a long last line is searched backwards in pieces.
	const piece = 256
	for end := len(text); end > 0; end -= piece {
		start := max(end-piece, 0)
		if part := text[start:end]; bytes.IndexByte(part, '\n') >= 0 || bytes.IndexByte(part, '\r') >= 0 {
			return start + bytes.LastIndexAny(part, "\r\n") + 1
		}
	}
	return 0
}

// Take copies the next records into room, as they are in the stream. Unless the window holds them already, it reads straight into
// room. The function whole says how much of a text is whole records. Take returns nothing if the next record needs the slow path: at
// a byte-order mark, at the limit, at the stream's end, or if the record is too long.
func (w *Window) Take(room []byte, whole func(text []byte) int) (records []byte, offset int64) {
	room, offset = room[:min(len(room), w.UsualSize, w.MaxRecord+1)], w.Offset()
	length := func(text []byte) int {
		if offset >= w.Limit || offset == 0 && bytes.HasPrefix(text, []byte(UTF8Mark)) {
			return 0
		}
		return whole(text[:min(int64(len(text)), w.Limit-offset)])
	}
	pending := w.Rest()
	if n := length(pending[:min(len(pending), len(room))]); n > 0 {
		w.Pos += n
		return room[:copy(room, pending[:n])], offset
	}
	if w.Err != nil || offset >= w.Limit || len(pending) >= len(room)/2 {
		return nil, offset
	}

	held := copy(room, pending)
	var read int
	read, w.Err = w.src.Read(room[held:])
	w.SetLimit(w.Limit)
	n := length(room[:held+read])
	w.Base = offset + int64(n)
	if len(w.Buf) < w.UsualSize || w.shouldShrink() {
		w.Buf = make([]byte, w.UsualSize)
	}
	w.Pos, w.End = 0, copy(w.Buf, room[n:held+read])
	w.Rewind()
	return room[:n], offset
}

// LineEnds returns where a text's first CRs and LFs are, as many as ends has room for.
func LineEnds(ends []int32, text []byte) []int32 {
	n, at := findLineEnds(ends, text)
	// The vector code leaves the last few line ends to this loop. On a processor without it, this loop finds them all.
	for nextCR, nextLF := -1, -1; n < len(ends); n++ {
		if nextLF < at {
			nextLF = at + IndexOrLength(text[at:], '\n')
		}
		if nextCR < at {
			nextCR = at + IndexOrLength(text[at:], '\r')
		}
		if at = min(nextCR, nextLF) + 1; at > len(text) {
			break
		}
		ends[n] = int32(at - 1)
	}
	return ends[:n]
}

// IndexOrLength returns where a byte first occurs in a text, or else the text's length.
func IndexOrLength(text []byte, c byte) int {
	if i := bytes.IndexByte(text, c); i >= 0 {
		return i
	}
	return len(text)
}
