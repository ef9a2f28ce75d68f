package csvscan

import (
	"bytes"
	"math/bits"

	"github.com/mrt/mrt/internal/textscan"
)

// Take copies the next rows into room as they are written, for as long as they are unambiguously standard CSV. Whoever cuts the rows
// into fields must drop the empty ones and check the number of fields.
func (r *Reader) Take(room []byte) (rows []byte, offset int64) {
	if !r.plainIsStandard() || r.ShortRows {
		return nil, 0
	}
	return r.text.Take(room, func(text []byte) int { return r.wholeRows(text[:r.beforeHeader(text)]) })
}

// wholeRows returns the length of the prefix of a text that consists of whole rows whose quotes are unambiguous.
func (r *Reader) wholeRows(text []byte) int {
	mark := bytes.IndexByte(text, r.mark())
	if mark < 0 {
		return textscan.WholeLines(text)
	}
	plain := textscan.WholeLines(text[:mark+1])
	if !r.quoting || !r.plainIsStandard() {
		return plain
	}
	return plain + r.standardRows(text[plain:max(textscan.WholeLines(text), plain)])
}

// standardRows is wholeRows for whole lines. In standard CSV, a quote opens only at the start of a field,
// closes only at its end, and is otherwise one of a pair inside it.
func (r *Reader) standardRows(text []byte) (length int) {
	const window = 1 << 10 // a larger window would be wasted on a file with few standard rows
	var quoted, closings uint64
	mayOpen, multiline := uint64(1)<<63, false
	for from := 0; from < len(text); from += window {
		r.masks = textscan.Classify(r.masks[:0], text[from:min(from+window, len(text))], r.separator[0])
		for i := range r.masks {
			m, base := &r.masks[i], from+64*i
			quoted = m.Quoted(quoted)
			openings, delimiters := m.Quotes&quoted, m.LineEnds|m.Separators
			mayOpenBefore, closedBefore := mayOpen>>63, closings>>63
			closings = m.Quotes &^ quoted
			mayOpen = delimiters | closings
			doubtful := openings&^(mayOpen<<1|mayOpenBefore) | (closings<<1|closedBefore)&^(delimiters|openings)
			ends := m.LineEnds & (doubtful&-doubtful - 1)

			if !multiline && ends&quoted|doubtful == 0 { // the usual case, with no branch on whether a row ends here
				length = max(length, (base+bits.Len64(ends))&int(int64(ends|-ends)>>63))
				continue
			}
			for ; ends != 0; ends &= ends - 1 {
				end := base + bits.TrailingZeros64(ends)
				switch {
				case ends&-ends&quoted != 0:
					multiline = true
				case multiline && r.looksLikeRows(text[length:end], r.width):
					return length
				default:
					length, multiline = end+1, false
				}
			}
			if doubtful != 0 {
				return length
			}
		}
	}
	return length
}

// beforeHeader returns an offset in the first line of a text that ends with the header's bytes, and so may repeat the header. If
// there is no such line, it returns the text's length.
func (r *Reader) beforeHeader(text []byte) int {
	for at := 0; r.header != nil; at++ {
		i := bytes.Index(text[at:], r.header[r.rarest:])
		if i < 0 {
			break
		}
		at += i
		after := at + len(r.header) - r.rarest
		if bytes.HasSuffix(text[:after], r.header) && (after == len(text) || text[after] == '\n' || text[after] == '\r') {
			return at
		}
	}
	return len(text)
}

// rarestByte returns the index of the header's byte that is rarest in some rows. A search for the header is quickest if it starts
// with that byte.
func rarestByte(header, rows []byte) (rarest int) {
	var counts [256]int
	for _, c := range rows[:min(len(rows), 2<<10)] {
		counts[c]++
	}
	for i, c := range header {
		if counts[c] < counts[header[rarest]] {
			rarest = i
		}
	}
	return rarest
}
