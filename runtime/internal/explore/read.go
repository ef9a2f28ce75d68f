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
	// leastPlace is the size of a block, and so the least that is read at one place.
	leastPlace = 32 << 10
	// A value and a file count as some bytes, however few they have, since each takes time.
	valueWeight, fileWeight = 12, 256
)

// A sample is what has been read at one place, or at several.
type sample struct {
	files    []*infer.File
	tables   []*wire.Table // of those that are CSV
	records  []infer.Record
	bad      []badRecord
	faults   []error
	warnings []string

	places      []place
	weight      int64 // about how many bytes the records have
	isWhole     bool  // nothing was left unread
	hasAllFiles bool
}

type badRecord struct {
	file   *infer.File
	offset int64
	reason string
	after  int // so many good ones
}

func (b badRecord) String() string { return b.file.Place(b.offset) + ": " + onOneLine(b.reason) }

// A place is a split, and the blocks that were read from its start.
type place struct {
	desc.Split
	blocks []keptBlock
}

type keptBlock struct {
	source *wire.Source
	input.Block
}

// A visitor is told of each file, and of each of its blocks. It says whether to go on.
type visitor struct {
	file  func(*wire.Source) bool
	block func(keptBlock) bool
}

// walk reads a split for a row that asks for some fields, and notes in the sample what the reader says of it.
func (d *data) walk(ctx context.Context, split desc.Split, fields []names.Name, s *sample, visit visitor) {
	o := d.options
	o.Fields = fields
	r, room := input.NewReader(ctx, o), make([]byte, leastPlace)
	r.LeaveOut = d.isDocument
	defer r.Close()
	_ = r.Open(split) // it is the error of the first file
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
func (d *data) read(ctx context.Context, split desc.Split, hasEnough func(*sample) bool) *sample {
	s := &sample{places: []place{{Split: split}}}
	decoder := newDecoder(d.in.Format, s)
	// Whether there is enough is asked only once more has come, so that a file which has just been used up counts as whole.
	d.walk(ctx, split, decoder.binder.FieldNames(), s, visitor{
		file: func(source *wire.Source) bool {
			if hasEnough(s) {
				return false
			}
			decoder.startFile(source)
			decoder.file.LineAt = d.lines.inFile(split, string(source.File))
			return true
		},
		block: func(b keptBlock) bool {
			if len(s.places[0].blocks) > 0 && hasEnough(s) {
				return false
			}
			s.places[0].blocks = append(s.places[0].blocks, b)
			decoder.add(b)
			return true
		},
	})
	if split.File.Stdin != nil && d.stdin.isCut {
		s.dropCutEnd()
	}
	return s
}

// dropCutEnd forgets what may be wrong only because the rest of the input has not come.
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
	// Two places of one file must agree on what stands for it.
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
	s.faults, s.warnings, s.places = append(s.faults, later.faults...), append(s.warnings, later.warnings...), append(s.places, later.places...)
	s.weight, s.isWhole = s.weight+later.weight, s.isWhole && later.isWhole
}
