package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// list finds the files and the splits of one of the spec's stages, and estimates the stage's size, which the budget
// needs before anything runs.
func (p *Plan) list(ctx context.Context, s *spec.Stage) (*Stage, error) {
	stage := &Stage{Stage: s, trial: p.firstRecords > 0, Files: make([][]desc.InputFile, len(s.Inputs)), reading: make([]desc.ReadOptions, len(s.Inputs))}
	var sources []*Stage
	for i, in := range s.Inputs {
		if in.Stage != "" {
			sources = append(sources, p.Listed[slices.IndexFunc(p.Listed, func(s *Stage) bool { return s.Name == in.Stage })])
		} else if err := p.listFiles(ctx, stage, i); err != nil {
			return nil, err
		}
	}
	p.addSources(stage, sources)
	stage.sortMaps()
	stage.chooseReduces(stage.expanded, p.bytesPerTask(stage.expanded))
	// The sample's windows are chosen here, so that Align treats them together with the splits.
	hasRanges := slices.ContainsFunc(p.Graph.Nodes, func(n wire.Node) bool { return n.Spread == wire.ByRange && specIndex(p.Spec, &n) == len(p.Listed) })
	if hasRanges && (stage.Reduces > 1 && !stage.trial || sources != nil && s.ReduceTasks == spec.Auto) {
		stage.Samples = stage.SampleReads()
	}
	return stage, nil
}

func (p *Plan) listFiles(ctx context.Context, s *Stage, i int) error {
	listing, err := input.ListHead(ctx, s.Inputs[i], p.firstRecords, p.stdin, p.Spec.Runtime.WorkDir)
	if err != nil {
		return err
	}
	s.Files[i], p.warnings = listing.Files, append(p.warnings, listing.Warnings...)
	if listing.WhyNone != "" {
		p.EmptyInputs = append(p.EmptyInputs, listing.WhyNone)
	}
	if s.reading[i], err = ReadOptions(p.Spec, s.Inputs[i]); err != nil {
		return err
	}
	if p.firstRecords > 0 {
		s.readFirstRecords(i, p.firstRecords)
		return nil
	}
	tasks, err := p.split(ctx, s, i)
	for _, splits := range tasks {
		m := Map{Read: desc.Read{Input: i, Splits: splits}, Rank: len(s.Maps)}
		for _, split := range splits {
			m.Bytes += split.Length
		}
		s.Maps, s.Bytes, s.expanded = append(s.Maps, m), s.Bytes+m.Bytes, s.expanded+m.expanded()
	}
	return err
}

// readFirstRecords adds the one task with which a trial reads input i.
func (s *Stage) readFirstRecords(i int, records int64) {
	read := desc.Read{Input: i, Records: records}
	for f := range s.Files[i] {
		file := &s.Files[i][f]
		read.Splits = append(read.Splits, desc.Split{File: file, Length: file.Size})
	}
	if len(read.Splits) > 0 {
		s.Maps = append(s.Maps, Map{Read: read, Rank: len(s.Maps)})
	}
}

// expanded estimates the size of a task's splits after decompression.
func (m Map) expanded() (bytes int64) {
	for _, split := range m.Splits {
		bytes += split.Expanded()
	}
	return bytes
}

// toRead is like expanded, but counts Parquet at its stored size, since a pipeline seldom reads all its columns.
func (m Map) toRead() (bytes int64) {
	for _, split := range m.Splits {
		bytes += bytesToRead(split)
	}
	return bytes
}

func bytesToRead(s desc.Split) int64 {
	if s.File.Content == filetype.Parquet {
		return s.Length
	}
	return s.Expanded()
}

func (s *Stage) mapTasks() int64 { return int64(len(s.Maps)) + s.unbuilt }

// addSources estimates the tasks and the size of a stage that reads earlier stages. It assumes one map task for each
// task in the last phase of each source, and that each source passes on as much as it reads, so that the sizes add up.
// Repeated self-joins would double that estimate with every stage. They are recognized by having more paths through the
// stages than the stages have inputs, and then only the largest source counts.
func (p *Plan) addSources(s *Stage, sources []*Stage) {
	const mostPaths = 1 << 30
	var sum, largest int64
	for _, source := range sources {
		tasks := cmp.Or(int64(source.Reduces), source.mapTasks())
		s.unbuilt, p.counted = s.unbuilt+tasks, p.counted+tasks
		s.paths = min(s.paths+source.paths, mostPaths)
		sum, largest = sum+source.expanded, max(largest, source.expanded)
	}
	s.paths = max(s.paths, 1)
	inputs := len(s.Inputs)
	for _, earlier := range p.Listed {
		inputs += len(earlier.Inputs)
	}
	if s.paths > inputs {
		sum = largest
	}
	s.expanded += sum
}
