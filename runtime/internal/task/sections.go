package task

import (
	"slices"
	"sort"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// A file that cannot be split is cut into sections as it is decoded. Each section gets a run of the pipeline to itself, as a split
// would. A section starts with the first record at or after each multiple of the section size, counted in the decoded file or archive
// member. Steps may keep state from row to row, so the cuts must depend only on the data and the spec.

// A sectionPlan decides which files are cut into sections.
type sectionPlan struct {
	phase *desc.Phase
	uncut bool // no file is cut, because a step creates files: see errCreatesFiles
}

// sectionSize returns the size of the sections of one of a read's files, or 0 if the file is not cut. Only
// pipelines get sections. Other mappers get each file whole, as in Hadoop.
func (p *sectionPlan) sectionSize(read desc.Read, file *desc.InputFile) int64 {
	mapsAll := p.phase.Kind == desc.Map && read.Records == 0 && read.Limits == nil
	if !mapsAll || p.uncut || !p.phase.Code.Typed.External() || !file.HasSections() {
		return 0
	}
	return p.phase.Inputs[read.Input].Options.SectionSize
}

func (p *sectionPlan) cutsAny(read desc.Read) bool {
	return slices.ContainsFunc(read.Splits, func(s desc.Split) bool { return p.sectionSize(read, s.File) > 0 })
}

// startsSection reports whether a cut lies before a record, given the offset of an earlier one in its file.
func (p *sectionPlan) startsSection(read desc.Read, r *desc.Record, earlier int64) bool {
	size := p.phase.Inputs[read.Input].Options.SectionSize
	if size == 0 || r.Source.HasColumns() || r.Offset < nextCut(earlier, size) {
		return false
	}
	return slices.ContainsFunc(read.Splits, func(s desc.Split) bool {
		return s.File.Holds(string(r.Source.File)) && p.sectionSize(read, s.File) > 0
	})
}

// nextCut returns the offset at which the section of a record ends.
func nextCut(offset, size int64) int64 { return offset - offset%size + size }

// cutBlock divides a block of text or frames before its first record at or after an offset. Either part may be empty.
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
