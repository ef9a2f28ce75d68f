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

// A mapTask maps its input into its sinks. If it has a shuffle, it sorts the records for that into one partitioned run.
type mapTask struct {
	*attempt
	workspace []byte
	mapper    *inputMapper
	code      *userCode
	sinks     *sinkOpener
}

func (t mapTask) run() error {
	if t.Partitions == 0 {
		return t.mapOnly()
	}
	config := collect.Config{
		Memory: t.workspace, SortBuffer: min(t.Limits.SortBuffer, len(t.workspace)), SpillPercent: t.Shuffle.SpillPercent,
		Partitions: t.Partitions, Merge: t.mergeConfig(),
	}
	config.Merge.Unsorted = t.Hashed != desc.NotHashed
	combine := t.Code.Combine
	config.Builtin, config.Unordered = builtin.Of(combine.Builtin), combine.Command != nil
	config.InputSize, config.Optional = t.inputSize(), t.Code.Typed.External() || combine.Builtin != "" && combine.Builtin == t.Code.Reduce.Builtin
	// The collector closes last, after the combiner that writes to it.
	var collector *collect.Collector
	t.onClose(func() {
		if collector != nil {
			collector.Close()
		}
	})
	partitioner, finishPartitioner, err := startPartitioner(t.code)
	if err != nil {
		return err
	}
	config.Partitioner = partitioner
	var combiner *combiner
	if combine.External() {
		if combiner, err = startCombiner(t.code); err != nil {
			return err
		}
		config.Combiner = combiner
	}
	if config.SortKeys, err = newSortKeys(&t.Shuffle); err != nil {
		return err
	}
	collector = collect.New(t.ctx, config)
	if err := t.mapAndShuffle(collector.Write); err != nil {
		return err
	}
	run, stats, err := collector.Finish(filepath.Join(t.Dir, runName))
	if err != nil {
		return err
	}
	t.result.Files = append(t.result.Files, runFile(runName, run))
	t.count(wire.MapOutputRecords, stats.Records)
	t.count(wire.MapOutputBytes, stats.Bytes)
	t.count(wire.MapMaterializedBytes, run.Size)
	t.count(wire.CombineInputRecords, stats.CombineIn)
	t.count(wire.CombineOutputRecords, stats.CombineOut)
	t.count(wire.SpilledRecords, stats.SpilledRecords)
	t.count(wire.Spills, stats.Spills)
	t.count(wire.ExtraMerges, stats.ExtraMerges)
	if combiner != nil {
		if err := combiner.finish(); err != nil {
			return err
		}
	}
	return finishPartitioner()
}

// mapAndShuffle maps into the collector, and into the segment's other sinks.
func (t mapTask) mapAndShuffle(collect batches.Sink) error {
	out, err := t.sinks.openSinks(collect)
	if err != nil {
		return err
	}
	if err := t.mapper.mapInto(out.write); err != nil {
		return err
	}
	_, err = out.finish()
	return err
}

func (t mapTask) mapOnly() error {
	out, err := t.sinks.openSinks(nil)
	if err != nil {
		return err
	}
	var bytes int64
	if err := t.mapper.mapInto(func(batch []byte) error { bytes += int64(len(batch)); return out.write(batch) }); err != nil {
		return err
	}
	records, err := out.finish()
	t.count(wire.MapOutputRecords, records)
	t.count(wire.MapOutputBytes, bytes)
	return err
}

// inputSize guesses how many bytes the mapper will emit, as a hint for the size of the collector's hash table.
func (t mapTask) inputSize() (size int64) {
	const unknown = 1 << 20
	if t.Code.Pipeline.Node(t.Segment.Sinks[0].Node).Combines() { // the plugin aggregates first, so the input's size says little
		return unknown
	}
	for _, read := range t.Reads {
		for _, s := range read.Splits {
			size += s.Length
		}
		size += int64(len(read.Runs)) * unknown
	}
	return size
}
