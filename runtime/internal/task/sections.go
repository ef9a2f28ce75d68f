package task

import (
	"bytes"
	"slices"
	"sort"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// A file that cannot be split is cut into sections as it is decoded, and each section is one run of the pipeline, as a split
// would be. A section starts with the first record at or after each multiple of the section size, in the offsets of the file
// or of the archive's member. Steps may keep state from row to row, so nothing but the data and the spec may move a cut.

// sectionSize returns the size of the sections of one of a read's files, or 0 if that is not cut.
// Other mappers than a pipeline's get each file whole, as in Hadoop.
func (a *attempt) sectionSize(read desc.Read, file *desc.InputFile) int64 {
	mapsAll := a.Kind == desc.Map && read.Records == 0 && read.Limits == nil
	if !mapsAll || a.uncut || !a.Code.Typed.External() || !file.HasSections() {
		return 0
	}
	return a.Inputs[read.Input].Options.SectionSize
}

func (a *attempt) hasSections(read desc.Read) bool {
	return slices.ContainsFunc(read.Splits, func(s desc.Split) bool { return a.sectionSize(read, s.File) > 0 })
}

// startsSection reports whether a cut lies before a record, given the offset of an earlier one in its file.
func (a *attempt) startsSection(r *desc.Record, earlier int64) bool {
	read := a.reading
	size := a.Inputs[read.Input].Options.SectionSize
	if size == 0 || r.Source.HasColumns() || r.Offset < nextCut(earlier, size) {
		return false
	}
	return slices.ContainsFunc(read.Splits, func(s desc.Split) bool {
		return s.File.Holds(string(r.Source.File)) && a.sectionSize(read, s.File) > 0
	})
}

// nextCut returns the offset at which the section of a record ends.
func nextCut(offset, size int64) int64 { return offset - offset%size + size }

// cutBlock parts a block of text or frames before its first record at or after an offset. Either part may be empty.
func cutBlock(b input.Block, source *wire.Source, offset int64) (head, tail input.Block) {
	if b.End <= offset {
		return b, tail
	}
	var c block.Cutter
	c.Reset(source, b.Block, b.Bytes, 0)
	for next := c.Next(1); next != nil; next = c.Next(1) {
		start := c.Offset(&next[0])
		if start < offset {
			continue
		}
		length := int(next[0].Position)
		flaws := sort.Search(len(b.Flaws), func(i int) bool { return b.Flaws[i].Offset >= start })
		head, tail = b, b
		head.Bytes, head.Length, head.Flaws, head.End = b.Bytes[:length], length, b.Flaws[:flaws], start
		tail.Bytes, tail.Length, tail.Flaws, tail.Offset = b.Bytes[length:], b.Length-length, b.Flaws[flaws:], start
		return head, tail
	}
	return b, tail
}

// A sectionFeeder gives single records to a mapper, and starts it afresh at each cut, so that a probe has the state that the task had.
type sectionFeeder struct {
	attempt *attempt
	code    desc.Role
	sink    batches.Sink
	records recordFeeder
	finish  func() (*process, error)
	offset  int64 // of the latest record
}

func (f *sectionFeeder) begin() (err error) {
	f.records = recordFeeder{}
	f.records.mapper, f.finish, err = f.attempt.startMapper(f.code, f.sink)
	return err
}

func (f *sectionFeeder) add(r *desc.Record) error {
	if !bytes.Equal(f.records.file, r.Source.File) {
		f.offset = 0
	}
	if f.records.file != nil && f.attempt.startsSection(r, f.offset) {
		if err := f.end(); err != nil {
			return err
		}
		if err := f.begin(); err != nil {
			return err
		}
	}
	f.offset = r.Offset
	return f.records.add(r)
}

func (f *sectionFeeder) end() error {
	if err := f.records.Flush(); err != nil {
		return err
	}
	_, err := f.finish()
	return err
}
