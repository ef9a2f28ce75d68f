package task

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// A mapper takes a map task's input, record by record. A plugin's is a [child.MapFeeder], which also takes whole blocks.
type mapper interface {
	SetSource(wire.Source)
	SetOrder([]byte)
	Add(key, value []byte, offset int64) error
	Flush() error
}

// identity is the mapper of a spec that names none.
type identity struct {
	batches.Builder
	keyed bool // or else the whole record becomes the key
	order []byte
}

func (*identity) SetSource(wire.Source) {}

func (m *identity) SetOrder(order []byte) { m.order = order }

func (m *identity) Add(key, value []byte, _ int64) error {
	if !m.keyed {
		key, value = value, nil
	}
	return m.Append(key, m.order, value)
}

// timedFeed takes the wait for a mapper out of the time spent reading.
type timedFeed struct {
	child.Consumer
	meter *meter.Meter
}

func (p timedFeed) Room() ([]byte, error) {
	start := time.Now()
	defer func() { p.meter.Add(meter.Reading, -time.Since(start)) }()
	return p.Consumer.Room()
}

func (p timedFeed) Feed(b child.Batch) error {
	start := time.Now()
	defer func() { p.meter.Add(meter.Reading, -time.Since(start)) }()
	return p.Consumer.Feed(b)
}

func (p timedFeed) Sync() error {
	start := time.Now()
	defer func() { p.meter.Add(meter.Reading, -time.Since(start)) }()
	return p.Consumer.Sync()
}

// mapInto reads and maps all of the task's input.
func (a *attempt) mapInto(sink batches.Sink) error {
	reads := a.readsByProcess()
	var r *input.Reader
	for i, read := range reads {
		if i == 0 || read.Input != reads[i-1].Input {
			r = a.newReader(read)
			a.onClose(r.Close)
		}
		taken := a.result.Counters[wire.MapInputRecords]
		if err := a.mapRead(r, read, sink); err != nil {
			if a.bad.tainted && a.ctx.Err() == nil { // whatever failed may have been given a part of a bad file
				return a.bad.again()
			}
			return a.narrow(a.blameFile(err, read, r.ReadArchive), reads[i:], taken)
		}
		a.takeFindings(r, read)
	}
	if err := a.bad.finish(a.result); err != nil {
		return err
	}
	return a.skips.finish(a.result)
}

// readsByProcess cuts the task's reads into one for each process of a mapper.
func (a *attempt) readsByProcess() (reads []desc.Read) {
	for _, read := range a.Reads {
		// A command learns its file from its environment, so each file needs a process.
		for a.Code.Maps[read.Input].Command != nil && len(read.Splits) > 1 {
			n := 1
			for n < len(read.Splits) && read.Splits[n].File.Path == read.Splits[0].File.Path {
				n++
			}
			if n == len(read.Splits) {
				break
			}
			var first desc.Read
			first, read = cutRead(read, n)
			reads = append(reads, first)
		}
		reads = append(reads, read)
	}
	return reads
}

// cutRead splits a read after n splits.
func cutRead(r desc.Read, n int) (first, rest desc.Read) {
	first, rest = r, r
	first.Splits, rest.Splits = r.Splits[:n], r.Splits[n:]
	if r.Limits != nil {
		rest.Limits = r.Limits[n:]
	}
	return first, rest
}

func (a *attempt) mapRead(r *input.Reader, read desc.Read, sink batches.Sink) error {
	code := a.Code.Maps[read.Input]
	if a.recordsLeft(read) == 0 {
		return nil
	}
	if !code.External() {
		return a.readInto(r, read, a.singly(&identity{Builder: batches.Builder{Sink: a.meter.Outside(meter.Reading, sink)}, keyed: a.Inputs[read.Input].Keyed}))
	}
	a.reading = read
	if a.decodes(read) {
		return a.mapFiles(r, read, new(fileIntake), sink)
	}
	if a.hasSections(read) {
		return a.mapSections(r, read, sink)
	}
	m, finish, err := a.startMapper(code, sink)
	if err != nil {
		return err
	}
	// Unless the host must pick out some records, it need not look at any.
	var in intake = a.singly(m)
	if feeder, isPlugin := m.(*child.MapFeeder); isPlugin && a.thinner == nil && read.Records == 0 && read.Limits == nil {
		in = &blockIntake{attempt: a, MapFeeder: feeder}
	} else if isPlugin && a.thinner == nil && a.SamplesSizes() {
		in = &windowIntake{a.singly(m), blockIntake{attempt: a, MapFeeder: feeder, smallBlocks: true}}
	}
	if err := a.readInto(r, read, in); err != nil {
		return err
	}
	p, err := finish()
	if err != nil {
		return err
	}
	if _, ok := in.(*blockIntake); ok {
		a.count(wire.MapInputRecords, p.records)
	} else if single, ok := in.(*recordIntake); ok && single.ordered > 0 && code.Command != nil && a.Segment.Sinks[0].Kind != wire.ToPart {
		return &desc.Failure{Cause: desc.BadInput, Message: fmt.Sprintf("stage %q reads records that were emitted with an order, and its mapper is a command, which would lose that; "+
			"map with a plugin or with no mapper, or emit the records with no order", a.Origin.Stage)}
	}
	for _, split := range read.Splits {
		if split.File.Opaque && !a.bad.names[split.File.Path] && !blob.IsObject(split.File.Path) {
			err = cmp.Or(err, input.Verify(a.ctx, split.File))
		}
	}
	return err
}

