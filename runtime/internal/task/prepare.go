package task

import (
	"context"
	"io"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A preparedAttempt is an attempt whose components have been made and connected. It only hands them to the task that is to run.
type preparedAttempt struct {
	*attempt
	workspace []byte // what is left of the Runner's workspace after the folders have taken their share
	code      *userCode
	mapper    *inputMapper
	sinks     *sinkOpener
}

// prepare fetches what an attempt needs before any user code runs, and makes its components. The caller must close the attempt.
func (r *Runner) prepare(ctx context.Context, d *desc.Description, m *meter.Meter, log io.Writer) (_ *preparedAttempt, err error) {
	if err := r.reserve(d.Limits.Workspace); err != nil {
		return nil, err
	}
	if len(d.Reads) > 0 {
		hugepages.Advise(r.workspace, storedSize(d.Reads) >= leastForHugePages)
	}
	a, workspace := newAttempt(ctx, d, r.FS, m, r.attemptTempDir(d)), r.workspace[:d.Limits.Workspace]
	defer func() {
		if err != nil {
			a.close()
		}
	}()
	skips := newSkipList(a, newExcludedRecords(d.Excluded))
	tracer := newFileTracer(d, r.TempDir, r.SocketDir)
	resources := processResources{log: log, socketDir: r.SocketDir}
	if resources.tablePaths, err = r.tables.prepare(a, r.TempDir); err != nil {
		return nil, err
	}
	if resources.side, err = writeSideFiles(a, workspace); err != nil {
		return nil, err
	}
	parts, err := newPartWriter(a, resources.tablePaths)
	if err != nil {
		return nil, err
	}
	if resources.gate, resources.commands, err = r.Shared.lease(a, r.TempDir, tracer); err != nil {
		return nil, err
	}
	folders, workspace := newFolderWriter(a, parts, workspace)
	counts := new(stepCounts)
	code := &userCode{attempt: a, processResources: resources, tracer: tracer, named: folders.named, counts: counts}
	mapper := newInputMapper(a, code, skips)
	for _, f := range d.BadFiles {
		mapper.input.bad.add(f)
	}
	return &preparedAttempt{
		attempt: a, workspace: workspace, code: code, mapper: mapper,
		sinks: &sinkOpener{attempt: a, parts: parts, folders: folders, counts: counts},
	}, nil
}

// runTask does the work that the description asks for, and adds the files and counts to the result.
// A reduce task finds in kept the map outputs that the Runner still has open.
func (p *preparedAttempt) runTask(openRuns spill.OpenRuns) (err error) {
	switch {
	case p.SamplesSizes():
		err = sampleSizes(p.mapper)
	case p.Kind == desc.Sample:
		err = rangeSampler{p.attempt, p.mapper}.run()
	case p.Kind == desc.Reduce:
		input := &shuffleReader{attempt: p.attempt, workspace: p.workspace, openRuns: openRuns}
		err = reduceTask{attempt: p.attempt, input: input, code: p.code, sinks: p.sinks}.run()
	case isTableTask(&p.Segment):
		err = tableBuilder{p.attempt}.runTask(p.workspace)
	default:
		err = mapTask{attempt: p.attempt, workspace: p.workspace, mapper: p.mapper, code: p.code, sinks: p.sinks}.run()
	}
	if err != nil {
		return err
	}
	if err := p.sinks.folders.finish(); err != nil {
		return err
	}
	if err := takeCreatedFiles(p.attempt); err != nil {
		return err
	}
	return p.code.counts.record(p.files, p.Description, p.result)
}
