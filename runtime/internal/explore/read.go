package explore

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/infer"
	"github.com/mrt/mrt/runtime/internal/input"
)

const (
	// leastPlace is the size of a block, and so the least that is read at one place in a file.
	leastPlace = 32 << 10
	// Each value and each file adds this much to a sample's weight on top of its bytes, since even an empty one takes time.
	valueWeight, fileWeight = 12, 256
)

// A sample is what has been read at one place, or at several.
type sample struct {
	files    []*infer.File
	tables   []*wire.CSVLayout // the headers and dialects of the files that are CSV
	records  []infer.Record
	bad      []badRecord
	faults   []error
	warnings []string

	splits      []sampledSplit
	weight      int64 // about how many bytes the records have
	isWhole     bool  // nothing was left unread
	hasAllFiles bool
}

type badRecord struct {
	file   *infer.File
	offset int64
	reason string
	after  int // how many good records come before it
}

func (b badRecord) String() string { return b.file.Place(b.offset) + ": " + onOneLine(b.reason) }

// A sampledSplit is a split, and the blocks that were read from its start.
type sampledSplit struct {
	desc.Split
	blocks []keptBlock
}

type keptBlock struct {
	source *wire.Source
	input.Block
}

// A blockVisitor is called for each file, and for each of its blocks. Its functions report whether to go on.
type blockVisitor struct {
	file  func(*wire.Source) bool
	block func(keptBlock) bool
}

// walk reads a split for a row type with the given fields, and records the reader's errors and warnings in the sample.
func (d *dataset) walk(ctx context.Context, split desc.Split, fields []names.Name, s *sample, visit blockVisitor) {
	o := d.options
	o.Fields = fields
	r, room := input.NewReader(ctx, o), make([]byte, leastPlace)
	r.LeaveOut = d.isDocument
	defer r.Close()
	_ = r.Open(split) // r.Err reports this error below
	goOn := true
	for more := true; more && goOn; more = goOn && r.NextFile() {
		source := r.Source()
		goOn = r.Err() != nil || visit.file(&source)
		for goOn {
			b, ok := r.NextBlock(room)
			if !ok {
				break
			}
			b.Bytes = bytes.Clone(b.Bytes)
			goOn = visit.block(keptBlock{&source, b})
		}
		if err := r.Err(); err != nil {
			if fault, ok := errors.AsType[*input.Error](err); ok {
				fault.Line = d.lines.lineOf(split, fault.Place())
			}
			s.faults = append(s.faults, err)
		}
	}
	s.isWhole = goOn
	for _, kind := range slices.Sorted(maps.Keys(r.Warnings)) {
		s.warnings = append(s.warnings, r.Warnings[kind])
	}
}

// read takes records from the start of a split, a block at a time, until the sample has enough.
func (d *dataset) read(ctx context.Context, split desc.Split, hasEnough func(*sample) bool) *sample {
	s := &sample{splits: []sampledSplit{{Split: split}}}
	decoder := newBlockDecoder(d.in.Format, s)
	// The check for enough is made only once more data has come, so that a file which has just been read to its end counts as whole.
	d.walk(ctx, split, decoder.binder.FieldNames(), s, blockVisitor{
		file: func(source *wire.Source) bool {
			if hasEnough(s) {
				return false
			}
			decoder.startFile(source)
			decoder.file.LineAt = d.lines.inFile(split, string(source.File))
			return true
		},
		block: func(b keptBlock) bool {
			if len(s.splits[0].blocks) > 0 && hasEnough(s) {
				return false
			}
			s.splits[0].blocks = append(s.splits[0].blocks, b)
			decoder.add(b)
			return true
		},
	})
	if split.File.Stdin != nil && d.stdin.isCut {
		s.dropCutEnd()
	}
	return s
}

// dropCutEnd drops the last record or error, which may be wrong only because the rest of the input has not arrived.
func (s *sample) dropCutEnd() {
	last := len(s.bad) - 1
	switch {
	case !s.isWhole:
	case s.faults != nil && len(s.records) > 0:
		s.faults = nil
	case last >= 0 && s.bad[last].after == len(s.records):
		s.bad = s.bad[:last]
	case len(s.records) > 0:
		s.records = s.records[:len(s.records)-1]
	}
	s.isWhole = false
}

// add appends the sample of a later place.
func (s *sample) add(later *sample) {
	// Records from two places in one file must share one infer.File.
	if last := len(s.files) - 1; last >= 0 && len(later.files) > 0 && s.files[last].Name == later.files[0].Name {
		for i := 0; i < len(later.records) && later.records[i].File == later.files[0]; i++ {
			later.records[i].File = s.files[last]
		}
		later.files = later.files[1:]
	}
	for _, bad := range later.bad {
		bad.after += len(s.records)
		s.bad = append(s.bad, bad)
	}
	s.files, s.tables, s.records = append(s.files, later.files...), append(s.tables, later.tables...), append(s.records, later.records...)
	s.faults, s.warnings, s.splits = append(s.faults, later.faults...), append(s.warnings, later.warnings...), append(s.splits, later.splits...)
	s.weight, s.isWhole = s.weight+later.weight, s.isWhole && later.isWhole
}
