package job

import (
	"cmp"
	"context"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// A Preview says what submitting a spec would do. [Plan] returns it.
type Preview struct {
	Splits   []Split        `json:"splits"` // the largest first
	Stages   []StagePreview `json:"stages"`
	Pipeline *Pipeline      `json:"pipeline,omitempty"` // nil unless the job is a pipeline
	Tasks    []Forecast     `json:"tasks"`
	Budget   *Budget        `json:"budget,omitempty"` // nil if the memory is too small
	Settings []Setting      `json:"settings"`
	// Warnings say what would be slow, or why the job would be refused.
	Warnings []string `json:"warnings"`
}

// A Forecast says whether a task would be reused.
type Forecast struct {
	ID     string `json:"id"`
	Stage  string `json:"stage"`
	Kind   string `json:"kind"` // "map" or "reduce"
	Reused bool   `json:"reused"`
	Reason string `json:"reason,omitempty"` // why the task would run, if it would not be reused
}

// A Budget is how the memory would be shared out on this machine. Sizes are in bytes.
type Budget struct {
	Memory      int64 `json:"memory"`
	Workers     int   `json:"workers"`
	SortBuffer  int64 `json:"sort_buffer"` // for each worker, in a stage that does not set shuffle.sort_buffer
	MergeFactor int   `json:"merge_factor"`
	TaskMemory  int64 `json:"task_memory"`
	MaxRecord   int64 `json:"max_record"`
}

// A Setting is a key of the spec, its value in TOML, and the layer that gave it. The value of an environment variable
// is hidden.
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
	Task   string `json:"task"` // the id of the map task
}

// A StagePreview counts one stage's input and tasks.
type StagePreview struct {
	Name        string `json:"name"`
	Files       int    `json:"files"`
	Bytes       int64  `json:"bytes"`
	MapTasks    int    `json:"map_tasks"`
	ReduceTasks int    `json:"reduce_tasks"`
	// Guessed says that the counts are estimates, since they depend on the size of results that are not made yet.
	Guessed bool `json:"guessed,omitempty"`
	Round   int  `json:"round,omitempty"` // the round of its loop, from 1; 0 outside a loop
}

// Plan lists a job's input and plans its tasks, without running any. It does not check the records in the files. It
// builds a pipeline's plugin, since the steps decide the stages. Of the options, only KeepFinished, RedoFrom and Notice
// matter. Neither the preview nor an error shows the value of an environment variable.
func Plan(ctx context.Context, s *spec.Spec, o Options) (*Preview, error) {
	_, secrets := spec.HideVariables(string(s.TOML()))
	hide := spec.Hider(secrets)
	preview, err := makePreview(ctx, s, o)
	if err != nil {
		return nil, rewordedError{err, hide(err.Error())}
	}
	for i := range preview.Warnings {
		preview.Warnings[i] = hide(preview.Warnings[i])
	}
	return preview, nil
}

// A rewordedError gives an error another text, and keeps its code and its causes.
type rewordedError struct {
	cause error
	text  string
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }

func makePreview(ctx context.Context, s *spec.Spec, o Options) (*Preview, error) {
	draft, err := driver.NewDryRun(ctx, s, o.forDriver())
	if err != nil {
		return nil, err
	}
	p, preview := draft.Plan, &Preview{Splits: []Split{}, Tasks: []Forecast{}}
	if err := draft.Forecast(ctx, func(t plan.Task, reason string) {
		if t.Kind != desc.Sample {
			preview.Tasks = append(preview.Tasks, Forecast{t.ID(), t.Stage.Name, string(t.Kind), reason == "", reason})
		}
	}); err != nil {
		return nil, err
	}
	preview.Pipeline = draft.Pipeline
	for split := range driver.Splits(p) {
		preview.Splits = append(preview.Splits, Split(split))
	}
	slices.SortStableFunc(preview.Splits, func(a, b Split) int { return cmp.Compare(b.Length, a.Length) })
	for _, stage := range p.Stages {
		if stage.Planned.Sample {
			continue
		}
		sp := StagePreview{Name: stage.Name, Bytes: stage.Bytes, MapTasks: len(stage.Maps), Guessed: stage.Guessed, Round: stage.Round()}
		if stage.LastPhase().Kind == desc.Reduce {
			sp.ReduceTasks = stage.Reduces
		}
		for _, files := range stage.Files {
			sp.Files += len(files)
		}
		preview.Stages = append(preview.Stages, sp)
	}
	for _, setting := range s.Settings() {
		preview.Settings = append(preview.Settings, Setting(setting.Public()))
	}
	preview.addWarnings(ctx, p)
	preview.Warnings = append(preview.Warnings, draft.Warnings...)
	return preview, nil
}

func (p *Preview) addWarnings(ctx context.Context, planned *plan.Plan) {
	warnings, refusal := planned.Check()
	b, err := planned.BudgetHere()
	if err == nil {
		l := b.Limits
		p.Budget = &Budget{b.Memory, b.Workers, int64(l.SortBuffer), l.MergeFactor, l.TaskMemory, int64(l.MaxRecord)}
	}
	p.Warnings = append(append([]string{}, warnings...), planned.Slowdowns(b.Workers)...)
	for _, err := range []error{refusal, err} {
		if err != nil {
			p.Warnings = append(p.Warnings, "submit would refuse the job: "+err.Error())
		}
	}
	if path := planned.Spec.Output.Path; planned.Spec.Output.Replace != spec.ReplaceFolders && exists(ctx, path) {
		p.Warnings = append(p.Warnings, "the output "+path+" exists, so submit needs --overwrite")
	}
}

func exists(ctx context.Context, path string) bool {
	_, err := blob.At(ctx, disk.FS{}, path).Stat(path)
	return err == nil
}
