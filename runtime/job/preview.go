package job

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"slices"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// A Preview is what submitting a spec would do.
type Preview struct {
	Splits   []Split        `json:"splits"` // the largest first
	Stages   []StagePreview `json:"stages"`
	Tasks    []Forecast     `json:"tasks"`
	Budget   *Budget        `json:"budget,omitempty"` // none if the memory is too small
	Settings []Setting      `json:"settings"`
	// Warnings say what would be slow, or be refused.
	Warnings []string `json:"warnings"`
}

// A Budget is how the memory would be shared out on this machine. Sizes are in bytes.
type Budget struct {
	Memory      int64 `json:"memory"`
	Workers     int   `json:"workers"`
	SortBuffer  int64 `json:"sort_buffer"` // of each worker, in a stage that sets none
	MergeFactor int   `json:"merge_factor"`
	TaskMemory  int64 `json:"task_memory"`
	MaxRecord   int64 `json:"max_record"`
}

// A Setting is a key of the spec, its value in TOML, and the layer that gave it.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Layer string `json:"layer"`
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
	for _, setting := range s.Settings() {
		preview.Settings = append(preview.Settings, Setting(setting))
	}
	preview.addWarnings(p)
	preview.Tasks, err = g.forecast(ctx, o.KeepFinished)
	return preview, err
}

func (p *Preview) addWarnings(planned *plan.Plan) {
	warnings, refusal := planned.Check()
	b, err := budgetFor(planned)
	if l := b.Limits; err == nil {
		p.Budget = &Budget{b.Memory, b.Workers, int64(l.SortBuffer), l.MergeFactor, l.TaskMemory, int64(l.MaxRecord)}
	}
	p.Warnings = append(append([]string{}, warnings...), planned.Slowdowns(b.Workers)...)
	for _, err := range []error{refusal, err} {
		if err != nil {
			p.Warnings = append(p.Warnings, "submit would refuse the job: "+err.Error())
		}
	}
	if path := planned.Spec.Output.Path; exists(path) {
		p.Warnings = append(p.Warnings, "the output "+path+" exists, so submit needs --overwrite")
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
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
