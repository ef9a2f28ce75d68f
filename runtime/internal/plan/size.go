package plan

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Results finds the result of a task, or nil if it has none.
type Results func(Task) *desc.Result

// A SinkOutput is what one sink of a phase received. It has one file for each task.
type SinkOutput struct {
	*Phase
	Sink int
}

// An Upstream is one task's file of a [SinkOutput].
type Upstream struct {
	Task
	Sink int
}

// Port returns the sink that took the output.
func (o SinkOutput) Port() wire.Sink { return o.Segment().Sinks[o.Sink] }

// Files lists an output's files in the order of their records.
func (o SinkOutput) Files() []Upstream { return o.filesOf(o.InInputOrder()) }

func (o SinkOutput) filesOf(tasks []Task) []Upstream {
	files := make([]Upstream, len(tasks))
	for i, t := range tasks {
		files[i] = Upstream{t, o.Sink}
	}
	return files
}

// File returns what a finished task's result says of the file.
func (r Results) File(u Upstream) desc.ResultFile { return r(u.Task).Sink(u.Sink) }

// size returns the records and the bytes of some outputs. For a task that has no result yet, it assumes that the stage
// passes on as much as it reads.
func (r Results) size(outputs ...SinkOutput) (records, bytes int64) {
	for _, o := range outputs {
		for _, u := range o.filesOf(o.All()) {
			moreRecords, moreBytes := r.sizeOf(u)
			records, bytes = records+moreRecords, bytes+moreBytes
		}
	}
	return records, bytes
}

func (r Results) sizeOf(u Upstream) (records, bytes int64) {
	if r(u.Task) == nil {
		return 1, u.Stage.expanded / int64(u.Tasks)
	}
	if u.Kind == desc.Sample {
		y := r.estimate(u)
		return y.Records, y.Bytes
	}
	f := r.File(u)
	return f.Records, cmp.Or(f.Raw, min(f.Records, 1)*f.Size) // the first release noted only the stored size
}

// bytesPerTask returns how many bytes one task should read, given the total. The stages of a spec keep Hadoop's fixed
// size.
func (p *Plan) bytesPerTask(total int64) int64 {
	if p.Spec.Pipeline.Plugin == "" {
		return planner.TaskBytes
	}
	return planner.BytesPerTask(total)
}

// reduceTasks returns a number of tasks that gives each at most perTask bytes. It is a power of two, so that it seldom
// changes as the input grows. Every reduce task reads from every map task, so the number stays at 1,024 until each task
// has 1 GiB, and from then on doubles whenever the input has grown fourfold.
func reduceTasks(bytes, perTask int64) int {
	const many, tebibyte, most = 1024, 1 << 40, 1 << 16
	doublings := func(each int64) int { return bits.Len64(uint64(max(bytes-1, 0) / each)) }
	return min(1<<doublings(perTask), many<<((doublings(tebibyte)+1)/2), most)
}

// mapGrowth returns the power of two by which to enlarge map tasks of each bytes, so that shuffling the given bytes
// does not take too many small reads.
func mapGrowth(bytes, each int64) int64 {
	most := int64(max(8192, 2*reduceTasks(bytes, planner.TaskBytes)))
	return 1 << bits.Len64(uint64(max(bytes-1, 0)/each/most))
}

// Resize gives a stage its final tasks, if it was planned before the stages that it reads had run. Those must have
// finished.
func (p *Plan) Resize(s *Stage, results Results) {
	if s.unsized {
		s.unsized = false
		p.size(s, results)
		s.countTasks()
	}
}

// size gives a stage its map tasks, and then its partitions.
func (p *Plan) size(s *Stage, results Results) {
	s.Maps, s.Bytes, s.expanded, s.Guessed = nil, 0, 0, s.unsized
	for i, in := range s.Inputs {
		_, bytes := results.size(s.Sources[i]...)
		switch sources := s.Sources[i]; {
		case in.Stage == "":
			s.addSplits(i)
		case s.Declared() && (s.unsized || !sources[0].packs()):
			s.followSource(i, sources[0])
		case s.Planned.Single:
			s.pack(i, results, math.MaxInt64)
		default:
			s.pack(i, results, p.bytesPerTask(bytes)/2)
		}
		s.expanded += bytes
	}
	if s.unsized {
		s.expanded = s.listing.expanded
	}
	s.sortMaps()
	p.partition(s, results)
}

