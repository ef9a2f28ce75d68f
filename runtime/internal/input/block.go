package input

import (
	"bytes"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// To go from single records to blocks and back, a batch names its source twice more, with all its
// columns. That takes about as long as reading so many bytes record by record.
const (
	leastBlock       = 8 << 10
	columnsPerSource = 32 // so many cost as much as the rest of a source
)

// HasBlocks reports whether an input may be read with [Reader.NextBlock]. Nothing checks
// the lines of a block, so JSON Lines and CSV need a mapper that reads their fields.
func HasBlocks(o desc.ReadOptions, readsFields bool) bool {
	switch o.Format {
	case spec.Lines:
		return o.Delimiter == "" && !readsFields
	case spec.JSONLines:
		return o.Delimiter == "" && readsFields
	}
	return o.Format == spec.CSV && readsFields
}

// NextBlock makes Raw the next lines, each with its LF, if they can be a block as [wire.Source] defines it.
// Otherwise it consumes nothing, and the caller goes on with Next.
func (r *Reader) NextBlock() bool { return r.scan.offset() >= r.blockFrom && r.takeBlock() }

func (r *Reader) takeBlock() bool {
	if !r.reading {
		return false
	}
	least := r.leastBlock
	if r.table != nil {
		least = min(least+least*r.table.Fields/columnsPerSource, startingBuffer/2)
	}
	s := &r.scan
	lines := r.plainLines(least)
	r.inBlock = len(lines) >= least || r.inBlock && len(lines) > 0
	if !r.inBlock {
		r.blockFrom = s.offset() + int64(least)
		return false
	}
	r.Key, r.Value, r.Raw, r.Offset, r.Malformed = nil, lines, lines, s.offset(), nil
	s.pos += len(lines)
	return true
}

// plainLines returns the whole lines in the buffer, up to the first that needs the care of Next.
func (r *Reader) plainLines(wanted int) []byte {
	s := &r.scan
	owned := func() int64 { return max(min(r.limit, r.source.listedEnd)-s.offset(), 0) }
	if int64(s.end-s.pos) < min(int64(wanted), owned()) {
		s.want(int(min(int64(wanted), owned())))
		r.simpleEnd = 0
	}
	if s.offset() == 0 && bytes.HasPrefix(s.buf[:s.end], []byte(utf8Mark)) {
		return nil
	}
	s.nextCR = s.advance(s.nextCR, '\r')
	plain := s.buf[s.pos:s.nextCR]
	plain = plain[:min(int64(len(plain)), owned(), int64(r.maxRecord)+1)]
	if r.table != nil {
		plain = plain[:r.soundlyQuoted(s.pos+len(plain))-s.pos]
	}
	return plain[:bytes.LastIndexByte(plain, '\n')+1]
}

// soundlyQuoted returns how far before end each row that has a quote is one line, with no flaw.
func (r *Reader) soundlyQuoted(end int) int {
	r.scan.nextQuote = r.scan.advance(r.scan.nextQuote, '"')
	s := r.scan // its cursors run ahead of what is consumed
	for s.nextQuote < end {
		s.pos += bytes.LastIndexByte(s.buf[s.pos:s.nextQuote], '\n') + 1
		lineEnd := s.advance(s.next, '\n')
		found := s.findRow(r.table.Separator)
		if found.end != lineEnd || lineEnd >= end || found.broken > 0 || found.unclosed >= 0 || r.table.Fields > 0 && found.fields != r.table.Fields {
			return s.pos
		}
		s.pos = lineEnd + 1
		s.nextQuote = s.advance(s.nextQuote, '"')
	}
	return end
}
