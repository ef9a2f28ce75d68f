package task

import (
	"github.com/mrt/mrt/internal/asof"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
)

func isAsOfJoin(phase *desc.Phase, node string) bool {
	return phase.Code.Pipeline.Node(node).Join == wire.AsOf
}

// carryAsOf passes an as-of join's records to its shuffle, and after them the copies that later ranges need.
func carryAsOf(boundaries [][]byte, collect batches.Sink) destination {
	carrier := asof.NewCarrier(boundaries)
	return destination{func(batch []byte) error {
		if err := wire.Each(batch, carrier.Note); err != nil {
			return err
		}
		return collect(batch)
	}, func() (int64, error) {
		copies := batches.Builder{Sink: collect}
		if err := carrier.Finish(copies.Append); err != nil {
			return 0, err
		}
		return 0, copies.Flush()
	}}
}

// pairAsOf returns where a reduce task's sorted records go, and what follows the last. Those of an as-of join are paired on their way to the reducer.
func pairAsOf(phase *desc.Phase, counts *stepCounts, reduce batches.Sink) (_ batches.Sink, finish func()) {
	if !isAsOfJoin(phase, phase.Segment.From.Node) {
		return reduce, func() {}
	}
	var pairer asof.Pairer
	counts.sides[wire.Right] = &pairer.Rights
	return rewrite(reduce, func(out *batches.Builder, key, order, value []byte) error {
		return pairer.Add(key, order, value, out.Append)
	}), pairer.Finish
}
