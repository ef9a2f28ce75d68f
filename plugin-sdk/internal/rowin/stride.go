package rowin

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

// StrideLines is the most lines in a stride, and strideBytes the most bytes. Its rows then stay in the fastest cache.
const (
	StrideLines = 256
	strideBytes = 4 << 10
)

// A Line is one line of a stride.
type Line struct {
	End     int32 // where its LF is
	Decoded bool  // or else it needs the care of [Decoder.Decode], and its row holds rubbish
	first   int32 // the mark before its first cell
}

// A stride is some short CSV lines that are decoded column by column. The processor can then work on
// many cells at once, where a whole row is one long chain of waits. BenchmarkStations measures it.
type stride struct {
	marks [1 + strideBytes + findSlack]int32 // -1, then where each separator and LF is
	ends  [strideBytes + findSlack]int32
	lines [StrideLines]Line
}

// DecodesStrides reports whether a record's source suits [Decoder.DecodeStride]. User code must see
// its own record as the current one, so it cannot run ahead.
func (d *Decoder) DecodesStrides(r *call.Record) bool {
	return r.Table() != nil && r.Table() == d.csv.table && len(d.context) == 0 && !d.callsUserCode
}

// DecodeStride fills zero rows of a size from the first lines of a block. It takes no line that is long, or near the block's end.
func (d *Decoder) DecodeStride(block []byte, rows unsafe.Pointer, size uintptr) []Line {
	if d.stride == nil {
		d.stride = new(stride)
	}
	s, c := d.stride, &d.csv
	text := block[:min(len(block), strideBytes)&^63]
	s.marks[0] = -1
	marks := s.marks[:1+find(s.marks[1:], text, c.table.Separator, '\n')]
	lines := s.lines[:min(find(s.ends[:], text, '\n', '\n'), StrideLines)]
	first, cells, fit := 0, 0, false
	for i, end := range s.ends[:len(lines)] {
		if first+cells >= len(marks) || marks[first+cells] != end { // it has not as many cells as the line before
			cells = slices.Index(marks[first:], end)
			fit = cells >= len(c.columns) && (c.table.Fields == 0 || cells == c.table.Fields)
		}
		start := marks[first] + 1
		filled := block[start] > ' ' && block[start] != c.table.Separator || !c.table.IsEmpty(block[start:end])
		lines[i] = Line{End: end, Decoded: fit && filled, first: int32(first)}
		first += cells
	}
	leaveQuoted(text, lines)
	for number := range c.columns {
		for col := &c.columns[number]; col != nil && col.set != nil; col = col.also {
			decodeColumn(block, s.marks[number:], lines, col.set, unsafe.Add(rows, col.field.Offset), size)
		}
	}
	return lines
}

// leaveQuoted marks the lines that have a quote as not decoded.
func leaveQuoted(text []byte, lines []Line) {
	for from := 0; len(lines) > 0; {
		quote := bytes.IndexByte(text[from:], '"')
		if quote < 0 {
			return
		}
		for len(lines) > 0 && int(lines[0].End) < from+quote {
			lines = lines[1:]
		}
		if len(lines) > 0 {
			lines[0].Decoded, from = false, int(lines[0].End)
		}
	}
}

func decodeColumn(block []byte, marks []int32, lines []Line, set setter, field unsafe.Pointer, size uintptr) {
	for i := range lines {
		if l := &lines[i]; l.Decoded && set(unsafe.Add(field, uintptr(i)*size), block[marks[l.first]+1:marks[l.first+1]]) != nil {
			l.Decoded = false
		}
	}
}
