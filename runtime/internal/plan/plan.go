// Package plan turns a job's graph and its listing into tasks, and shares out the memory.
//
// Tasks follow from the spec, the listing and the sizes of results, never from the cores or the
// memory, so a job has the same parts, and can reuse the same results, on any machine.
package plan

import (
	"context"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A Plan is a job's tasks, as far as they can be planned yet: see [Plan.Grow].
type Plan struct {
	Spec    *spec.Spec
	Graph   *wire.Pipeline
	Planner *planner.Planner // other packages must not advance it
	Listed  []*Stage         // the spec's own stages, with their files, splits and estimated size, but no phases
	Stages  []*Stage
	Phases  []*Phase // each comes after the phases that it needs
	// EmptyInputs says, for each input that has no file, why that is.
	EmptyInputs []string

	facts          plannerFacts
	plannedStages  int   // how many stages the planner has returned
	firstForgotten int   // the number of the first forgotten stage, or 0
	firstRecords   int64 // if not 0, only this many records of each input are read
	stdin          *desc.InputFile
	warnings       []string // from listing the input
	memory         int64    // the driver's memory, which limits the number of tasks
	counted        int64    // how many map tasks have been counted: see admit
}

// A Stage is one stage's tasks.
type Stage struct {
	*spec.Stage
	Files   [][]desc.InputFile // for each input
	Maps    []Map              // the largest first
	Reduces int
	Bytes   int64                 // the size of its files as they are stored
	Sources [][]SinkOutput        // for each input, what it reads of earlier stages
	Sides   map[string]SinkOutput // what all its tasks read whole: side files by name, or tables by node
	Samples []desc.Read           // what to map to find range boundaries, if it needs them
	Guessed bool                  // its numbers of tasks depend on results that are not made yet

	Planned   *planner.Stage // the stage as the planner cut it from the graph
	Source    *wire.Node     // the node where its maps start; empty if they pass records on unchanged
	Kept      *Phase         // an earlier phase whose shuffled output the reduce tasks read before that of the stage's own maps
	HotKeys   []desc.HotKey
	Hashed    desc.Hashed
	Numbered  bool // what a map task makes depends on its number
	Forgotten bool // see Plan.Forget

	listing  *Stage   // the stage in Plan.Listed that has its files
	number   int      // the planner's number for it
	ahead    bool     // it was planned before the preceding stages had run
	wave     []*Stage // the stages of a pipeline that read files at the same time as this one, if it reads any
	unsized  bool     // see Plan.Resize
	phases   map[desc.Kind]*Phase
	reading  []desc.ReadOptions // for each input, without the budget's limits
	trial    bool
	expanded int64 // the estimated size of its records, uncompressed
	paths    int   // how many paths lead to it from the stages that read only files: see addSources
	unbuilt  int64 // map tasks that the listing has counted, but left out of Maps
}

// Round returns the stage's round in a loop, from 1, or else 0.
func (s *Stage) Round() int { return s.Planned.Round }

// Declared reports whether the stage is one of the spec's own, and not cut from a plugin's steps. Such a stage has
// Hadoop's names for its parts, and the same data keys as in the first release.
func (s *Stage) Declared() bool { return s.Source.Kind == wire.Mappers }

// ReadsRecords reports whether the stage maps records that the user knows, and not rows that a pipeline has stored.
func (s *Stage) ReadsRecords() bool { return s.Declared() || s.Source.Kind == wire.Read }

// A Map is what one map task reads.
type Map struct {
	desc.Read
	Bytes int64
	Rank  int        // the task's position in input order
	From  []Upstream // the runs that it reads, if its input is a stage
}

// New lists a job's input and plans its first stages. If records is not 0, the job is a trial, in which one task for
// each input reads that many records from its start. If stdin is nil, the plan takes standard input to be empty.
func New(ctx context.Context, s *spec.Spec, graph *wire.Pipeline, records int64, stdin *desc.InputFile) (*Plan, error) {
	p := &Plan{Spec: s, Graph: graph, firstRecords: records, stdin: stdin}
	machine, err := ThisMachine()
	if err != nil {
		return nil, err
	}
	p.memory = p.Spec.Runtime.Memory
	if p.memory <= 0 {
		p.memory = machine.Memory / 4
	}
	for i := range p.Spec.Stages {
		stage, err := p.list(ctx, &p.Spec.Stages[i])
		if err != nil {
			return nil, err
		}
		p.Listed = append(p.Listed, stage)
	}
	if p.counted > p.memory/taskCost {
		return nil, p.requirements().tooSmall(p.memory)
	}
	p.facts = plannerFacts{plan: p, stages: map[int]*Stage{}}
	p.Planner = planner.New(p.Graph, &p.facts, p.Spec.Pipeline.LookupSize)
	if _, err := p.Grow(func(Task) *desc.Result { return nil }); err != nil {
		return nil, err
	}
	return p, nil
}
