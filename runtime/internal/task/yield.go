package task

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// sampleSizes maps the windows that the plan chose, and notes what each sink would get.
func (a *attempt) sampleSizes() error {
	gauges, sinks := make([]gauge, len(a.Segment.Sinks)), make([]batches.Sink, len(a.Segment.Sinks))
	for i, sink := range a.Segment.Sinks {
		gauges[i] = gauge{profiler: newProfiler(a.Code.Pipeline.Node(sink.Node), sink.Port), keys: map[uint64]struct{}{}}
		sinks[i] = func(batch []byte) error { return wire.Each(batch, gauges[i].add) }
	}
	if err := a.mapInto(bySink(sinks)); err != nil {
		return err
	}
	for _, g := range gauges {
		g.Keys = int64(len(g.keys))
		if g.profiler != nil {
			g.Profile = g.profiler.finish(g.Bytes)
		}
		a.result.Yields = append(a.result.Yields, g.Yield)
	}
	return nil
}

// A gauge measures the records of one sink.
type gauge struct {
	desc.Yield
	profiler *profiler // nil if their keys do not matter
	keys     map[uint64]struct{}
}

func (g *gauge) add(key, order, value []byte) error {
	const mostKeys = 1 << 18 // bounds the memory, where a record gives many rows
	g.Records, g.Bytes = g.Records+1, g.Bytes+int64(wire.Size(len(key), len(order), len(value)))
	if g.profiler == nil {
		return nil
	}
	if hash := g.profiler.add(key, 1+len(key)+len(value)); len(g.keys) < mostKeys {
		g.keys[hash] = struct{}{}
	}
	return nil
}

// A windowIntake takes the start of each file for such a sample, and counts the bytes that those records have there.
// Rows of columns go by blocks, since one by one they would take longer than many a stage.
type windowIntake struct {
	*recordIntake
	blocks blockIntake
}

func (in *windowIntake) takeFile(r *input.Reader, source wire.Source, left *limit, progress func() error) error {
	before := *left
	defer func() { in.attempt.result.Sampled += before.bytes - left.bytes }()
	if !source.HasColumns() {
		return in.recordIntake.takeFile(r, source, left, progress)
	}
	defer func() { left.bytes -= int64(float64(before.records-left.records) * source.RowBytes) }()
	in.SetSource(source)
	rows := int64(float64(left.bytes)/source.RowBytes) + 1
	if rows <= 0 {
		return nil
	}
	return in.blocks.eachBlock(r, progress, func(b input.Block, _ bool) (bool, error) {
		b.End = min(b.End, b.Offset+rows) // so that the size of a block, which follows the memory, decides nothing
		b.Rows = int(b.End - b.Offset)
		rows, left.records = rows-int64(b.Rows), left.records-int64(b.Rows)
		return rows > 0, in.blocks.add(b, source)
	})
}
