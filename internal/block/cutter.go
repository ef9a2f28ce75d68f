// Package block finds the records in the blocks of a mapper's batch, whose forms package wire gives. Plugins cut
// all their input with it, and so does the host where it needs single records.
package block

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// The cutter looks at so much of a block at a time, which then stays in the processor's cache while it is used.
const (
	stepRecords = 1024
	stepBytes   = 64 << 10
)

// A Record is one record of a block.
type Record struct {
	Position wire.Position
	// Start and End are where its value, or its whole line, lies in the block. Of a row of columns, Start is its number there.
	Start, End int32
	index      int32 // of the mark before its first cell, if it is CSV; its number in the block, if it is stored
	// Cells is how many a CSV row has.
	Cells int32
	// Bad says that it must not be mapped. [Cutter.Flaw] says why.
	Bad bool
}

// ErrExcluded is the flaw of a record that an earlier attempt failed on.
var ErrExcluded = errors.New("an earlier attempt failed on it")

// A Cutter cuts one block after another.
type Cutter struct {
	Source *wire.Source
	Bytes  []byte
	// Vectors has the columns of the latest records, if they are rows of columns. Serial changes whenever they do.
	Vectors []column.Vector
	Serial  int
	// AnyBad is false only if the cutter has marked none of the latest records as bad.
	AnyBad bool
	// Count is how many records it has given, of all blocks.
	Count int64

	block    wire.Block
	first    wire.Position
	at       int // where the next step starts, in bytes or in rows of columns
	rows     int // of columns
	number   int32
	lineEnds []int32
	records  []Record
	taken    int // of those
	err      error
	csv      csvCutter

	decoded     []column.Vector // which share the block's memory
	gathered    []column.Vector // which have their own
	gatheredFor *wire.Layout
}

// Reset starts on a block, whose first byte has a position.
func (c *Cutter) Reset(source *wire.Source, b wire.Block, content []byte, first wire.Position) {
	c.Source, c.block, c.Bytes, c.first = source, b, content, first
	c.at, c.number, c.records, c.taken, c.err = 0, 0, c.records[:0], 0, nil
	if b.Form == wire.Columns {
		c.decode(content)
		c.rows = min(c.rows, cmp.Or(b.Rows, c.rows))
	}
}

// Release lets go of the block.
func (c *Cutter) Release() { c.Bytes, c.Vectors, c.decoded = nil, nil, nil }

func (c *Cutter) decode(encoded []byte) {
	c.decoded, c.err = column.Decode(c.decoded, encoded)
	c.Vectors, c.Serial, c.rows = c.decoded, c.Serial+1, 0
	if len(c.Vectors) > 0 {
		c.rows = c.Vectors[0].Len
	}
}

// Next returns up to so many more records, or none at the end of the block. They are valid until the next call.
func (c *Cutter) Next(most int) []Record {
	for c.taken == len(c.records) {
		c.records, c.taken, c.AnyBad = slices.Grow(c.records[:0], stepRecords), 0, false
		if !c.step() {
			return nil
		}
		c.markKnownFlaws()
	}
	next := c.records[c.taken:min(c.taken+most, len(c.records))]
	c.taken, c.Count = c.taken+len(next), c.Count+int64(len(next))
	return next
}

// Err says whether the block was sound, once Next has returned nothing.
func (c *Cutter) Err() error { return c.err }

// step cuts some more of the block, and reports whether there was any.
func (c *Cutter) step() bool {
	switch form := c.block.Form; {
	case c.err != nil, form == wire.Columns && c.at == c.rows, form != wire.Columns && c.at == len(c.Bytes):
		return false
	case form == wire.Columns:
		c.numberRows()
	case form != wire.Text:
		c.cutFrames()
	case c.Source.Table != nil:
		c.cutRows()
	default:
		c.cutLines()
	}
	return true
}

func (c *Cutter) numberRows() {
	n := min(c.rows-c.at, stepRecords)
	records, first, row := c.records[:n], c.first, c.at
	for i := range records {
		r := &records[i]
		r.Position, r.Start, r.Bad = first+wire.Position(row+i), int32(row+i), false
	}
	c.records, c.at = records, row+n
}

func (c *Cutter) cutFrames() {
	c.csv.marks, c.csv.quoted, c.csv.doubled = c.csv.marks[:0], true, true
	layout := c.Source.Layout
	for stop := min(c.at+stepBytes, len(c.Bytes)); c.at < stop && len(c.records) < stepRecords; c.number++ {
		span := wire.Cut(c.Bytes, c.at)
		if !span.Valid() || c.block.Form == wire.Framed && span.Value-span.Order < wire.OffsetSize {
			c.err = wire.ErrMalformed
			return
		}
		if layout != nil && len(c.records) > 0 && (!layout.InFrames || span.End-c.at > stepBytes) {
			break
		}
		r := c.add(c.at, span.Value, span.End)
		c.at = span.End
		switch {
		case layout != nil:
		case c.Source.Table != nil:
			c.markCells(r)
		case c.Source.JSON && isBlank(c.Bytes[r.Start:r.End]):
			c.records = c.records[:len(c.records)-1]
		}
	}
	if layout != nil {
		c.gatherRows()
	}
}

