package task

import (
	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// sampleSizes maps the windows that the plan chose, and notes what each sink would get.
func (a *attempt) sampleSizes() error {
	gauges, sinks := make([]gauge, len(a.Segment.Sinks)), make([]batches.Sink, len(a.Segment.Sinks))
	for i, sink := range a.Segment.Sinks {
		gauges[i] = gauge{profiler: newProfiler(a.Code.Pipeline.Node(sink.Node), sink.Port), keys: map[uint64]struct{}{}}
		sinks[i] = func(batch []byte) error { return wire.Each(batch, gauges[i].add) }
	}
	var read inputGauge
	a.filter = func(m mapper) mapper { read.mapper = m; return &read }
	if err := a.mapInto(bySink(sinks)); err != nil {
		return err
	}
	a.result.Sampled = int64(read.bytes)
	for _, g := range gauges {
		if g.Keys = int64(len(g.keys)); g.profiler != nil {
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
	if g.profiler != nil {
		g.profiler.add(key, 1+len(key)+len(value))
	}
	if g.profiler != nil && len(g.keys) < mostKeys {
		g.keys[xxhash.Sum64(key)] = struct{}{}
	}
	return nil
}

// An inputGauge counts the bytes that the records which pass it take in their files.
type inputGauge struct {
	mapper
	bytes, rowBytes float64
}

func (g *inputGauge) SetSource(s wire.Source) {
	g.rowBytes = s.RowBytes
	g.mapper.SetSource(s)
}

func (g *inputGauge) Add(key, value []byte, offset int64) error {
	if g.bytes += g.rowBytes; g.rowBytes == 0 {
		g.bytes += float64(len(key) + len(value) + 1)
	}
	return g.mapper.Add(key, value, offset)
}
