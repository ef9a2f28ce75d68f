package task

import (
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// A blockMapper is a plugin that also takes lines in blocks.
type blockMapper struct {
	*child.MapFeeder
	process child.Consumer
	checks  bool // it finds the malformed lines of a block
	pending bool // it may yet report one
}

// newMapper returns the way to a process that is about to map a read.
func (a *attempt) newMapper(p *process, read desc.Read) mapper {
	code, timed := a.Code.Maps[read.Input], timedFeed{p, a.meter}
	feeder := child.NewMapFeeder(timed, a.Limits.SlotSize)
	limited := read.Records > 0 || read.Limits != nil
	if limited || !code.Blocks || !input.HasBlocks(a.Inputs[read.Input].Options, code.ReadsFields) {
		return feeder
	}
	return &blockMapper{MapFeeder: feeder, process: timed, checks: code.ReadsFields}
}

func (m *blockMapper) addBlock(lines []byte, offset int64) error {
	m.pending = m.checks
	return m.AddBlock(lines, offset)
}

// catchUp waits until the lines so far are checked, so that a file's faults are met in their order. m may be nil.
func (m *blockMapper) catchUp() error {
	if m == nil || !m.pending {
		return nil
	}
	m.pending = false
	if err := m.Flush(); err != nil {
		return err
	}
	return m.process.Sync()
}
