package task

import (
	"path/filepath"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/store"
)

const runName = "run"

func (a *attempt) mapTask() error {
	if a.Partitions == 0 {
		return a.mapOnly()
	}
	config := collect.Config{
		Memory: a.workspace, SortBuffer: a.Limits.SortBuffer, SpillPercent: a.Shuffle.SpillPercent,
		Partitions: a.Partitions, Fold: merge.FoldOf(a.Code.Combine.Builtin), Merge: a.mergeConfig(),
	}
	for _, read := range a.Reads {
		for _, s := range read.Splits {
			config.InputSize += s.Length
		}
	}
	partitioner, finishPartitioner, err := a.startPartitioner()
	if err != nil {
		return err
	}
	config.Partitioner = partitioner
	var combiner *combiner
	if a.Code.Combine.External() {
		if combiner, err = a.startCombiner(); err != nil {
			return err
		}
		config.Combiner = combiner
	}
	collector := collect.New(a.ctx, config)
	a.onClose(collector.Close)
	if err := a.mapInto(collector.Write); err != nil {
		return err
	}
	run, stats, err := collector.Finish(filepath.Join(a.Dir, runName))
	if err != nil {
		return err
	}
	a.result.Files = append(a.result.Files, store.File{Kind: store.RunFile, Name: runName, Size: run.Size, Records: run.Records, Sum: run.Digest})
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

func (a *attempt) mapOnly() error {
	out, err := a.openDestination()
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
