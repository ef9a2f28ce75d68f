package task

import (
	"math"
	"time"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/spec"
)

// A mapper takes a map task's input.
type mapper interface {
	SetSource(wire.Source)
	Add(key, value []byte, offset int64) error
	Flush() error
}

// identity is the mapper of a spec that names none.
type identity struct {
	spill.Batcher
	lineIsKey bool
}

func (*identity) SetSource(wire.Source) {}

func (m *identity) Add(key, value []byte, _ int64) error {
	if m.lineIsKey {
		key, value = value, nil
	}
	return m.Append(key, nil, value)
}

// timedFeed takes the wait for a mapper out of the time spent reading.
type timedFeed struct {
	child.Process
	meter *meter.Meter
}

func (p timedFeed) Feed(b child.Batch) error {
	start := time.Now()
	defer func() { p.meter.Add(meter.Reading, -time.Since(start)) }()
	return p.Process.Feed(b)
}

// mapInto reads and maps all of the task's input.
func (a *attempt) mapInto(sink spill.Sink) error {
	for _, read := range a.Reads {
		if err := a.mapRead(read, sink); err != nil {
			return err
		}
	}
	return a.skips.finish(a.result)
}

func (a *attempt) mapRead(read Read, sink spill.Sink) error {
	code := a.Code.Maps[read.Input]
	if !code.External() {
		lines := a.Inputs[read.Input].Options.Format != spec.KeyValue
		return a.readInto(read, &identity{Batcher: spill.Batcher{Sink: a.meter.Outside(meter.Reading, sink)}, lineIsKey: lines})
	}
	p, err := a.start(wire.Map, code, sink)
	if err != nil {
		return err
	}
	if err := a.readInto(read, child.NewMapFeeder(timedFeed{p, a.meter}, a.Limits.SlotSize)); err != nil {
		return err
	}
	return a.finish(p)
}

func (a *attempt) readInto(read Read, m mapper) error {
	defer a.meter.Since(meter.Reading, time.Now())
	r := input.NewReader(a.Inputs[read.Input].Options)
	defer r.Close()
	for i, split := range read.Splits {
		limit := int64(math.MaxInt64)
		if read.Limits != nil {
			limit = read.Limits[i]
		}
		if err := r.Open(split); err != nil {
			return err
		}
		m.SetSource(wire.Source{File: []byte(split.File.Path)})
		if err := a.readSplit(r, split, limit, m); err != nil {
			return err
		}
	}
	return m.Flush()
}

func (a *attempt) readSplit(r *input.Reader, split input.Split, limit int64, m mapper) error {
	const lookUpEvery = 64 << 10 // bytes
	var records, taken, lookUpAt int64
	before := a.meter.Done.Load()
	excluded := a.skips.excluded[split.File.Path]
	for r.Next() && taken < limit {
		if r.Offset >= lookUpAt {
			lookUpAt = r.Offset + lookUpEvery
			a.meter.Done.Store(before + r.Consumed())
			if err := a.ctx.Err(); err != nil {
				return err
			}
		}
		records, taken = records+1, taken+int64(len(r.Raw))+1
		var err error
		if reason, skip := excluded[r.Offset]; skip {
			err = a.skips.add(Skip{Place{split.File.Path, r.Offset}, reason}, r.Raw)
		} else {
			err = m.Add(r.Key, r.Value, r.Offset)
		}
		if err != nil {
			return err
		}
	}
	a.meter.Done.Store(before + split.Length)
	a.count(wire.MapInputRecords, records)
	a.count(wire.BytesRead, split.Length)
	return r.Err()
}
