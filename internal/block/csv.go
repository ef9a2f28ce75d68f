package block

import (
	"bytes"
	"slices"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// csvWindowBytes is how much CSV is marked at a time. It is small, since every byte may be a delimiter and so need a mark.
const csvWindowBytes = 16 << 10

// A csvCutter finds all separators and line ends of some rows at once.
type csvCutter struct {
	marks           []int32 // the offset before each cell, and after the last cell of each row
	ends            []int32 // the offsets of the line ends
	masks           []textscan.Masks
	delimiters      []uint64
	lineEnds        []uint64
	quoted, doubled bool // whether any cell may be quoted, and whether any may hold a doubled quote
}

// Marks returns the offsets of the delimiters around the cells of the latest CSV rows. See [Record.Cell].
func (c *Cutter) Marks() []int32 { return c.csv.marks }

// Cell returns where one of a CSV row's cells lies in the block, with its quotes if it has any.
func (r *Record) Cell(marks []int32, i int) (start, end int32) {
	around := marks[int(r.index)+i:][:2]
	return around[0] + 1, around[1]
}

// A Span is a part of a block.
type Span struct{ Start, End int32 }

// PlainCells finds the text of one column in some of the latest rows, without its quotes. It stops at a row that is bad, lacks that
// cell or needs [Unquote], and returns the spans so far. The capacity of spans must be at least the number of rows.
func (c *Cutter) PlainCells(spans []Span, rows []Record, column int) []Span {
	text, marks, quoted := c.Bytes, c.csv.marks, c.csv.quoted
	spans = spans[:len(rows)]
	for i := range rows {
		r := &rows[i]
		if r.Bad || column >= int(r.Cells) {
			return spans[:i]
		}
		at := int(r.index) + column
		start, end := marks[at]+1, marks[at+1]
		if quoted && start < end && text[start] == '"' {
			if c.csv.doubled {
				return spans[:i]
			}
			start, end = start+1, end-1
		}
		spans[i].Start, spans[i].End = start, end
	}
	return spans
}

// mark finds the delimiters in a text that starts with a row. The text lies at offset base in its block.
func (m *csvCutter) mark(text []byte, base int32, separator byte) {
	m.marks, m.ends = append(m.marks[:0], base-1), m.ends[:0]
	var quoted, quotes, doubled, lastQuote uint64
	for from := 0; from < len(text) && (from == 0 || len(m.ends) == 0); from += csvWindowBytes {
		m.masks = textscan.Classify(m.masks[:0], text[from:min(from+csvWindowBytes, len(text))], separator)
		m.delimiters, m.lineEnds = slices.Grow(m.delimiters[:0], len(m.masks))[:len(m.masks)], slices.Grow(m.lineEnds[:0], len(m.masks))[:len(m.masks)]
		for i := range m.masks {
			masks := &m.masks[i]
			if masks.Quotes|quoted != 0 {
				quoted = masks.Quoted(quoted)
			}
			quotes |= masks.Quotes
			doubled, lastQuote = doubled|masks.Quotes&(masks.Quotes<<1|lastQuote), masks.Quotes>>63
			m.delimiters[i], m.lineEnds[i] = (masks.LineEnds|masks.Separators)&^quoted, masks.LineEnds&^quoted
		}
		m.marks = textscan.AppendOffsets(m.marks, m.delimiters, base+int32(from))
		m.ends = textscan.AppendOffsets(m.ends, m.lineEnds, base+int32(from))
	}
	m.quoted, m.doubled = quotes != 0, doubled != 0
}

func (c *Cutter) cutRows() {
	text, table := c.Bytes, c.Source.Table
	c.csv.mark(text[c.at:], int32(c.at), table.Separator)
	marks, ends := c.csv.marks, c.csv.ends
	if len(ends) == 0 {
		c.err = wire.ErrMalformed
		return
	}
	records, n := slices.Grow(c.records, len(ends))[:len(ends)], 0
	first, cells, usual := 0, 0, false
	for _, end := range ends {
		start := marks[first] + 1
		if start == end && (table.IsFiller(nil) || start > 0 && text[start-1] == '\r' && text[start] == '\n') {
			first++
			continue
		}
		if first+cells >= len(marks) || marks[first+cells] != end { // this row has a different number of cells from the row before
			cells = slices.Index(marks[first:], end)
			usual = table.Fields == 0 || cells == table.Fields
		}
		r := &records[n]
		r.set(c.first+wire.Position(start), start, end, int32(first), int32(cells))
		first += cells
		if initial := text[start]; (initial == ' ' || initial == table.Separator) && table.IsFiller(text[start:end]) {
			continue
		}
		if !usual && table.CheckFields(text[start:end], cells) != nil {
			r.Bad, c.AnyBad = true, true
		}
		n++
	}
	c.records, c.at = records[:n], int(ends[len(ends)-1])+1
}

// markCells marks a row that the host has checked. A quote inside one of its unquoted cells is data.
func (c *Cutter) markCells(r *Record) {
	marks, row := append(c.csv.marks, r.Start-1), c.Bytes[:r.End]
	r.index = int32(len(marks) - 1)
	for at := int(r.Start); at <= len(row); at++ {
		for at < len(row) && row[at] == '"' { // a doubled quote looks like a second pair
			at = min(at+1+textscan.IndexOrLength(row[at+1:], '"')+1, len(row))
		}
		at += textscan.IndexOrLength(row[at:], c.Source.Table.Separator)
		marks = append(marks, int32(at))
	}
	c.csv.marks, r.Cells = marks, int32(len(marks)-1)-r.index
}

func (c *Cutter) checkCells(r *Record) error {
	return c.Source.Table.CheckFields(c.Bytes[r.Start:r.End], int(r.Cells))
}

// Unquote returns a cell's text without its quotes. If the cell has doubled quotes, the text is built in buffer.
func Unquote(cell []byte, buffer *[]byte) []byte {
	if len(cell) < 2 || cell[0] != '"' {
		return cell
	}
	text := cell[1 : len(cell)-1]
	if bytes.IndexByte(text, '"') < 0 {
		return text
	}
	*buffer = (*buffer)[:0]
	for len(text) > 0 {
		piece := text[:min(textscan.IndexOrLength(text, '"')+1, len(text))]
		*buffer, text = append(*buffer, piece...), text[min(len(piece)+1, len(text)):]
	}
	return *buffer
}
