// Package task runs one attempt of a map, reduce or sample task.
//
// A [Runner] prepares each attempt as a few components, each of which has one job and owns the state for it. All they
// share is an attempt, which holds the description and the result.
//
//	userCode       starts the processes of the roles, and collects what they report at their end
//	inputReader    reads splits and earlier stages' runs, and keeps the list of bad files
//	inputMapper    connects that reader to a mapper, through the intake that suits the read
//	badRecords     searches a read that has failed for the records at fault, in trial attempts
//	shuffleReader  fetches and merges a reduce task's partition of the map outputs
//	sinkOpener     opens the destinations of the output: runs, lookup tables, parts and folders
//
// mapTask, reduceTask, tableBuilder, rangeSampler and replayer each combine some of these to do one kind of task.
package task

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A Runner runs attempts one after another, with memory and processes that it keeps between them.
type Runner struct {
	FS        disk.FS
	TempDir   string // for spills and other temporary files
	SocketDir string // see child.Config
	Shared    *Shared

	// The workspace lies outside Go's heap, because the collector lets garbage grow in proportion to the heap.
	workspace    []byte
	pool         child.Pool
	openRuns     spill.OpenRuns
	openRunPaths []string
	tables       tableCache
}

// Run runs an attempt, and stores its result.
func (r *Runner) Run(ctx context.Context, d *desc.Description, m *meter.Meter) (*desc.Result, *desc.Failure) {
	file, err := r.FS.OpenFile(d.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, Classify(err)
	}
	defer file.Release()
	log := newCappedLog(file, d.Limits.LogSize)
	defer log.finish()
	logger := hclog.New(&hclog.LoggerOptions{Name: "mrt", Output: log}).With("task", d.ID, "attempt", d.Attempt)
	if d.Quiet {
		logger.SetLevel(hclog.Off)
	}
	logger.Info("started", "subject", d.Provenance.Subject)
	result, err := r.run(ctx, d, m, log, false)
	if errors.Is(err, errCreatesFiles) {
		logger.Info("starting again", "reason", err.Error())
		result, err = r.runUncut(ctx, d, m, log)
	}
	if err != nil {
		r.keepRuns(nil)
		r.pool.Close()            // a retry starts afresh
		_ = r.FS.RemoveAll(d.Dir) // what is left has no result file, so it is never reused
		f := Classify(err)
		if f.Role != "" {
			logger = logger.With("detail", f.Detail)
		}
		logger.Error("failed", "error", f.Error())
		return nil, f
	}
	logger.Info("finished")
	return result, nil
}

// runUncut drops what a run in sections has made, and runs the task again with one mapper for all of its input.
func (r *Runner) runUncut(ctx context.Context, d *desc.Description, m *meter.Meter, log io.Writer) (*desc.Result, error) {
	if err := r.FS.RemoveAll(d.Dir); err != nil {
		return nil, err
	}
	m.StartAgain()
	return r.run(ctx, d, m, log, true)
}

func (r *Runner) run(ctx context.Context, d *desc.Description, m *meter.Meter, log io.Writer, uncut bool) (*desc.Result, error) {
	if err := r.FS.MkdirAll(d.Dir); err != nil {
		return nil, err
	}
	a, err := r.prepare(ctx, d, m, log)
	if err != nil {
		return nil, err
	}
	a.mapper.sections.uncut = uncut
	a.code.usePool(&r.pool)
	var openRuns spill.OpenRuns
	if len(d.Runs) >= manyRuns && len(d.Runs) <= d.Limits.MergeFactor {
		openRuns = r.keepRuns(d.Runs)
	} else {
		r.keepRuns(nil)
	}
	start := time.Now()
	err = a.runTask(openRuns)
	a.close()
	lines := lineResolver{a.Description, a.mapper.input.bad.replaced}
	if err != nil {
		return nil, lines.addToError(ctx, err)
	}
	if err := lines.addToResult(ctx, a.result, a.mapper.skips); err != nil {
		return nil, err
	}
	m.SplitUserCode(func(step string) meter.Work { return workOf(d.Code.Pipeline.Node(step)) })
	if a.code.hasRun {
		m.AddWaiting(time.Since(start))
	}
	a.result.Times, a.result.StepTimes, a.result.PeakTempBytes = m.Times(), m.StepTimes(), m.PeakTempBytes()
	a.result.Conditions = d.Conditions.Of(len(d.Excluded) > 0, a.mapper.input.readArchive)
	a.code.tracer.record(a.result.Conditions)
	a.result.Dir = d.Dir
	if err := store.Offload(ctx, r.FS, a.result, d.Remote); err != nil {
		return nil, err
	}
	return a.result, store.SaveResult(r.FS, a.result)
}

// workOf returns the kind of work that a step's time counts as. Steps that run only the SDK's code do not count as user code.
func workOf(n *wire.Node) meter.Work {
	switch {
	case n.Kind == wire.Read && !n.Decodes:
		return meter.Decoding
	case n.Kind == wire.Write:
		return meter.Encoding
	}
	return meter.UserCode
}

// manyRuns is the least number of map outputs that a Runner keeps open between reduce tasks. Opening fewer takes no
// noticeable time, and an open file holds on to its disk space after it is deleted.
const manyRuns = 64

// keepRuns closes the runs of the last attempt, unless the next has the same.
func (r *Runner) keepRuns(runs []string) spill.OpenRuns {
	if !slices.Equal(runs, r.openRunPaths) {
		r.openRuns.Close()
		r.openRuns, r.openRunPaths = spill.OpenRuns{}, runs
	}
	return r.openRuns
}

// reserve makes the workspace at least so large.
func (r *Runner) reserve(size int) (err error) {
	if len(r.workspace) >= size {
		return nil
	}
	r.unmap()
	r.workspace, err = mapMemory(size, "runtime.memory")
	return err
}

func (r *Runner) attemptTempDir(d *desc.Description) string {
	return filepath.Join(r.TempDir, d.ID+"."+strconv.Itoa(d.Attempt))
}

// Close ends the Runner's processes and frees its memory.
func (r *Runner) Close() {
	r.keepRuns(nil)
	r.pool.Close()
	r.unmap()
}

func (r *Runner) unmap() {
	if r.workspace != nil {
		_ = syscall.Munmap(r.workspace)
		r.workspace = nil
	}
}
