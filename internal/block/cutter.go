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

// The cutter works through a block in windows of at most this size, so that the bytes are still in the processor's cache when the
// records are used.
const (
	windowRecords = 1024
	windowBytes   = 64 << 10
)

// A Record is one record of a block.
type Record struct {
	Position wire.Position
	// Start and End are the offsets in the block of the record's value, or of its whole line. For a row of columns, Start is the row's number.
	Start, End int32
	index      int32 // for CSV, the index of the mark before its first cell; for a stored record, its number in the block
	// Cells is the number of cells, if the record is a CSV row.
	Cells int32
	// Bad says that the record must not be mapped. [Cutter.Flaw] says why.
	Bad bool
}

// ErrExcluded is the flaw of a record that an earlier attempt failed on.
var ErrExcluded = errors.New("an earlier attempt failed on it")

// A Cutter splits blocks into records. It keeps its buffers from one block to the next.
type Cutter struct {
	Source *wire.Source
	Bytes  []byte
	// Vectors has the columns of the latest records, if they are rows of columns. Serial changes whenever they do.
	Vectors []column.Vector
	Serial  int
	// AnyBad is false only if the cutter has marked none of the latest records as bad.
	AnyBad bool
	// Count is how many records the cutter has returned, over all blocks.
	Count int64

	block    wire.Block
	first    wire.Position
	at       int // where the next window starts, in bytes or in rows of columns
	rows     int // the number of rows, if the block is of columns
	number   int32
	lineEnds []int32
	records  []Record
	taken    int // how many of records Next has returned
	err      error
	csv      csvCutter

	decoded     []column.Vector // these share the block's memory
	gathered    []column.Vector // these have memory of their own
	gatheredFor *wire.Layout
}

// Reset starts on a new block. The position of the block's first byte is first.
func (c *Cutter) Reset(source *wire.Source, b wire.Block, content []byte, first wire.Position) {
	c.Source, c.block, c.Bytes, c.first = source, b, content, first
	c.at, c.number, c.records, c.taken, c.err = 0, 0, c.records[:0], 0, nil
	if b.Form == wire.Columns {
		c.decode(content)
		c.rows = min(c.rows, cmp.Or(b.Rows, c.rows))
	}
}

// Release drops the cutter's references to the block, so that its memory can be freed.
func (c *Cutter) Release() { c.Bytes, c.Vectors, c.decoded = nil, nil, nil }

func (c *Cutter) decode(encoded []byte) {
	c.decoded, c.err = column.Decode(c.decoded, encoded)
	c.Vectors, c.Serial, c.rows = c.decoded, c.Serial+1, 0
	if len(c.Vectors) > 0 {
		c.rows = c.Vectors[0].Len
	}
}

// Next returns the next records, no more than most, or nil at the end of the block. They are valid until the next call.
func (c *Cutter) Next(most int) []Record {
	for c.taken == len(c.records) {
		c.records, c.taken, c.AnyBad = slices.Grow(c.records[:0], windowRecords), 0, false
		if !c.cutWindow() {
			return nil
		}
		c.markKnownFlaws()
	}
	next := c.records[c.taken:min(c.taken+most, len(c.records))]
	c.taken, c.Count = c.taken+len(next), c.Count+int64(len(next))
	return next
}

// Err returns the error of a malformed block. Call it once Next has returned nil.
func (c *Cutter) Err() error { return c.err }

// cutWindow cuts the next window of the block into records. It reports false at the block's end.
func (c *Cutter) cutWindow() bool {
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
	n := min(c.rows-c.at, windowRecords)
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
	for stop := min(c.at+windowBytes, len(c.Bytes)); c.at < stop && len(c.records) < windowRecords; c.number++ {
		span := wire.Cut(c.Bytes, c.at)
		if !span.Valid() || c.block.Form == wire.Framed && span.Value-span.Order < wire.OffsetSize {
			c.err = wire.ErrMalformed
			return
		}
		if layout != nil && len(c.records) > 0 && (!layout.InFrames || span.End-c.at > windowBytes) {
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
	c.lineEnds = slices.Grow(c.lineEnds[:0], windowRecords)[:windowRecords]
	ends := textscan.LineEnds(c.lineEnds, text[from:min(from+windowBytes, len(text))])
	if len(ends) == 0 { // the line is longer than the window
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

// Flaw says why a record is bad. It returns [ErrExcluded], or an error whose text completes a sentence that starts with "the record".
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

func (c *Cutter) frame(r *Record) wire.RecordOffsets {
	return wire.Cut(c.Bytes, int(r.Position-c.first))
}

// IsPlainText reports whether each record of the block is only a value, from its Start to its End.
func (c *Cutter) IsPlainText() bool {
	return c.block.Form == wire.Text && len(c.Source.KeySeparator) == 0
}

// Fields returns a record's key, the order that an earlier stage gave it, and its value. The value of a row of columns is that row
// alone, encoded again.
func (c *Cutter) Fields(r *Record) (key, order, value []byte) {
	switch c.block.Form {
	case wire.Text:
		value = c.Bytes[r.Start:r.End:r.End]
	case wire.Columns:
		row := column.Row(c.Vectors, int(r.Start))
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
	offset := int(position - c.first)
	switch form := c.block.Form; {
	case form == wire.Columns:
		c.at = min(offset, c.rows)
	case form != wire.Stored: // a stored record's offset is its number, so the records before it must be counted
		c.at = min(offset, len(c.Bytes))
	}
	for next := c.Next(1); next != nil; next = c.Next(1) {
		if next[0].Position >= position {
			return &next[0]
		}
	}
	return nil
}

// set assigns each field by itself. Go would build a struct literal on the stack and copy it with wider loads, which stalls the processor.
func (r *Record) set(position wire.Position, start, end, index, cells int32) {
	r.Position, r.Start, r.End, r.index, r.Cells, r.Bad = position, start, end, index, cells, false
}
