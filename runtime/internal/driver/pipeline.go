package driver

import (
	"fmt"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// expand asks a pipeline for its stages, which the plan needs. That takes the job's directory,
// which stays ownerless until the output is claimed, so that no command takes it for the spec's job.
func (d *Driver) expand() (err error) {
	if d.spec.Pipeline.Plugin == "" {
		return nil
	}
	if d.dir, err = d.workDir.Create(d.ctx, store.JobRecord{}); err != nil {
		return err
	}
	d.loader.Job = d.dir
	if err := d.loader.Expand(d.ctx); err != nil {
		return err
	}
	d.spec, d.ledger.spec = d.loader.Spec, d.loader.Spec
	return nil
}

// pipelineOf describes a set's pipeline, or returns nil if it has none.
func pipelineOf(set code.Set) *manifest.Pipeline {
	p := set.Pipeline()
	if p == nil {
		return nil
	}
	described := &manifest.Pipeline{Columns: p.Columns}
	for _, stage := range p.Stages {
		for _, number := range stage.Steps {
			step := p.Steps[number-1]
			described.Steps = append(described.Steps, manifest.Step{Name: step.Name, Place: step.Place, Stage: stage.Name})
		}
	}
	return described
}

// idleSettings warns of a reduce.tasks that no stage of a pipeline takes. The spec is the one that was submitted.
func idleSettings(s *spec.Spec, set code.Set) []string {
	p := set.Pipeline()
	spreads := func(stage wire.Stage) bool { return stage.Spread == wire.ByKey || stage.Spread == wire.ByRange }
	if p == nil || s.Stages[0].ReduceTasks == spec.Auto || slices.ContainsFunc(p.Stages, spreads) {
		return nil
	}
	return []string{fmt.Sprintf("reduce.tasks is %d, but no step of the pipeline shares its rows out among reduce tasks, so it has no effect", s.Stages[0].ReduceTasks)}
}
