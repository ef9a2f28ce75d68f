package csvscan

import "bytes"

// Block consumes the next lines if they can be a block, as [wire.Source] defines it.
func (r *Reader) Block() (lines []byte, offset int64) {
	if !r.plain {
		return nil, 0
	}
	return r.text.Block(r.Table.Fields, func(end int) int { return r.beforeHeader(r.soundlyQuoted(end)) })
}

// soundlyQuoted returns how far before end each row that has a quote is one line of standard CSV, with no flaw.
func (r *Reader) soundlyQuoted(end int) int {
	r.text.NextMark(r.text.Pos, '"')
	w := *r.text // its cursors run ahead of what is consumed
	for quote := w.NextMark(w.Pos, '"'); quote < end; quote = w.NextMark(w.Pos, '"') {
		w.Pos += bytes.LastIndexByte(w.Buf[w.Pos:quote], '\n') + 1
		found := r.cut(&w, nil)
		if found.end >= end || found.multiline || found.foreign || found.broken > 0 || found.unclosed >= 0 || r.Table.Fields > 0 && found.fields != r.Table.Fields {
			return w.Pos
		}
		w.Pos = found.end + 1
	}
	return end
}

// beforeHeader returns where before end a line ends as the header does, or else end.
func (r *Reader) beforeHeader(end int) int {
	text := r.text.Buf[r.text.Pos:end]
	for at := 0; r.header != nil; at++ {
		i := bytes.Index(text[at:], r.header[r.rarest:])
		if i < 0 {
			break
		}
		at += i
		if after := at + len(r.header) - r.rarest; bytes.HasSuffix(text[:after], r.header) && (after == len(text) || text[after] == '\n') {
			return r.text.Pos + at
		}
	}
	return end
}

// rarestByte returns the index in header of the byte that some rows have least often. A search that starts with it is quickest.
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
