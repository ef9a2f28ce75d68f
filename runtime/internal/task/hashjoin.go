package task

import (
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"unsafe"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// The map outputs of a join with small partitions are not sorted, and each holds only one side. A reduce task builds a hash table of
// one side, and gives the plugin each record of the other side together with its matches, as a group.

var (
	errOtherSide = errors.New("the run is of the join's other side")
	errTooLarge  = errors.New("the side does not fit in a table")
)

// joinUnsorted feeds a partition's groups to a reducer, or only those of onlyKey if that is not nil. If the table's
// side is larger than its sample predicted, it sorts the partition after all. That choice depends on the data alone,
// so that the output is the same with any memory.
func joinUnsorted(s *shuffleReader, counts *stepCounts, r reducer, onlyKey []byte) error {
	const memorySize = spill.ReaderMemory + 2*desc.MostPartitionTable
	runs := s.mapOutputs()
	if err := s.fetch(runs); err != nil {
		return err
	}
	memory := s.workspace
	// The memory budget covers this mapping under pipeline.lookup_size, and only the pages that are touched take memory.
	if len(memory) < memorySize {
		var err error
		if memory, err = mapMemory(memorySize, "runtime.memory"); err != nil {
			return err
		}
		defer func() { _ = syscall.Munmap(memory) }()
	}
	j := hashJoin{shuffleReader: s, kind: s.Code.Pipeline.Node(s.Segment.From.Node).Join, feeder: r.feeder, reading: memory[:spill.ReaderMemory]}
	j.tableSide, j.streamSide = wire.RightRow, wire.LeftRow
	if s.Hashed == desc.LeftHashed {
		j.tableSide, j.streamSide = wire.LeftRow, wire.RightRow
	}
	pick := func(sink batches.Sink) batches.Sink {
		if onlyKey != nil {
			return only(onlyKey, sink)
		}
		return sink
	}
	err := j.build(runs, memory[spill.ReaderMemory:memorySize])
	if errors.Is(err, errTooLarge) {
		return j.sortAfterAll(runs, pick(r.write))
	} else if err != nil {
		return err
	}
	s.count(wire.ReduceInputRecords, j.records)
	s.count(wire.ReduceInputBytes, j.bytes)
	err = j.readSide(runs, j.streamSide, pick(j.probe))
	// The plugin meets a row of the table once for each match, so it cannot count them.
	counts.sides = [...]*wire.SideRows{wire.Left: {Matched: j.hits}, wire.Right: {Matched: j.table.Marks.Count()}}
	if s.Hashed == desc.LeftHashed {
		slices.Reverse(counts.sides[:])
	}
	s.count(wire.ReduceShuffleBytes, s.meter.Done.Load())
	return err
}

// A hashJoin is the state of a reduce task that joins through a hash table.
type hashJoin struct {
	*shuffleReader
	kind                  wire.JoinKind
	tableSide, streamSide byte
	feeder                *child.GroupFeeder
	reading               []byte

	table          lookup.Prober
	records, bytes int64 // the size of the table's side
	hits           int64 // how many records of the streamed side have found a match
	spans          []wire.RecordOffsets
	keys           []string
}

// readSide passes on the batches of one side, in the order of its input.
func (j *hashJoin) readSide(runs []merge.Run, side byte, sink batches.Sink) error {
	for i := range runs {
		before := j.meter.Done.Load()
		err := j.readRun(runs[i:i+1], func(batch []byte) error {
			if first := wire.Cut(batch, 0); first.Value > first.Order && batch[first.Order] != side {
				return errOtherSide
			}
			return sink(batch)
		})
		if errors.Is(err, errOtherSide) {
			j.meter.Done.Store(before)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (j *hashJoin) readRun(run []merge.Run, sink batches.Sink) error {
	config := j.mergeConfig()
	config.Read, config.OpenRuns, config.Unsorted = &j.meter.Done, j.openRuns, true
	m, err := merge.Open(j.ctx, config, j.reading, run, 1)
	if err != nil {
		return err
	}
	defer m.Close()
	return m.Partition(j.ctx, 0, sink)
}

// build copies the table's side to the start of memory, and builds the table in the rest.
func (j *hashJoin) build(runs []merge.Run, memory []byte) error {
	var gathered [][]byte
	if err := j.readSide(runs, j.tableSide, func(batch []byte) error {
		records, err := wire.Count(batch)
		j.records, j.bytes = j.records+records, j.bytes+int64(len(batch))
		if lookup.Size(j.records, j.bytes) > desc.MostPartitionTable {
			return errTooLarge
		}
		gathered, memory = append(gathered, memory[:copy(memory, batch)]), memory[len(batch):]
		return err
	}); err != nil {
		return err
	}
	table, _, err := lookup.Builder{Partitions: j.Partitions}.Build(memory[:lookup.Size(j.records, j.bytes)], j.records, func(sink batches.Sink) error {
		for _, batch := range gathered {
			if err := sink(batch); err != nil {
				return err
			}
		}
		return nil
	})
	j.table.Table, j.table.Marks = table, new(lookup.Marks)
	return err
}

// probe looks up a batch of the streamed side, and feeds the group of each record that can yield a row.
func (j *hashJoin) probe(batch []byte) error {
	j.spans, j.keys = j.spans[:0], j.keys[:0]
	for at := 0; at < len(batch); {
		s := wire.Cut(batch, at)
		if !s.Valid() {
			return wire.ErrMalformed
		}
		key := batch[s.Key:s.Order]
		j.spans, j.keys, at = append(j.spans, s), append(j.keys, unsafe.String(unsafe.SliceData(key), len(key))), s.End
	}
	j.count(wire.ReduceInputRecords, int64(len(j.spans)))
	j.count(wire.ReduceInputBytes, int64(len(batch)))
	hits := j.table.FindAll(j.keys)
	j.hits += int64(len(hits))
	for i, s := range j.spans {
		var matches lookup.Matches
		found := len(hits) > 0 && int(hits[0].Index) == i
		if found {
			matches, hits = j.table.Matches(j.keys[i], hits[0]), hits[1:]
		}
		if j.kind != wire.Outer && found == (j.kind == wire.Anti) {
			continue
		}
		key, order, value := s.Fields(batch)
		if err := j.feedGroup(key, order, value, &matches); err != nil {
			return err
		}
	}
	return nil
}

// feedGroup feeds a streamed record and its matches. The right rows come first, as they would after a sort.
func (j *hashJoin) feedGroup(key, order, value []byte, matches *lookup.Matches) error {
	same, tableOrder := false, [1]byte{j.tableSide}
	if j.streamSide == wire.RightRow {
		if err := j.feeder.Add(false, key, order, value); err != nil {
			return err
		}
		same = true
	}
	for match, more := matches.Next(); more; match, more = matches.Next() {
		if err := j.feeder.Add(same, key, tableOrder[:], match); err != nil {
			return err
		}
		same = true
		if j.kind == wire.Semi { // a semi-join needs only one match
			break
		}
	}
	if j.streamSide == wire.RightRow {
		return nil
	}
	return j.feeder.Add(same, key, order, value)
}

// sortAfterAll sorts both sides of the partition into one temporary run, and passes that to sink as a sorted shuffle would.
func (j *hashJoin) sortAfterAll(runs []merge.Run, sink batches.Sink) error {
	if err := j.files.MkdirAll(j.temp.Dir); err != nil {
		return err
	}
	j.meter.Done.Store(0)
	j.reading = make([]byte, spill.ReaderMemory)
	c := newSorter(j.ctx, j.workspace, j.mergeConfig())
	j.onClose(c.Close)
	for i := range runs {
		if err := j.readRun(runs[i:i+1], c.Write); err != nil {
			return err
		}
	}
	sorted := merge.Run{Path: filepath.Join(j.temp.Dir, "sorted"), Temporary: true}
	_, stats, err := c.Finish(sorted.Path)
	if err != nil {
		return err
	}
	j.count(wire.ReduceInputRecords, stats.Records)
	j.count(wire.ReduceInputBytes, stats.Bytes)
	j.count(wire.SpilledRecords, stats.SpilledRecords)
	return j.mergeRuns([]merge.Run{sorted}, sink)
}
