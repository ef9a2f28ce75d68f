package task

import (
	"sync"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A combiner adapts a combiner's process to [collect.Combiner].
type combiner struct {
	*child.GroupFeeder
	attempt *attempt
	process *process

	mu      sync.Mutex
	out     batches.Sink
	emitted int64
}

func (a *attempt) startCombiner() (c *combiner, err error) {
	c = &combiner{attempt: a}
	if c.process, err = a.start(wire.Combine, a.Code.Combine, c.deliver); err != nil {
		return nil, err
	}
	c.GroupFeeder = child.NewGroupFeeder(c.process, a.Limits.SlotSize/2, true)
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
	c.attempt.count(wire.CombineInputRecords, c.Records)
	c.attempt.count(wire.CombineOutputRecords, c.emitted)
	return c.attempt.finish(c.process)
}

func (a *attempt) startPartitioner() (_ collect.Partitioner, finish func() error, _ error) {
	nothing := func() error { return nil }
	switch {
	case a.Shuffle.Partitioner == spec.ByRange:
		return collect.ByRange(a.Boundaries), nothing, nil
	case a.Shuffle.Partitioner == desc.ByXXHash:
		return a.withHotKeys(collect.ByXXHash(a.Partitions)), nothing, nil
	case a.Shuffle.Partitioner == spec.ByHash || a.Partitions == 1:
		byHash, err := a.hashPartitioner()
		return a.byOwnKeys(byHash), nothing, err
	}
	var unanswered []int
	p, err := a.start(wire.Partition, a.Code.Partition, func(batch []byte) error {
		return wire.Each(batch, func(_, _, value []byte) error {
			n, ok := wire.ParseInt(value)
			if !ok || n < 0 || n >= int64(a.Partitions) || len(unanswered) == 0 {
				return wire.ErrMalformed
			}
			unanswered[0], unanswered = int(n), unanswered[1:]
			return nil
		})
	})
	if err != nil {
		return nil, nil, err
	}
	var keys []byte
	return a.byOwnKeys(func(batch []byte, spans []wire.Span, partitions []int) error {
		keys, unanswered = keys[:0], partitions
		for _, s := range spans {
			keys = wire.Append(keys, batch[s.Key:s.Order], nil, nil)
		}
		if err := p.Feed(child.Batch{Records: keys}); err != nil {
			return err
		}
		if err := p.Sync(); err != nil || len(unanswered) == 0 {
			return err
		}
		return wire.ErrMalformed
	}), func() error { return a.finish(p) }, nil
}