func (a *attempt) readInto(r *input.Reader, read desc.Read, in intake) error {
	defer a.meter.Since(meter.Reading, time.Now())
	defer r.Close()
	tag := a.Inputs[read.Input].Tag
	r.Expect(read.Splits, read.Limits)
	for i, split := range read.Splits {
		limit := limit{bytes: math.MaxInt64, records: a.recordsLeft(read)}
		if limit.records == 0 {
			break
		} else if read.Limits != nil {
			limit.bytes = read.Limits[i]
		}
		if err := a.readSplit(r, split, tag, limit, in); err != nil {
			return err
		}
	}
	for _, run := range read.Runs {
		if err := a.readRun(run, wire.Source{File: []byte(run.Name), Tag: tag}, in); err != nil {
			return err
		}
	}
	return in.Flush()
}

// A limit ends a split early.
type limit struct{ bytes, records int64 }

func (a *attempt) recordsLeft(read desc.Read) int64 {
	return cmp.Or(read.Records, math.MaxInt64) - a.result.Counters[wire.MapInputRecords]
}

// readSplit maps the records of a split's files, and leaves out those that cannot be read.
func (a *attempt) readSplit(r *input.Reader, split desc.Split, tag string, left limit, in intake) error {
	done, whole := int64(0), left
	progress := func() error {
		consumed := max(r.Consumed(), done)
		a.meter.Done.Add(consumed - done)
		done = consumed
		return a.ctx.Err()
	}
	_ = r.Open(split) // Err has it
	for more := true; more; more = left.bytes > 0 && left.records > 0 && r.NextFile() {
		if source := r.Source(); r.Err() == nil {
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
		a.bad.add(bad)
		a.bad.tainted = a.bad.tainted || left != whole && a.Kind == desc.Map
	}
	if a.Kind == desc.Map && !a.isSide {
		a.bad.takeReplaced(r)
	}
	a.meter.Done.Add(split.Length - done)
	a.count(wire.MapInputRecords, whole.records-left.records)
	a.count(wire.BytesRead, split.Length)
	if count, kept := r.LineCount(); kept {
		a.result.LineCounts = append(a.result.LineCounts, count)
	}
	return a.noteExtent(r, split)
}

// noteExtent adds a split that has been read whole to the result's account of its bytes, if it is to have one.
func (a *attempt) noteExtent(r *input.Reader, split desc.Split) error {
	if a.Place == (desc.Key{}) || a.isSide || len(a.bad.names) > 0 {
		a.result.Reading = nil
		return nil
	}
	extent, err := r.Extent()
	read := cmp.Or(a.result.Reading, &desc.Reading{Place: a.Place})
	read.Content = desc.NewHasher().Keys(read.Content).Add(split.File.Path).Int(split.Start, split.Length, int64(extent.Digest)).Key()
	read.Extents, a.result.Reading = append(read.Extents, extent), read
	return err
}

// readRun maps what a task of an earlier stage made. A record's offset is its number there.
func (a *attempt) readRun(run desc.StageRun, source wire.Source, in intake) error {
	r, err := a.openStageRun(run)
	if err != nil {
		return err
	}
	defer r.Close()
	var number int64
	before, size := a.meter.Done.Load(), r.Summary().Size
	in.SetSource(source)
	for a.ctx.Err() == nil {
		batch, err := r.Next()
		if batch == nil {
			a.count(wire.BytesRead, size)
			return err
		}
		a.meter.Done.Store(before + size - r.Left())
		if number, err = in.takeStored(batch, source, number); err != nil {
			return err
		}
		if err := r.Skip(run.Gap); err != nil {
			return err
		}
	}
	return a.ctx.Err()
}