// add adds the record that starts at an offset in the block.
func (c *Cutter) add(offset, start, end int) *Record {
	c.records = c.records[:len(c.records)+1]
	r := &c.records[len(c.records)-1]
	r.set(c.first+wire.Position(offset), int32(start), int32(end), c.number, 0)
	return r
}

func isBlank(line []byte) bool {
	return len(line) == 0 || line[0] != '{' && len(bytes.TrimSpace(line)) == 0
}

func (c *Cutter) cutLines() {
	text, from := c.Bytes, c.at
	c.lineEnds = slices.Grow(c.lineEnds[:0], stepRecords)[:stepRecords]
	ends := textscan.LineEnds(c.lineEnds, text[from:min(from+stepBytes, len(text))])
	if len(ends) == 0 { // a long line
		ends = textscan.LineEnds(c.lineEnds[:1], text[from:])
	}
	if len(ends) == 0 {
		ends = append(ends, int32(len(text)-from))
	}
	start := from
	for _, distance := range ends {
		end := from + int(distance)
		if end < start { // the LF of a CRLF
			continue
		}
		if !c.Source.JSON || !isBlank(text[start:end]) {
			c.add(start, start, end)
		}
		if start = end + 1; start < len(text) && text[end] == '\r' && text[start] == '\n' {
			start++
		}
	}
	c.at = min(start, len(text))
}

func (c *Cutter) markKnownFlaws() {
	for i := 0; len(c.block.Flaws)+len(c.block.Excluded) > 0 && i < len(c.records); i++ {
		r := &c.records[i]
		if c.knownFlaw(r) != nil {
			r.Bad, c.AnyBad = true, true
		}
	}
}

func (c *Cutter) knownFlaw(r *Record) error {
	offset := c.Offset(r)
	if _, excluded := slices.BinarySearch(c.block.Excluded, offset); excluded {
		return ErrExcluded
	}
	if i, flawed := slices.BinarySearchFunc(c.block.Flaws, offset, func(f wire.Flaw, at int64) int { return cmp.Compare(f.Offset, at) }); flawed {
		return errors.New(c.block.Flaws[i].Problem)
	}
	return nil
}

// Flaw says why a record is bad: [ErrExcluded], or else a text that follows "the record".
func (c *Cutter) Flaw(r *Record) error {
	if known := c.knownFlaw(r); known != nil {
		return known
	}
	return c.checkCells(r)
}

// Offset returns a record's offset in its source.
func (c *Cutter) Offset(r *Record) int64 {
	switch c.block.Form {
	case wire.Framed:
		return wire.Offset(c.Bytes[c.frame(r).Order:])
	case wire.Stored:
		return c.block.Offset + int64(r.index)
	}
	return c.block.Offset + int64(r.Start)
}

func (c *Cutter) frame(r *Record) wire.Span { return wire.Cut(c.Bytes, int(r.Position-c.first)) }

// IsPlainText reports whether each record of the block is only a value, from its Start to its End.
func (c *Cutter) IsPlainText() bool {
	return c.block.Form == wire.Text && len(c.Source.KeySeparator) == 0
}

// Fields returns a record's key, the order that an earlier stage gave it, and its value. That of a row of columns is the row, encoded anew.
func (c *Cutter) Fields(r *Record) (key, order, value []byte) {
	switch c.block.Form {
	case wire.Text:
		value = c.Bytes[r.Start:r.End:r.End]
	case wire.Columns:
		row := make([]column.Vector, len(c.Vectors))
		for i := range row {
			row[i] = c.Vectors[i].Row(int(r.Start))
		}
		value = column.Append(make([]byte, 0, column.Size(row)), row)
	case wire.Framed:
		key, order, value = c.frame(r).Fields(c.Bytes)
		order = order[wire.OffsetSize:]
	case wire.Stored:
		key, order, value = c.frame(r).Fields(c.Bytes)
	}
	if len(c.Source.KeySeparator) > 0 {
		key, value, _ = bytes.Cut(value, c.Source.KeySeparator)
	}
	return slices.Clip(key), order, value
}

// Seek returns the record at a position of the block that has just been started, or nil if there is none.
func (c *Cutter) Seek(position wire.Position) *Record {
	place := int(position - c.first)
	switch form := c.block.Form; {
	case form == wire.Columns:
		c.at = min(place, c.rows)
	case form != wire.Stored: // a stored record is known by its number, which takes a walk
		c.at = min(place, len(c.Bytes))
	}
	for next := c.Next(1); next != nil; next = c.Next(1) {
		if next[0].Position >= position {
			return &next[0]
		}
	}
	return nil
}

// set writes each field by itself. Go builds a literal on the stack and copies it with wider loads, which makes the processor wait.
func (r *Record) set(position wire.Position, start, end, index, cells int32) {
	r.Position, r.Start, r.End, r.index, r.Cells, r.Bad = position, start, end, index, cells, false
}
