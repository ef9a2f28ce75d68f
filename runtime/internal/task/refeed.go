package task

import (
	"bytes"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// mapRecords runs a read's mapper on the records that feed adds. Probes and replays use it to map records again.
func (m *inputMapper) mapRecords(read desc.Read, sink batches.Sink, feed func(add func(*desc.Record) error) error) error {
	feeder := sectionFeeder{starter: m.starter, plan: &m.sections, read: read, sink: sink}
	if err := feeder.begin(); err != nil {
		return err
	}
	if err := feed(feeder.add); err != nil {
		return err
	}
	return feeder.end()
}

// A sectionFeeder gives single records to a mapper. It restarts the mapper at each cut between sections, so that
// the mapper has the same state at each record as it had in the task.
type sectionFeeder struct {
	starter *mapperStarter
	plan    *sectionPlan
	read    desc.Read
	sink    batches.Sink
	records recordFeeder
	finish  func() (*roleProcess, error)
	offset  int64 // of the latest record
}

func (f *sectionFeeder) begin() (err error) {
	f.records = recordFeeder{}
	f.records.mapper, f.finish, err = f.starter.start(f.read, f.sink)
	return err
}

func (f *sectionFeeder) add(r *desc.Record) error {
	if !bytes.Equal(f.records.file, r.Source.File) {
		f.offset = 0
	}
	if f.records.file != nil && f.plan.startsSection(f.read, r, f.offset) {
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

// A recordFeeder feeds records that each name their own source, and tells the mapper when that changes.
type recordFeeder struct {
	mapper
	file []byte
}

func (f *recordFeeder) add(r *desc.Record) error {
	if f.file == nil || !bytes.Equal(f.file, r.Source.File) {
		f.file = r.Source.File
		f.SetSource(r.Source)
	}
	f.SetOrder(r.Order)
	return f.Add(r.Key, r.Value, r.Offset)
}
