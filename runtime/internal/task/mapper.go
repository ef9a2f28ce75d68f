package task

import (
	"bytes"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// startMapper returns the way to the user's mapper for a.reading, and what ends that once it is flushed.
func (a *attempt) startMapper(code desc.Role, sink batches.Sink) (m mapper, finish func() (*process, error), err error) {
	if code.Command != nil {
		c := &commandMapper{attempt: a, code: code, sink: sink}
		return c, c.finish, nil
	}
	p, err := a.start(wire.Map, code, sink)
	if err != nil {
		return nil, nil, err
	}
	return child.NewMapFeeder(timedFeed{p, a.meter}), func() (*process, error) { return p, a.finish(p) }, nil
}

// A commandMapper starts a process for each file, and for each member of an archive, since a command learns its
// file and its columns from its environment.
type commandMapper struct {
	*attempt
	code    desc.Role
	sink    batches.Sink
	process *process
	feeder  *child.MapFeeder
	err     error
}

func (m *commandMapper) SetSource(s wire.Source) {
	if m.process != nil && len(m.reading.Splits) > 0 && !bytes.Equal(s.File, m.source.File) {
		m.err = m.Flush()
		_, m.err = m.finish()
		m.process = nil
	}
	m.source = s
	if m.started() {
		m.feeder.SetSource(s)
	}
}

// started starts the process if there is none, and reports whether all is well.
func (m *commandMapper) started() bool {
	if m.process == nil && m.err == nil {
		m.process, m.err = m.start(wire.Map, m.code, m.sink)
		m.feeder = child.NewMapFeeder(timedFeed{m.process, m.meter})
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

func (m *commandMapper) finish() (*process, error) {
	if !m.started() {
		return nil, m.err
	}
	return m.process, m.attempt.finish(m.process)
}
