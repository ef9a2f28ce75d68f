// Package plan turns a spec and its listing into tasks, and shares out the memory.
//
// Tasks follow from the spec, the listing and the sizes of results, never from the cores or the
// memory, so a job has the same parts, and can reuse the same results, on any machine.
package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// A Plan is a job's tasks. That of a pipeline starts empty, and grows.
type Plan struct {
	Spec   *spec.Spec
	Listed []*Stage // the spec's own stages, with their files
	Stages []*Stage
	Phases []*Phase // each after those it needs

	pipeline     *pipeline
	firstRecords int64 // if not 0, only so many records of each input are read
	stdin        *desc.InputFile
	warnings     []string // of the listing
	memory       int64    // of the driver
	counted      int64    // map tasks: see admit
}

// A Stage is one stage's tasks.
type Stage struct {
	*spec.Stage
	Files   [][]desc.InputFile // for each input
	Maps    []Map              // the largest first
	Reduces int
	Bytes   int64             // of its files, as they lie on disk
	Sources [][]Output        // for each input, what it reads of earlier stages
	Sides   map[string]Output // what all its tasks read whole: side files by name, or a pipeline's tables by node
	Samples []desc.Read       // what to map to find range boundaries, if it needs them
	Guessed bool              // its tasks are, until it is resized

	// These are set only in a pipeline.
	Piece    *planner.Stage
	Kept     *Phase // whose outputs the reduce tasks read before those of the stage's own maps
	HotKeys  []desc.HotKey
	Numbered bool // what a map task makes depends on its number

	phases   map[desc.Kind]*Phase
	reading  []desc.ReadOptions // for each input, but for the limits
	trial    bool
	expanded int64 // a guess at the bytes of its records
	guess    int64 // that, before the stage was resized
	paths    int   // that lead to it from the stages that read only files
	unbuilt  int64 // map tasks beyond Maps, in a plan that is refused for them
}

// Round returns the stage's round in a loop, from 1, or else 0.
func (s *Stage) Round() int {
	if s.Piece == nil {
		return 0
	}
	return s.Piece.Round
}

// A Map is what one map task reads.
type Map struct {
	desc.Read
	Bytes int64
	Rank  int        // in input order
	From  []Upstream // if its input is a stage
}

// Make lists the input and plans the tasks of a job that is no pipeline.
func Make(ctx context.Context, s *spec.Spec) (*Plan, error) { return Head(ctx, s, nil, 0, nil) }

func (p *Plan) make(ctx context.Context, described *wire.Pipeline) (*Plan, error) {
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
		if p.Listed = append(p.Listed, stage); described == nil {
			p.addStage(stage, len(p.Spec.Stages) > 1)
		}
	}
	if described != nil {
		p.startPipeline(described)
	}
	if p.counted > p.memory/taskCost {
		return nil, p.needs(machine).tooSmall(p.memory)
	}
	return p, nil
}

// lastOutputOf returns the records that an earlier stage passes on.
func (p *Plan) lastOutputOf(name string) Output {
	return Output{Phase: p.Stages[slices.IndexFunc(p.Stages, func(s *Stage) bool { return s.Name == name })].LastPhase()}
}

func (p *Plan) planStage(ctx context.Context, s *spec.Stage) (*Stage, error) {
	stage := &Stage{Stage: s, Sides: map[string]Output{}, trial: p.firstRecords > 0, reading: make([]desc.ReadOptions, len(s.Inputs))}
	for _, side := range s.SideStages {
		stage.Sides[side.Name] = p.lastOutputOf(side.Stage)
	}
	for i, in := range s.Inputs {
		if in.Stage != "" {
			p.readStage(stage, i, p.lastOutputOf(in.Stage))
			continue
		}
		listing, err := input.List(ctx, in, p.stdin, p.Spec.Runtime.WorkDir)
		if err != nil {
			return nil, err
		}
		p.warnings = append(p.warnings, listing.Warnings...)
		if stage.reading[i], err = readOptions(p.Spec, in); err != nil {
			return nil, err
		}
		stage.Files, stage.Sources = append(stage.Files, listing.Files), append(stage.Sources, nil)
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
	stage.guess = stage.expanded
	stage.sortMaps()
	stage.chooseReduces(stage.expanded)
	if s.Shuffle.Partitioner == spec.ByRange && (stage.Reduces > 1 || stage.Guessed && s.ReduceTasks == spec.Auto) {
		stage.Samples = stage.SampleReads()
	}
	return stage, nil
}

// readStage guesses at a map task for each of an earlier stage's last tasks.
func (p *Plan) readStage(s *Stage, input int, source Output) {
	s.Files, s.Sources, s.Guessed = append(s.Files, nil), append(s.Sources, []Output{source}), true
	if p.admit(s, cmp.Or(int64(source.Stage.Reduces), source.Stage.mapTasks())) {
		s.followSource(input, source)
	}
}

func (s *Stage) mapTasks() int64 { return int64(len(s.Maps)) + s.unbuilt }

// addSourceSizes guesses that a stage passes on as much as it reads, so the sizes of its sources add up.
// Rounds of self-joins would double that guess without end. They show as more paths than the stages
// have inputs, and then only the largest source counts.
func (p *Plan) addSourceSizes(s *Stage) {
	const mostPaths = 1 << 30
	var sum, largest int64
	for _, source := range slices.Concat(s.Sources...) {
		s.paths = min(s.paths+source.Stage.paths, mostPaths)
		sum, largest = sum+source.Stage.expanded, max(largest, source.Stage.expanded)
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
