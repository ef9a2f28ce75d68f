package task

import (
	"bytes"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// A mapper takes a map task's input, record by record. That of a plugin is a [child.MapFeeder], which also takes whole blocks.
type mapper interface {
	SetSource(wire.Source)
	SetOrder([]byte)
	Add(key, value []byte, offset int64) error
	Flush() error
}

// identityMapper is the mapper of a spec that names none.
type identityMapper struct {
	batches.Builder
	keyed bool // the input has keys; without them, the whole record becomes the key
	order []byte
}

func (*identityMapper) SetSource(wire.Source) {}

func (m *identityMapper) SetOrder(order []byte) { m.order = order }

func (m *identityMapper) Add(key, value []byte, _ int64) error {
	if !m.keyed {
		key, value = value, nil
	}
	return m.Append(key, m.order, value)
}

// A mapperStarter starts the processes of the user's mappers, and tells them which records to skip.
type mapperStarter struct {
	code  *userCode
	skips *skipList
	// skipsFailures makes a mapper go on after an error or a panic in a record, for as long as skips accepts the record.
	skipsFailures bool
	// lastSource is the file that a command was last given. A command that gets no records, as in a probe, is described that one.
	lastSource wire.Source
}

func (s *mapperStarter) config(read desc.Read) (child.Config, error) {
	u := s.code
	c, err := u.configFor(wire.Map, u.Code.Maps[read.Input], commandInput{Input: u.Inputs[read.Input], splits: read.Splits, source: s.lastSource})
	c.Excluded = s.skips.excluded.find
	if s.skipsFailures {
		c.Skip = s.skips.failed
	}
	return c, err
}

func (s *mapperStarter) startProcess(read desc.Read, sink batches.Sink) (*roleProcess, error) {
	c, err := s.config(read)
	if err != nil {
		return nil, err
	}
	return s.code.startWith(c, sink)
}

// start returns the user's mapper for a read, and a function to call after the mapper's last Flush, which waits for its end.
func (s *mapperStarter) start(read desc.Read, sink batches.Sink) (m mapper, finish func() (*roleProcess, error), err error) {
	if s.code.Code.Maps[read.Input].Command != nil {
		c := &commandMapper{starter: s, read: read, sink: sink}
		return c, c.finish, nil
	}
	p, err := s.startProcess(read, sink)
	if err != nil {
		return nil, nil, err
	}
	return child.NewMapFeeder(timedFeed{p, s.code.meter}), func() (*roleProcess, error) { return p, s.code.finish(p) }, nil
}

// A commandMapper starts a process for each file, and for each member of an archive, since a command learns its
// file and its columns from its environment.
type commandMapper struct {
	starter *mapperStarter
	read    desc.Read
	sink    batches.Sink
	process *roleProcess
	feeder  *child.MapFeeder
	err     error
}

func (m *commandMapper) SetSource(s wire.Source) {
	if m.process != nil && len(m.read.Splits) > 0 && !bytes.Equal(s.File, m.starter.lastSource.File) {
		m.err = m.Flush()
		_, m.err = m.finish()
		m.process = nil
	}
	m.starter.lastSource = s
	if m.started() {
		m.feeder.SetSource(s)
	}
}

// started starts the process if there is none, and reports whether the mapper is free of errors.
func (m *commandMapper) started() bool {
	if m.process == nil && m.err == nil {
		m.process, m.err = m.starter.startProcess(m.read, m.sink)
		m.feeder = child.NewMapFeeder(timedFeed{m.process, m.starter.code.meter})
	}
	return m.err == nil
}

func (m *commandMapper) SetOrder(order []byte) {
	if m.err == nil {
		m.feeder.SetOrder(order)
	}
}

func (m *commandMapper) Add(key, value []byte, offset int64) error {
	if m.err != nil {
		return m.err
	}
	return m.feeder.Add(key, value, offset)
}

func (m *commandMapper) Flush() error {
	if !m.started() {
		return m.err
	}
	return m.feeder.Flush()
}

func (m *commandMapper) finish() (*roleProcess, error) {
	if !m.started() {
		return nil, m.err
	}
	return m.process, m.starter.code.finish(m.process)
}

// timedFeed wraps a mapper, and subtracts the time spent waiting for it from the time spent reading.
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
