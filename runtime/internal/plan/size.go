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

// An Output is one file of each task of a phase: what one of its sinks took.
type Output struct {
	*Phase
	Sink int
}

// An Upstream is one task's file of an [Output].
type Upstream struct {
	Task
	Sink int
}

// Port returns the sink that took the output.
func (o Output) Port() wire.Sink { return o.Segment().Sinks[o.Sink] }

// Files lists an output's files in the order of their records.
func (o Output) Files() []Upstream { return o.filesOf(o.InInputOrder()) }

func (o Output) filesOf(tasks []Task) []Upstream {
	files := make([]Upstream, len(tasks))
	for i, t := range tasks {
		files[i] = Upstream{t, o.Sink}
	}
	return files
}

// File returns what a finished task's result says of the file.
func (r Results) File(u Upstream) desc.ResultFile { return r(u.Task).Sink(u.Sink) }

// size returns the records and the bytes of some outputs. Until they are made, it guesses that a stage passes on as much as it reads.
func (r Results) size(outputs ...Output) (records, bytes int64) {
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
	f := r.File(u)
	return f.Records, cmp.Or(f.Raw, min(f.Records, 1)*f.Size) // the first release noted only the stored size
}

// reduceTasks gives each task at most 64 MiB of the input. A power of two changes seldom as the input grows. Each task reads
// from every map, so beyond 1,024 they grow to 1 GiB, and then their number doubles whenever the input has grown fourfold.
func reduceTasks(bytes int64) int {
	const many, tebibyte, most = 1024, 1 << 40, 1 << 16
	doublings := func(each int64) int { return bits.Len64(uint64(max(bytes-1, 0) / each)) }
	return min(1<<doublings(planner.TaskBytes), many<<((doublings(tebibyte)+1)/2), most)
}

// mapGrowth returns by what power of two to enlarge map tasks of some size, so that the shuffle of so many bytes needs few reads.
func mapGrowth(bytes, each int64) int64 {
	most := int64(max(8192, 2*reduceTasks(bytes)))
	return 1 << bits.Len64(uint64(max(bytes-1, 0)/each/most))
}

// Resize gives a stage that was planned ahead of those it reads its final tasks, once those have finished.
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
		switch sources := s.Sources[i]; {
		case in.Stage == "":
			s.addSplits(i)
		case s.Declared() && (s.unsized || !sources[0].packs()):
			s.followSource(i, sources[0])
		case s.Piece.Single:
			s.pack(i, results, math.MaxInt64)
		default:
			s.pack(i, results, planner.TaskBytes/2)
		}
		_, bytes := results.size(s.Sources[i]...)
		s.expanded += bytes
	}
	if s.unsized {
		s.expanded = s.listing.expanded
	}
	s.sortMaps()
	p.partition(s, results)
}

// packs reports whether the readers of a declared stage's output may join its runs. A count of tasks that the
// user set carries on, and so does one from a small input, so that the first release's results stay of use.
func (o Output) packs() bool {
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
		if !s.trial { // which reads only the first records of its splits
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
func (s *Stage) followSource(input int, source Output) {
	first := len(s.Maps)
	for _, from := range source.filesOf(source.All()) {
		rank := from.Number
		if from.Kind == desc.Map {
			rank = from.Stage.Maps[rank].Rank
		}
		s.Maps = append(s.Maps, Map{Read: desc.Read{Input: input}, Rank: first + rank, From: []Upstream{from}})
	}
}

// pack adds at least one map task for an input. Each reads neighbouring runs of up to so many bytes, or one that is larger.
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

// chooseReduces sets the number of reduce tasks for so many bytes, unless the spec has.
func (s *Stage) chooseReduces(bytes int64) {
	if s.Reduces = s.ReduceTasks; s.Reduces == spec.Auto {
		s.Reduces = reduceTasks(bytes)
	}
	if s.Shuffle.Partitioner == spec.ByRange && s.trial {
		s.Reduces = min(s.Reduces, 1) // the ranges would only be joined again
	}
}
