package task

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/spec"
)

// An attempt is the context that all the components of one run of a task share: the task's description, the
// places to write to, and the result that they fill in. The state of each job belongs to the component that does it.
type attempt struct {
	*desc.Description
	ctx    context.Context
	cancel context.CancelFunc
	files  disk.FS
	meter  *meter.Meter
	temp   merge.TempDir // the directory for temporary files, which close removes
	result *desc.Result

	isReplay bool // one failed call is being run again, for the user to debug
	isTrial  bool // see [attempt.newTrial]
	closers  []func()
}

func newAttempt(ctx context.Context, d *desc.Description, files disk.FS, m *meter.Meter, tempDir string) *attempt {
	a := &attempt{
		Description: d, files: files, meter: m, temp: merge.TempDir{Dir: tempDir},
		result: &desc.Result{Keys: d.Keys, Provenance: d.Provenance, Counters: map[string]int64{}, WarningLines: map[string]desc.Line{}},
	}
	a.ctx, a.cancel = context.WithCancel(ctx)
	return a
}

// newTrial returns an extra attempt of the same task, whose files, counters and measurements are thrown away. Trials serve
// the search for bad records and the later passes of a sample. The caller may change the trial's description, and must close it.
func (a *attempt) newTrial(name string) *attempt {
	d, phase := *a.Description, *a.Phase
	d.Phase, d.Dir, phase.ProfileDir = &phase, filepath.Join(a.temp.Dir, name), ""
	trial := newAttempt(a.ctx, &d, a.files, new(meter.Meter), d.Dir)
	trial.isTrial = true
	return trial
}

// onClose adds a function for close to run. They run in reverse order, because a producer must stop before what it writes to is freed.
func (a *attempt) onClose(f func()) { a.closers = append(a.closers, f) }

func (a *attempt) close() {
	a.cancel()
	for _, f := range slices.Backward(a.closers) {
		f()
	}
	_ = a.files.RemoveAll(a.temp.Dir) // what is left is removed with the job's directory
}

func (a *attempt) count(name string, n int64) { a.result.Counters[name] += n }

// warn keeps the first warning of each kind.
func (a *attempt) warn(kind, text string) {
	if a.result.Warnings == nil {
		a.result.Warnings = map[string]string{}
	}
	if a.result.Warnings[kind] == "" {
		a.result.Warnings[kind] = text
	}
}

func (a *attempt) mergeConfig() merge.Config {
	return merge.Config{
		Factor: a.Limits.MergeFactor, Oversize: a.Limits.MaxRecord, Compress: a.compression(),
		FS: a.files, Meter: a.meter, Temp: &a.temp,
	}
}

func (a *attempt) compression() spill.Compression {
	if a.Shuffle.Compression == spec.LZ4IfLarge {
		return spill.Compression{LZ4: true, After: a.Limits.CachedRun}
	}
	return spill.Compression{LZ4: a.Shuffle.Compression == spec.LZ4}
}
