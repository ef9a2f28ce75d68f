package job

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/control"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A Handle reaches a job from any process of the user who submitted it, while it runs and afterwards. Get one from
// [Open] or [List].
type Handle struct {
	spec *spec.Spec
	job  *store.Job
}

func noSuchJob(s *spec.Spec, id string) error {
	return manifest.NoJob.Wrap(fmt.Errorf("there is no job %s in %s: check the id, and runtime.work_dir", id, s.Runtime.WorkDir))
}

// Open finds a job in the spec's work directory. If id is empty, it finds the spec's running job, or else its latest.
// If there is no such job, the error has the code [manifest.NoJob].
func Open(s *spec.Spec, id string) (*Handle, error) {
	jobs, err := store.WorkDir{Dir: s.Runtime.WorkDir}.Jobs()
	if err != nil {
		return nil, err
	}
	owner := store.RecordOf(s)
	jobs = slices.DeleteFunc(jobs, func(j *store.Job) bool { return j.ID != id && (id != "" || j.Spec != owner.Spec) })
	switch {
	case len(jobs) == 0 && id != "":
		return nil, noSuchJob(s, id)
	case len(jobs) == 0:
		return nil, manifest.NoJob.Wrap(fmt.Errorf("%s has no job in %s: submit one, or check runtime.work_dir", s.Path, s.Runtime.WorkDir))
	}
	var running []string
	chosen := jobs[0]
	for _, j := range jobs {
		if !j.Running() {
			continue
		}
		chosen, running = j, append(running, j.ID)
		if j.SameJob(owner) {
			return &Handle{s, j}, nil
		}
	}
	if len(running) > 1 {
		return nil, fmt.Errorf("%s has several running jobs: choose one of %s with --id", s.Path, strings.Join(running, ", "))
	}
	return &Handle{s, chosen}, nil
}

// ID returns the job's id.
func (h *Handle) ID() string { return h.job.ID }

// Dir returns the job's directory in the work directory.
func (h *Handle) Dir() string { return h.job.Dir }

// ResolvedSpec returns the settings that the job was submitted with, from all layers, as TOML. They include the values
// of environment variables: see [spec.HideVariables].
func (h *Handle) ResolvedSpec() ([]byte, error) { return h.job.FS.ReadFile(h.job.Path("spec.toml")) }

func (h *Handle) client() control.Client { return control.Client{Job: h.job, Name: h.spec.Name} }

// Status returns the job's manifest. A job whose driver died is reported as killed.
func (h *Handle) Status(ctx context.Context) (*Manifest, error) {
	return h.client().Status(ctx)
}

// Wait returns the job's manifest once it has ended. Cancelling ctx ends the wait, and not the job.
func (h *Handle) Wait(ctx context.Context) (*Manifest, error) {
	return h.client().Wait(ctx)
}

// WaitForFix returns the job's manifest once the job has ended or is [Waiting] for a fix. Only a job that was submitted
// with [Options.Watch] can wait for one.
func (h *Handle) WaitForFix(ctx context.Context) (*Manifest, error) {
	return h.client().WaitForFix(ctx)
}

// Kill stops the job if it is running, and returns its manifest once it has ended. Its finished work is kept.
func (h *Handle) Kill(ctx context.Context) (*Manifest, error) {
	return h.client().Kill(ctx)
}

// Swap changes the running job's code, as [Job.Swap] does.
func (h *Handle) Swap(ctx context.Context, s Swap) (SwapRecord, error) {
	if err := s.makeAbsolute(); err != nil {
		return SwapRecord{}, err
	}
	return h.client().Swap(ctx, control.Swap(s))
}

// List returns the spec's jobs, the newest first. If all is set, it returns the jobs of every spec that uses the same
// work directory.
func List(s *spec.Spec, all bool) (handles []*Handle, err error) {
	jobs, err := store.WorkDir{Dir: s.Runtime.WorkDir}.Jobs()
	own := store.RecordOf(s).Spec
	for _, j := range jobs {
		if j.Spec == own || all && !j.Ownerless() {
			handles = append(handles, &Handle{s, j})
		}
	}
	return handles, err
}
