// Package plan turns a spec and its listing into tasks, and shares out the memory.
//
// Tasks follow from the spec and the listing alone, never from the cores or the memory, so a
// job has the same parts, and can reuse the same results, on any machine.
package plan

import (
	"cmp"
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// A Plan is a job's tasks.
type Plan struct {
	Spec         *spec.Spec
	Stages       []*Stage
	Phases       []*Phase // each after those it needs
	firstRecords int64    // if not 0, only so many records of each input are read

	memory  int64 // of the driver
	counted int64 // map tasks: see admit
}

// A Stage is one stage's tasks.
type Stage struct {
	*spec.Stage
	Files    [][]desc.InputFile // for each input
	Maps     []Map              // the largest first
	Reduces  int
	Bytes    int64       // of its files, as they lie on disk
	Sources  []*Stage    // for each input, the stage that it reads, or nil
	Samples  []desc.Read // what to map to find range boundaries, if it needs them
	expanded int64       // a guess at the bytes of its records
	paths    int         // that lead to it from the stages that read only files
	unbuilt  int64       // map tasks beyond Maps, in a plan that is refused for them
}

// A Map is what one map task reads.
type Map struct {
	desc.Read
	Bytes int64
	Rank  int // in input order
	From  int // the task whose records it reads, if its input is a stage
}

// Make lists the input and plans the tasks.
func Make(ctx context.Context, s *spec.Spec) (*Plan, error) { return (&Plan{Spec: s}).make(ctx) }

func (p *Plan) make(ctx context.Context) (*Plan, error) {
	machine, err := ThisMachine()
	if err != nil {
		return nil, err
	}
	p.memory = p.Spec.Runtime.Memory
	if p.memory <= 0 {
		p.memory = machine.Memory / 4
	}
	for i := range p.Spec.Stages {
		stage, err := p.planStage(ctx, &p.Spec.Stages[i])
		if err != nil {
			return nil, err
		}
		p.Stages = append(p.Stages, stage)
	}
	if p.counted > p.memory/taskCost {
		return nil, p.needs(machine).tooSmall(p.memory)
	}
	p.addPhases()
	return p, nil
}

func (p *Plan) planStage(ctx context.Context, s *spec.Stage) (*Stage, error) {
	stage := &Stage{Stage: s, Reduces: s.ReduceTasks}
	for i, in := range s.Inputs {
		if at := slices.IndexFunc(p.Stages, func(earlier *Stage) bool { return earlier.Name == in.Stage }); at >= 0 {
			p.readStage(stage, i, p.Stages[at])
			continue
		}
		files, err := input.List(ctx, in, p.Spec.Runtime.WorkDir)
		if err != nil {
			return nil, err
		}
		stage.Files, stage.Sources = append(stage.Files, files), append(stage.Sources, nil)
		if p.firstRecords > 0 {
			stage.readFirstRecords(i, p.firstRecords)
			continue
		}
		tasks, err := p.split(ctx, stage, i)
		if err != nil {
			return nil, err
		}
		for _, splits := range tasks {
			m := Map{Read: desc.Read{Input: i, Splits: splits}, Rank: len(stage.Maps)}
			for _, split := range splits {
				m.Bytes += split.Length
				stage.expanded += split.Expanded()
			}
			stage.Maps, stage.Bytes = append(stage.Maps, m), stage.Bytes+m.Bytes
		}
	}
	p.addSourceSizes(stage)
	slices.SortStableFunc(stage.Maps, func(a, b Map) int { return cmp.Compare(b.Bytes, a.Bytes) })
	if stage.Reduces == spec.Auto {
		stage.Reduces = reduceTasks(stage.expanded)
	}
	if s.Shuffle.Partitioner == spec.ByRange && p.firstRecords > 0 {
		stage.Reduces = min(stage.Reduces, 1) // the ranges would only be joined again
	}
	if s.Shuffle.Partitioner == spec.ByRange && stage.Reduces > 1 {
		stage.Samples = stage.SampleReads()
	}
	return stage, nil
}

// readStage adds a map task for each of an earlier stage's last tasks.
func (p *Plan) readStage(s *Stage, input int, source *Stage) {
	s.Files, s.Sources = append(s.Files, nil), append(s.Sources, source)
	if !p.admit(s, cmp.Or(int64(source.Reduces), source.mapTasks())) {
		return
	}
	first := len(s.Maps)
	for from := range cmp.Or(source.Reduces, len(source.Maps)) {
		rank := from
		if source.Reduces == 0 {
			rank = source.Maps[from].Rank
		}
		s.Maps = append(s.Maps, Map{Read: desc.Read{Input: input}, Rank: first + rank, From: from})
	}
}

func (s *Stage) mapTasks() int64 { return int64(len(s.Maps)) + s.unbuilt }

// addSourceSizes guesses that a stage passes on as much as it reads, so the sizes of its sources add up.
// Rounds of self-joins would double that guess without end. They show as more paths than the stages
// have inputs, and then only the largest source counts.
func (p *Plan) addSourceSizes(s *Stage) {
	const mostPaths = 1 << 30
	var sum, largest int64
	for _, source := range s.Sources {
		if source != nil {
			s.paths = min(s.paths+source.paths, mostPaths)
			sum, largest = sum+source.expanded, max(largest, source.expanded)
		}
	}
	s.paths = max(s.paths, 1)
	inputs := len(s.Inputs)
	for _, earlier := range p.Stages {
		inputs += len(earlier.Inputs)
	}
	if s.paths > inputs {
		sum = largest
	}
	s.expanded += sum
}

// Options returns how one of the stage's inputs is read.
func (s *Stage) Options(i, maxRecord int) desc.ReadOptions {
	in := s.Inputs[i]
	return desc.ReadOptions{
		Format: in.Format, Separator: in.Separator, Delimiter: in.Delimiter, Header: in.Header, SkipRows: in.SkipRows, MaxRecord: int64(maxRecord),
	}
}

// Align finds where the rows of each CSV split begin, by a pass over the files.
func (p *Plan) Align(ctx context.Context, b Budget) error {
	for _, stage := range p.Stages {
		for i, in := range stage.Inputs {
			if in.Format != spec.CSV {
				continue
			}
			var splits []*desc.Split
			add := func(read desc.Read) {
				for s := 0; s < len(read.Splits) && read.Input == i; s++ {
					splits = append(splits, &read.Splits[s])
				}
			}
			for _, m := range stage.Maps {
				add(m.Read)
			}
			for _, read := range stage.Samples {
				add(read)
			}
			if err := input.Align(ctx, splits, stage.Options(i, b.Limits.MaxRecord), b.Workers); err != nil {
				return err
			}
		}
	}
	return nil
}

// reduceTasks gives each task at most 64 MiB of the input. A power of two changes seldom as the input grows.
func reduceTasks(bytes int64) int {
	const perTask, most = 64 << 20, 1024
	return min(1<<bits.Len64(uint64(max(bytes-1, 0)/perTask)), most)
}

// Files yields all input files.
func (p *Plan) Files() iter.Seq[*desc.InputFile] {
	return func(yield func(*desc.InputFile) bool) {
		for _, stage := range p.Stages {
			for _, files := range stage.Files {
				for i := range files {
					if !yield(&files[i]) {
						return
					}
				}
			}
		}
	}
}

// Check refuses input that cannot be read.
func (p *Plan) Check() (warnings []string, err error) {
	for _, stage := range p.Stages {
		for _, files := range stage.Files {
			more, err := input.Check(files)
			if err != nil {
				return nil, err
			}
			warnings = append(warnings, more...)
		}
	}
	return warnings, nil
}
