package task

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A reducer takes sorted batches.
type reducer struct {
	write  batches.Sink
	finish func() error
	feeder *child.GroupFeeder // nil unless the reducer is user code
}

// takesGroups reports whether a role takes a key's values together, and not record by record.
func takesGroups(r desc.Role) bool { return r.Builtin != "" || r.External() && r.Command == nil }

// startReducer starts a builtin or user code as a reducer. With neither, the records pass through unchanged.
func startReducer(u *userCode, role wire.Role, code desc.Role, out batches.Sink) (reducer, error) {
	switch {
	case code.Builtin != "":
		r := &builtin.Reducer{Accumulator: builtin.Accumulator{
			Op: builtin.Of(code.Builtin), ByOrder: role == wire.Combine, Final: true, Out: batches.Builder{Sink: out},
		}}
		return reducer{write: r.Write, finish: r.Flush}, nil
	case code.External():
		p, err := u.start(role, code, out)
		if err != nil {
			return reducer{}, err
		}
		feeder := child.NewGroupFeeder(p, u.Limits.SlotSize/2, role == wire.Combine)
		return reducer{feeder.Write, func() error {
			if err := feeder.Flush(); err != nil {
				return err
			}
			return u.finish(p)
		}, feeder}, nil
	}
	return reducer{write: out, finish: func() error { return nil }}, nil
}

// A reduceTask passes its partition of the map outputs through the reducer, into its sinks.
type reduceTask struct {
	*attempt
	input *shuffleReader
	code  *userCode
	sinks *sinkOpener
}

func (t reduceTask) run() error {
	out, err := t.sinks.openSinks(nil)
	if err != nil {
		return err
	}
	role, code := t.Code.Reducer()
	var tally merge.Tally
	write := out.write
	if role != wire.Reduce && t.Segment.Sinks[0].Kind == wire.ToRun {
		// Only a reducer emits an order for the next stage. The mapper's orders have served this shuffle, so they are dropped.
		write = rewrite(write, func(out *batches.Builder, key, _, value []byte) error { return out.Append(key, nil, value) })
	}
	if code.Command != nil {
		// As in Hadoop, a command with no input runs, and its output is dropped.
		if found, err := t.input.hasRecords(); err != nil {
			return err
		} else if !found {
			write = discard
		}
	}
	r, err := startReducer(t.code, role, code, write)
	if err != nil {
		return err
	}
	if t.Hashed != desc.NotHashed {
		err = joinUnsorted(t.input, t.code.counts, r, nil)
	} else {
		err = t.reduceSorted(r, &tally)
	}
	if err != nil {
		return err
	}
	if err := r.finish(); err != nil {
		return err
	}
	records, err := out.finish()
	tally.Finish()
	t.result.Heaviest = tally.Heaviest
	t.count(wire.ShuffledMaps, int64(len(t.Runs)))
	t.count(wire.ReduceInputGroups, tally.Groups)
	t.count(wire.ReduceInputRecords, tally.Records)
	t.count(wire.ReduceInputBytes, tally.Bytes)
	t.count(wire.ReduceOutputRecords, records)
	return err
}

func (t reduceTask) reduceSorted(r reducer, tally *merge.Tally) error {
	role, code := t.Code.Reducer()
	pair, finishPairs := pairAsOf(t.Phase, t.code.counts, r.write)
	defer finishPairs()
	count, reduce := fromSortKeys(&t.Shuffle, tally.Write, true), fromSortKeys(&t.Shuffle, pair, takesGroups(code))
	// The feeder finds the groups anyway, so it can count them for the tally too.
	if r.feeder != nil && role == wire.Reduce && t.Shuffle.SortBy == "" && !isAsOfJoin(t.Phase, t.Segment.From.Node) {
		r.feeder.Tally, count = tally, discard
	}
	return t.input.mergeRuns(t.input.mapOutputs(), func(batch []byte) error {
		if err := count(batch); err != nil {
			return err
		}
		return reduce(batch)
	})
}
