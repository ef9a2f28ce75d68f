package task

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
)

// A blockMapper is a plugin that also takes lines in blocks.
type blockMapper struct {
	*child.MapFeeder
	process child.Consumer
	checks  bool // it finds the malformed lines of a block
	pending bool // it may yet report one
	isJSON  bool // and must be told that they are JSON Lines
}

func (m *blockMapper) SetSource(s wire.Source) {
	s.JSON = m.isJSON
	m.MapFeeder.SetSource(s)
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
