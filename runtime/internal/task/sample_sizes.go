package task

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// sampleSizes maps the windows that the plan chose, and notes what each sink would get.
func sampleSizes(m *inputMapper) error {
	counters, sinks := make([]yieldCounter, len(m.Segment.Sinks)), make([]batches.Sink, len(m.Segment.Sinks))
	for i, sink := range m.Segment.Sinks {
		counters[i] = yieldCounter{profiler: newKeyProfiler(m.Code.Pipeline.Node(sink.Node), sink.Port), keys: map[uint64]struct{}{}}
		sinks[i] = func(batch []byte) error { return wire.Each(batch, counters[i].add) }
	}
	if err := m.mapInto(bySink(sinks)); err != nil {
		return err
	}
	for _, g := range counters {
		g.Keys = int64(len(g.keys))
		if g.profiler != nil {
			g.Profile = g.profiler.finish(g.Bytes)
		}
		m.result.SinkSamples = append(m.result.SinkSamples, g.SinkSample)
	}
	return nil
}

// A yieldCounter measures the records of one sink.
type yieldCounter struct {
	desc.SinkSample
	profiler *keyProfiler // nil if their keys do not matter
	keys     map[uint64]struct{}
}

func (g *yieldCounter) add(key, order, value []byte) error {
	const mostKeys = 1 << 18 // bounds the memory if each record yields many rows
	g.Records, g.Bytes = g.Records+1, g.Bytes+int64(wire.Size(len(key), len(order), len(value)))
	if g.profiler == nil {
		return nil
	}
	hash := g.profiler.add(key, 1+len(key)+len(value))
	if len(g.keys) < mostKeys {
		g.keys[hash] = struct{}{}
	}
	return nil
}

// A windowIntake takes the start of each file for a sample of sizes, and counts how many bytes of the file those records take up. It
// passes on columnar files in blocks, since row by row the sample would take longer than many a whole stage.
type windowIntake struct {
	*recordIntake
	blocks blockIntake
}

func (in *windowIntake) takeFile(r *input.Reader, source wire.Source, left *readLimit, progress func() error) error {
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
		// The size of a block depends on the memory, and must not decide how many rows are taken.
		b.End = min(b.End, b.Offset+rows)
		b.Rows = int(b.End - b.Offset)
		rows, left.records = rows-int64(b.Rows), left.records-int64(b.Rows)
		return rows > 0, in.blocks.add(b, source)
	})
}
