package task

import (
	"cmp"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/builtin"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A reducer takes sorted batches.
type reducer struct {
	write  batches.Sink
	finish func() error
	feeder *child.GroupFeeder // if it is user code
}

// takesGroups reports whether a role takes a key's values together, and not record by record.
func takesGroups(r desc.Role) bool { return r.Builtin != "" || r.External() && r.Command == nil }

func (a *attempt) startReducer(role wire.Role, code desc.Role, out batches.Sink) (reducer, error) {
	switch {
	case code.Builtin != "":
		r := &builtin.Reducer{Accumulator: builtin.Accumulator{
			Op: builtin.Of(code.Builtin), ByOrder: role == wire.Combine, Final: true, Out: batches.Builder{Sink: out},
		}}
		return reducer{write: r.Write, finish: r.Flush}, nil
	case code.External():
		p, err := a.start(role, code, out)
		if err != nil {
			return reducer{}, err
		}
		feeder := child.NewGroupFeeder(p, a.Limits.SlotSize/2, role == wire.Combine)
		return reducer{feeder.Write, func() error {
			if err := feeder.Flush(); err != nil {
				return err
			}
			return a.finish(p)
		}, feeder}, nil
	}
	return reducer{write: out, finish: func() error { return nil }}, nil
}

func (a *attempt) reduceTask() error {
	out, err := a.openSinks(nil)
	if err != nil {
		return err
	}
	role, code := a.Code.Reducer()
	var tally merge.Tally
	write := out.write
	if role != wire.Reduce && a.Segment.Sinks[0].Kind == wire.ToRun {
		// Only a reducer emits an order for the next stage. The mapper's orders have served this shuffle, so they are dropped.
		write = rewrite(write, func(out *batches.Builder, key, _, value []byte) error { return out.Append(key, nil, value) })
	}
	if code.Command != nil {
		// As in Hadoop, a command with no input runs, and its output is dropped.
		if found, err := a.hasRecords(); err != nil {
			return err
		} else if !found {
			write = func([]byte) error { return nil }
		}
	}
	r, err := a.startReducer(role, code, write)
	if err != nil {
		return err
	}
	if a.Hashed != desc.NotHashed {
		err = a.joinUnsorted(r, nil)
	} else {
		err = a.reduceSorted(r, &tally)
	}
	if err != nil {
		return err
	}
	if err := r.finish(); err != nil {
		return err
	}
	records, err := out.finish()
	tally.Finish()
	a.result.Heaviest = tally.Heaviest
	a.count(wire.ShuffledMaps, int64(len(a.Runs)))
	a.count(wire.ReduceInputGroups, tally.Groups)
	a.count(wire.ReduceInputRecords, tally.Records)
	a.count(wire.ReduceInputBytes, tally.Bytes)
	a.count(wire.ReduceOutputRecords, records)
	return err
}

func (a *attempt) reduceSorted(r reducer, tally *merge.Tally) error {
	role, code := a.Code.Reducer()
	pair, finishPairs := a.pairAsOf(r.write)
	defer finishPairs()
	count, reduce := a.fromSortKeys(tally.Write, true), a.fromSortKeys(pair, takesGroups(code))
	if r.feeder != nil && role == wire.Reduce && a.Shuffle.SortBy == "" && !a.isAsOfJoin(a.Segment.From.Node) { // one walk finds the groups for both
		r.feeder.Tally, count = tally, discard
	}
	return a.shuffle(a.mapOutputs(), func(batch []byte) error {
		if err := count(batch); err != nil {
			return err
		}
		return reduce(batch)
	})
}

// hasRecords reports whether any map output has records for this reduce task.
func (a *attempt) hasRecords() (bool, error) {
	for i, run := range a.mapOutputs() {
		if blob.IsObject(run.Path) {
			if a.Segments[i].Length > 0 {
				return true, nil
			}
			continue
		}
		r, err := a.kept.Open(a.files, run.Path, nil)
		if err != nil {
			return false, err
		}
		records, err := r.Select(a.Partition)
		err = cmp.Or(err, r.Expect(run.Digest))
		r.Close()
		if records > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

// mapOutputs returns a reduce task's partition of each map output.
func (a *attempt) mapOutputs() []merge.Run {
	runs := make([]merge.Run, len(a.Runs))
	for i, path := range a.Runs {
		runs[i] = merge.Run{Path: path, FirstPartition: a.Partition}
	}
	for i, digest := range a.RunDigests {
		runs[i].Digest = digest
	}
	return runs
}

// shuffle merges one partition of some runs.
func (a *attempt) shuffle(runs []merge.Run, sink batches.Sink) error {
	if err := a.fetch(runs); err != nil {
		return err
	}
	config := a.mergeConfig()
	config.Read, config.Kept = &a.meter.Done, a.kept
	m, err := merge.Open(a.ctx, config, a.workspace, runs, 1)
	if err != nil {
		return err
	}
	defer m.Close()
	err = m.Partition(a.ctx, 0, sink)
	a.count(wire.ExtraMerges, int64(m.ExtraMerges))
	a.count(wire.SpilledRecords, m.Spilled)
	a.count(wire.ReduceShuffleBytes, a.meter.Done.Load())
	return err
}
