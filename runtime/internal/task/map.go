package task

import (
	"path/filepath"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
)

var runName = desc.SinkFile(0)

func (a *attempt) mapTask() error {
	if sink := a.Segment.Sinks[0]; a.Segment.From.Node == "" && (sink.Kind == wire.ToTable || sink.Kind == wire.ToKeyTable) {
		return a.tableTask(sink)
	}
	if a.Partitions == 0 {
		return a.mapOnly()
	}
	config := collect.Config{
		Memory: a.workspace, SortBuffer: min(a.Limits.SortBuffer, len(a.workspace)), SpillPercent: a.Shuffle.SpillPercent,
		Partitions: a.Partitions, Merge: a.mergeConfig(),
	}
	config.Merge.Unsorted = a.Hashed != desc.NotHashed
	combine := a.Code.Combine
	config.Builtin, config.Unordered = builtin.Of(combine.Builtin), combine.Command != nil
	config.InputSize, config.Optional = a.inputSize(), a.Code.Typed.External() || combine.Builtin != "" && combine.Builtin == a.Code.Reduce.Builtin
	// The collector closes last, after the combiner that writes to it.
	var collector *collect.Collector
	a.onClose(func() {
		if collector != nil {
			collector.Close()
		}
	})
	partitioner, finishPartitioner, err := a.startPartitioner()
	if err != nil {
		return err
	}
	config.Partitioner = partitioner
	var combiner *combiner
	if combine.External() {
		if combiner, err = a.startCombiner(); err != nil {
			return err
		}
		config.Combiner = combiner
	}
	if config.SortKeys, err = a.sortKeys(); err != nil {
		return err
	}
	collector = collect.New(a.ctx, config)
	if err := a.mapAndShuffle(collector.Write); err != nil {
		return err
	}
	run, stats, err := collector.Finish(filepath.Join(a.Dir, runName))
	if err != nil {
		return err
	}
	a.result.Files = append(a.result.Files, runFile(runName, run))
	a.count(wire.MapOutputRecords, stats.Records)
	a.count(wire.MapOutputBytes, stats.Bytes)
	a.count(wire.MapMaterializedBytes, run.Size)
	a.count(wire.CombineInputRecords, stats.CombineIn)
	a.count(wire.CombineOutputRecords, stats.CombineOut)
	a.count(wire.SpilledRecords, stats.SpilledRecords)
	a.count(wire.Spills, stats.Spills)
	a.count(wire.ExtraMerges, stats.ExtraMerges)
	if combiner != nil {
		if err := combiner.finish(); err != nil {
			return err
		}
	}
	return finishPartitioner()
}

// mapAndShuffle maps into the collector, and into the segment's other sinks.
func (a *attempt) mapAndShuffle(collect batches.Sink) error {
	out, err := a.openSinks(collect)
	if err != nil {
		return err
	}
	if err := a.mapInto(out.write); err != nil {
		return err
	}
	_, err = out.finish()
	return err
}

func (a *attempt) mapOnly() error {
	out, err := a.openSinks(nil)
	if err != nil {
		return err
	}
	var bytes int64
	if err := a.mapInto(func(batch []byte) error { bytes += int64(len(batch)); return out.write(batch) }); err != nil {
		return err
	}
	records, err := out.finish()
	a.count(wire.MapOutputRecords, records)
	a.count(wire.MapOutputBytes, bytes)
	return err
}

// inputSize guesses how much the mapper will emit.
func (a *attempt) inputSize() (size int64) {
	const unknown = 1 << 20
	if a.Code.Pipeline.Node(a.Segment.Sinks[0].Node).Combines() { // the plugin has merged the records
		return unknown
	}
	for _, read := range a.Reads {
		for _, s := range read.Splits {
			size += s.Length
		}
		size += int64(len(read.Runs)) * unknown
	}
	return size
}
