package task

import (
	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// spreadHotKeys spreads the records of a join's hot keys over several reduce tasks. The rows of one side go to those
// tasks in turn, and the rows of the other side are copied to all of them. It adds two bytes to such a record's order,
// which say how many partitions past its key's own it goes.
func spreadHotKeys(task *desc.Description, counts *stepCounts, sink batches.Sink) batches.Sink {
	if len(task.HotKeys) == 0 {
		return sink
	}
	type dealer struct {
		desc.HotKey
		turn   int
		copied bool // some row of the copied side has been sent
	}
	dealers := map[uint64]*dealer{}
	for _, key := range task.HotKeys {
		dealers[key.Hash] = &dealer{HotKey: key, turn: task.Partition}
	}
	kind := task.Code.Pipeline.Node(task.Segment.Sinks[0].Node).Join
	return rewrite(sink, func(out *batches.Builder, key, order, value []byte) error {
		d := dealers[xxhash.Sum64(key)]
		if d == nil || len(order) != 1 {
			return out.Append(key, order, value)
		}
		side := order[0]
		send := func(shift int) error { return out.Append(key, []byte{side, byte(shift >> 8), byte(shift)}, value) }
		switch isLeft := side == wire.LeftRow; {
		case isLeft == (d.SpreadSide == wire.Left):
			d.turn++
			return send(d.turn % d.Tasks)
		case isLeft:
			side = wire.CopiedLeftRow
		case d.copied && (kind == wire.Semi || kind == wire.Anti): // these joins need only one right row
			counts.mergedHotKeys = true
			return nil
		}
		d.copied = true
		for shift := range d.Tasks {
			if err := send(shift); err != nil {
				return err
			}
		}
		return nil
	})
}

// withHotKeys wraps a partitioner, so that it shifts the records that spreadHotKeys has marked.
func withHotKeys(phase *desc.Phase, byKey collect.Partitioner) collect.Partitioner {
	if len(phase.HotKeys) == 0 {
		return byKey
	}
	return func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		err := byKey(batch, spans, partitions)
		for i, s := range spans {
			if order := batch[s.Order:s.Value]; len(order) == 3 {
				partitions[i] = (partitions[i] + int(order[1])<<8 + int(order[2])) % phase.Partitions
			}
		}
		return err
	}
}
