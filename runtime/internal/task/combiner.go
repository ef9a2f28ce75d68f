package task

import (
	"sync"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
)

// A combiner adapts a combiner's process to [collect.Combiner].
type combiner struct {
	*child.GroupFeeder
	code    *userCode
	process *roleProcess

	mu      sync.Mutex
	out     batches.Sink
	emitted int64
}

func startCombiner(u *userCode) (c *combiner, err error) {
	c = &combiner{code: u}
	if c.process, err = u.start(wire.Combine, u.Code.Combine, c.deliver); err != nil {
		return nil, err
	}
	c.GroupFeeder = child.NewGroupFeeder(c.process, u.Limits.SlotSize/2, true)
	return c, nil
}

func (c *combiner) Begin(out batches.Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = out
}

func (c *combiner) deliver(batch []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	records, err := wire.Count(batch)
	c.emitted += records
	if err != nil || c.out == nil {
		return wire.ErrMalformed
	}
	return c.out(batch)
}

func (c *combiner) finish() error {
	c.Begin(nil)
	c.code.count(wire.CombineInputRecords, c.Records)
	c.code.count(wire.CombineOutputRecords, c.emitted)
	return c.code.finish(c.process)
}
