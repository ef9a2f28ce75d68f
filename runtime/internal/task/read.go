package task

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// An inputReader reads an attempt's splits, and the runs of earlier stages, into an intake. It goes on past files that cannot be read.
type inputReader struct {
	*attempt
	tracer      *fileTracer // notes the files that a decoder command opens
	bad         badFiles
	readArchive bool   // some file has turned out to be an archive
	runMemory   []byte // for reading runs, allocated at the first
}

// newReader returns a reader of a read's files, which leaves out those that are known to be bad.
func (ir *inputReader) newReader(read desc.Read) *input.Reader {
	o := ir.Inputs[read.Input].Options
	o.Fields = ir.Code.Maps[read.Input].Fields
	r := input.NewReader(ir.ctx, o)
	r.LeaveOut, r.Replaced = func(name string) bool { return ir.bad.names[name] }, ir.bad.replaced
	r.ExpectsBadRecords = ir.MaySkip > 0
	if o.Decoder != nil {
		r.DecoderLog = opened.NewLog(ir.tracer.scope)
	}
	return r
}

// takeFindings adds what a reader has found besides the records, such as warnings and the names of columns, to the result.
func (ir *inputReader) takeFindings(r *input.Reader, read desc.Read) {
	ir.readArchive = ir.readArchive || r.ReadArchive
	ir.tracer.add(r.DecoderLog)
	for kind, text := range r.Warnings {
		if place := r.WarningPlaces[kind]; place.Offset >= 0 && ir.result.Warnings[kind] == "" {
			ir.result.WarningLines[kind] = desc.Line{RecordPosition: place}
		}
		ir.warn(kind, text)
	}
	for _, name := range slices.Sorted(maps.Keys(r.FoundColumns)) {
		ir.result.Fields = append(ir.result.Fields, wire.FieldReport{Field: desc.ColumnsKey(ir.Inputs[read.Input].Tag), Name: name, Found: r.FoundColumns[name]})
	}
	clear(r.FoundColumns)
}

// readInto passes the splits and the runs of a read to an intake, flushes that, and closes the reader.
func (ir *inputReader) readInto(r *input.Reader, read desc.Read, in intake) error {
	defer ir.meter.Since(meter.Reading, time.Now())
	defer r.Close()
	tag := ir.Inputs[read.Input].Tag
	r.Expect(read.Splits, read.Limits)
	for i, split := range read.Splits {
		left := readLimit{bytes: math.MaxInt64, records: ir.recordsLeft(read)}
		if left.records == 0 {
			break
		} else if read.Limits != nil {
			left.bytes = read.Limits[i]
		}
		if err := ir.readSplit(r, split, tag, left, in); err != nil {
			return err
		}
	}
	for _, run := range read.Runs {
		if err := ir.readRun(run, wire.Source{File: []byte(run.Name), Tag: tag}, in); err != nil {
			return err
		}
	}
	return in.Flush()
}

// A readLimit is how much more may be taken from a split.
type readLimit struct{ bytes, records int64 }

func (ir *inputReader) recordsLeft(read desc.Read) int64 {
	return cmp.Or(read.Records, math.MaxInt64) - ir.result.Counters[wire.MapInputRecords]
}

// readSplit passes the records of a split's files to an intake, and leaves out the files that cannot be read.
func (ir *inputReader) readSplit(r *input.Reader, split desc.Split, tag string, left readLimit, in intake) error {
	done, whole := int64(0), left
	progress := func() error {
		consumed := max(r.Consumed(), done)
		ir.meter.Done.Add(consumed - done)
		done = consumed
		return ir.ctx.Err()
	}
	_ = r.Open(split) // r.Err reports the error
	for more := true; more; more = left.bytes > 0 && left.records > 0 && r.NextFile() {
		source := r.Source()
		if r.Err() == nil {
			source.Tag = tag
			if err := in.takeFile(r, source, &left, progress); err != nil {
				return err
			}
		}
		if r.Err() == nil {
			continue
		}
		bad, ok := input.BadFile(r.Err())
		if !ok {
			return cmp.Or(in.catchUp(), r.Err())
		}
		ir.bad.add(bad)
		ir.bad.tainted = ir.bad.tainted || left != whole && ir.Kind == desc.Map
	}
	if ir.Kind == desc.Map && !ir.isTrial {
		ir.bad.takeReplaced(r)
	}
	ir.meter.Done.Add(split.Length - done)
	ir.count(wire.MapInputRecords, whole.records-left.records)
	ir.count(wire.BytesRead, split.Length)
	if count, kept := r.LineCount(); kept {
		ir.result.LineCounts = append(ir.result.LineCounts, count)
	}
	return ir.noteExtent(r, split)
}

// noteExtent adds the hash of a split's bytes to the result, by which the cache can find the result after the file has grown. A
// result gets none if the description asks for none, or if a bad file was left out.
func (ir *inputReader) noteExtent(r *input.Reader, split desc.Split) error {
	if ir.Place == (desc.Key{}) || ir.isTrial || len(ir.bad.names) > 0 {
		ir.result.Fingerprint = nil
		return nil
	}
	extent, err := r.Extent()
	read := cmp.Or(ir.result.Fingerprint, &desc.InputFingerprint{Place: ir.Place})
	read.Content = desc.NewHasher().Keys(read.Content).Add(split.File.Path).Int(split.Start, split.Length, int64(extent.Digest)).Key()
	read.Extents, ir.result.Fingerprint = append(read.Extents, extent), read
	return err
}

// readRun passes the run of an earlier stage's task to an intake. A record's offset is its number in the run.
func (ir *inputReader) readRun(run desc.StageRun, source wire.Source, in intake) error {
	if ir.runMemory == nil {
		ir.runMemory = make([]byte, spill.ReaderMemory)
	}
	r, err := openStageRun(ir.attempt, run, ir.runMemory)
	if err != nil {
		return err
	}
	defer r.Close()
	var number int64
	before, size := ir.meter.Done.Load(), r.Summary().Size
	in.SetSource(source)
	for ir.ctx.Err() == nil {
		batch, err := r.Next()
		if batch == nil {
			ir.count(wire.BytesRead, size)
			return err
		}
		ir.meter.Done.Store(before + size - r.Left())
		if number, err = in.takeStored(batch, source, number); err != nil {
			return err
		}
		if err := r.Skip(run.Gap); err != nil {
			return err
		}
	}
	return ir.ctx.Err()
}
