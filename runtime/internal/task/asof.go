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

// carryAsOf passes an as-of join's records to its shuffle. At the end it copies the last right row before each boundary into
// the range that starts there, since the first left rows of that range may match it.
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

// pairAsOf returns the sink for a reduce task's sorted records, and a function to call after the last. In an as-of join, the sink
// pairs each left row with its right row on the way to the reducer. Otherwise it is reduce itself.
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