// packs reports whether one map task may read several runs of a declared stage's output. Otherwise each run gets a task
// of its own. That is so if the user set the number of tasks, and for a small input, so that the first release's
// results can still be reused.
func (o SinkOutput) packs() bool {
	return o.Stage.ReduceTasks <= 0 && o.Stage.listing.expanded > planner.TaskBytes
}

// addSplits adds the listed tasks of an input of files, in the order of their input, if the stage reads it.
func (s *Stage) addSplits(input int) {
	if s.Files[input] == nil {
		return
	}
	first := len(s.Maps)
	for _, m := range s.listing.Maps {
		if m.Input != input {
			continue
		}
		s.Maps, s.Bytes = append(s.Maps, m), s.Bytes+m.Bytes
		if !s.trial {
			// A trial reads only the first records of its splits.
			s.expanded += m.expanded()
		}
	}
	added := s.Maps[first:]
	slices.SortFunc(added, func(a, b Map) int { return cmp.Compare(a.Rank, b.Rank) })
	for i := range added {
		added[i].Rank = first + i
	}
}

// followSource adds a map task for each task of an earlier stage.
func (s *Stage) followSource(input int, source SinkOutput) {
	first := len(s.Maps)
	for _, from := range source.filesOf(source.All()) {
		rank := from.Number
		if from.Kind == desc.Map {
			rank = from.Stage.Maps[rank].Rank
		}
		s.Maps = append(s.Maps, Map{Read: desc.Read{Input: input}, Rank: first + rank, From: []Upstream{from}})
	}
}

// pack adds at least one map task for an input that is a stage. Each task reads neighbouring runs of up to limit bytes
// in all, or one run that is larger.
func (s *Stage) pack(input int, results Results, limit int64) {
	next := func() *Map {
		s.Maps = append(s.Maps, Map{Read: desc.Read{Input: input}, Rank: len(s.Maps)})
		return &s.Maps[len(s.Maps)-1]
	}
	_, total := results.size(s.Sources[input]...)
	m := next()
	limit *= mapGrowth(total, limit)
	for _, source := range s.Sources[input] {
		for _, from := range source.Files() {
			_, bytes := results.sizeOf(from)
			if m.Bytes > 0 && bytes > 0 && m.Bytes+bytes > limit {
				m = next()
			}
			m.From, m.Bytes = append(m.From, from), m.Bytes+bytes
		}
	}
}

func (s *Stage) sortMaps() {
	slices.SortStableFunc(s.Maps, func(a, b Map) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

// chooseReduces sets the number of reduce tasks for that many bytes, unless the spec has set it.
func (s *Stage) chooseReduces(bytes, perTask int64) {
	if s.Reduces = s.ReduceTasks; s.Reduces == spec.Auto && s.readsRange() {
		s.Reduces = stableReduceTasks(bytes)
	} else if s.Reduces == spec.Auto {
		s.Reduces = reduceTasks(bytes, perTask)
	}
	if s.Shuffle.Partitioner == spec.ByRange && s.trial {
		s.Reduces = min(s.Reduces, 1) // a trial's ranges would only be concatenated again
	}
}

// mergeSmallTasks merges neighbouring map tasks of a small input, if an aggregate has so few rows for each key that small
// tasks would spend much of their time on partial aggregates. It does nothing if keys hardly repeat, since larger tasks
// would then fold no more.
func (s *Stage) mergeSmallTasks(rowsPerKey int64) {
	const leastTasks, wantedRowsPerKey = 4, 12
	tasks := max(rowsPerKey/wantedRowsPerKey, leastTasks, s.toRead()/planner.TaskBytes+1)
	if tasks >= int64(len(s.Maps)) || rowsPerKey < leastTasks {
		return
	}
	var joined []Map
	total, taken, share := s.toRead(), int64(0), int64(-1)
	for _, m := range slices.SortedFunc(slices.Values(s.Maps), func(a, b Map) int { return a.Rank - b.Rank }) {
		// A split goes to the task in whose equal share of the input its middle lies.
		own := (taken + m.toRead()/2) / (total/tasks + 1)
		if own != share || joined[len(joined)-1].Input != m.Input {
			joined = append(joined, Map{Read: desc.Read{Input: m.Input}, Rank: len(joined)})
		}
		last := &joined[len(joined)-1]
		last.Splits, last.Bytes = append(last.Splits, m.Splits...), last.Bytes+m.Bytes
		taken, share = taken+m.toRead(), own
	}
	s.Maps = joined
	s.sortMaps()
}
