package plan

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Results finds the result of a task, or nil if it has none.
type Results func(Task) *desc.Result

// An Output is one file of each task of a phase: its run, or in a pipeline what one of its sinks took.
type Output struct {
	*Phase
	Sink int
}

// An Upstream is one task's file of an [Output].
type Upstream struct {
	Task
	Sink int
}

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

// Resize gives a stage that reads others its final tasks, once those have finished. Until then it has a guess.
func (s *Stage) Resize(results Results) {
	if !s.Guessed || s.Piece != nil {
		return
	}
	s.Guessed, s.expanded = false, 0
	guessed := s.Maps
	s.Maps = nil
	for input, sources := range s.Sources {
		first := len(s.Maps)
		if sources != nil && sources[0].packs() {
			s.pack(input, results, planner.TaskBytes/2)
		} else {
			s.keepMaps(input, guessed)
		}
		_, bytes := results.size(sources...)
		for _, m := range s.Maps[first:] {
			for _, split := range m.Splits {
				bytes += split.Expanded()
			}
		}
		s.expanded += bytes
	}
	s.sortMaps()
	s.chooseReduces(s.expanded)
	s.countTasks()
}

// packs reports whether the readers of a plain stage's output may join its runs. A count of tasks that the
// user set carries on, and so does one from a small input, so that the first release's results stay of use.
func (o Output) packs() bool {
	return o.Stage.ReduceTasks <= 0 && o.Stage.guess > planner.TaskBytes
}

// keepMaps adds an input's tasks as they were planned, or one for each task of its source.
func (s *Stage) keepMaps(input int, guessed []Map) {
	if sources := s.Sources[input]; sources != nil {
		s.followSource(input, sources[0])
		return
	}
	s.addMaps(guessed, func(m Map) bool { return m.Input == input })
}

// addMaps adds some of another list's tasks, in the order of their input.
func (s *Stage) addMaps(maps []Map, wanted func(Map) bool) {
	for _, m := range slices.SortedFunc(slices.Values(maps), func(a, b Map) int { return cmp.Compare(a.Rank, b.Rank) }) {
		if wanted(m) {
			m.Rank = len(s.Maps)
			s.Maps = append(s.Maps, m)
		}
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
