// Package task runs one attempt of a map or reduce task.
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
	FS         disk.FS
	ScratchDir string // for spills
	SocketDir  string // see child.Config
	Shared     *Shared

	// The workspace lies outside Go's heap, where it would let as much garbage again pile up.
	workspace []byte
	pool      child.Pool
	kept      spill.Kept
	keptRuns  []string
	// checkedTables has the time of each table of the last attempt, by path.
	checkedTables map[string]int64
	fetchedTables map[string]string // their paths, by URL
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
	logger.Info("started", "subject", d.Origin.Subject)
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

// runUncut drops what a run in sections has made, and gives one mapper all the input.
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
	a, err := r.newAttempt(ctx, d, m, log)
	if err != nil {
		return nil, err
	}
	a.uncut = uncut
	a.usePool(&r.pool)
	if len(d.Runs) >= manyRuns && len(d.Runs) <= d.Limits.MergeFactor {
		a.kept = r.keepRuns(d.Runs)
	} else {
		r.keepRuns(nil)
	}
	start := time.Now()
	switch {
	case d.SamplesSizes():
		err = a.sampleSizes()
	case d.Kind == desc.Sample:
		err = a.sample()
	case d.Kind == desc.Map:
		err = a.mapTask()
	default:
		err = a.reduceTask()
	}
	if err == nil {
		err = a.folders.finish()
	}
	if err == nil {
		err = a.takeCreated()
	}
	if err == nil {
		err = a.counts.record(r.FS, d, a.result)
	}
	a.close()
	if err != nil {
		return nil, a.withLine(ctx, err)
	}
	if err := a.addLines(ctx); err != nil {
		return nil, err
	}
	m.SplitUserCode(func(step string) meter.Step { return workOf(d.Code.Pipeline.Node(step)) })
	if a.ranUserCode {
		m.AddWaiting(time.Since(start))
	}
	a.result.Times, a.result.StepTimes, a.result.PeakScratch = m.Times(), m.StepTimes(), m.PeakScratch()
	a.result.Conditions = d.Conditions.Of(len(d.Excluded) > 0, a.readArchive)
	a.ownFiles.record(a.result.Conditions)
	a.result.Dir = d.Dir
	if err := store.Offload(ctx, r.FS, a.result, d.Remote); err != nil {
		return nil, err
	}
	return a.result, store.SaveResult(r.FS, a.result)
}

// workOf tells the steps that run only the SDK's code from the user's.
func workOf(n *wire.Node) meter.Step {
	switch {
	case n.Kind == wire.Read && !n.Decodes:
		return meter.Decoding
	case n.Kind == wire.Write:
		return meter.Encoding
	}
	return meter.UserCode
}

// With fewer map outputs, opening them costs nothing that shows, and an idle worker should not hold on to their space.
const manyRuns = 64

// keepRuns closes the runs of the last attempt, unless the next has the same.
func (r *Runner) keepRuns(runs []string) spill.Kept {
	if !slices.Equal(runs, r.keptRuns) {
		r.kept.Close()
		r.kept, r.keptRuns = spill.Kept{}, runs
	}
	return r.kept
}

func (r *Runner) reserve(size int) (err error) {
	if len(r.workspace) >= size {
		return nil
	}
	r.unmap()
	if r.workspace, err = syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE); err != nil {
		return errors.Join(os.NewSyscallError("mmap", err), errors.New("lower runtime.memory"))
	}
	return nil
}

func (r *Runner) scratchDir(d *desc.Description) string {
	return filepath.Join(r.ScratchDir, d.ID+"."+strconv.Itoa(d.Attempt))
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
