package job

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// A Preview is what submitting a spec would do.
type Preview struct {
	Splits []Split        `json:"splits"` // the largest first
	Stages []StagePreview `json:"stages"`
	Tasks  []Forecast     `json:"tasks"`
}

// A Split is a range of a file that one map task reads.
type Split struct {
	Path   string `json:"path"`
	Start  int64  `json:"start"`
	Length int64  `json:"length"`
	Task   string `json:"task"`
}

// A StagePreview counts one stage's work.
type StagePreview struct {
	Name        string `json:"name"`
	Files       int    `json:"files"`
	Bytes       int64  `json:"bytes"`
	MapTasks    int    `json:"map_tasks"`
	ReduceTasks int    `json:"reduce_tasks"`
}

// Plan lists a job's input and plans its tasks. It does not check what the files hold.
// Of the options, only KeepFinished matters.
func Plan(ctx context.Context, s *spec.Spec, o Options) (*Preview, error) {
	p, err := plan.Make(ctx, s)
	if err != nil {
		return nil, err
	}
	g := newGraph(p, codebase{})
	preview := &Preview{Splits: slices.AppendSeq([]Split{}, g.splits())}
	slices.SortStableFunc(preview.Splits, func(a, b Split) int { return cmp.Compare(b.Length, a.Length) })
	for _, stage := range p.Stages {
		sp := StagePreview{Name: stage.Name, Bytes: stage.Bytes, MapTasks: len(stage.Maps), ReduceTasks: stage.Reduces}
		for _, files := range stage.Files {
			sp.Files += len(files)
		}
		preview.Stages = append(preview.Stages, sp)
	}
	preview.Tasks, err = g.forecast(ctx, o.KeepFinished)
	return preview, err
}

// splits yields the splits task by task.
func (g *graph) splits() iter.Seq[Split] {
	return func(yield func(Split) bool) {
		for n := range g.nodes {
			if n.phase.kind != task.Map {
				continue
			}
			id := n.id()
			for _, s := range n.phase.stage.Maps[n.number].Splits {
				if !yield(Split{s.File.Path, s.Start, s.Length, id}) {
					return
				}
			}
		}
	}
}

// writeSplits lists the splits in the job's directory, a line for each.
func (d *driver) writeSplits() error {
	f, err := disk.Create(d.dir.Path("splits.jsonl"))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	encoder := json.NewEncoder(w)
	for s := range d.splits() {
		_ = encoder.Encode(s) // Flush has the error
	}
	return errors.Join(w.Flush(), f.Close())
}
