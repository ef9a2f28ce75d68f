package task

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/spec"
)

// An attempt is the state of one run of a task.
type attempt struct {
	*desc.Description
	files     disk.FS
	ctx       context.Context
	cancel    context.CancelFunc
	meter     *meter.Meter
	log       io.Writer
	socketDir string
	workspace []byte
	scratch   merge.Scratch
	result    *desc.Result
	skips     skipList
	folders   folders
	reading   desc.Read           // what the mapper is being started for
	filter    func(mapper) mapper // if set, chooses which records reach the mapper
	ordered   int64               // records with an order that the mapper has been given
	replay    Replay
	isSide    bool // see sideAttempt
	closers   []func()
}

func (r *Runner) newAttempt(ctx context.Context, d *desc.Description, m *meter.Meter, log io.Writer) (*attempt, error) {
	if err := r.reserve(d.Limits.Workspace); err != nil {
		return nil, err
	}
	a := &attempt{
		Description: d, files: r.FS, meter: m, log: log, socketDir: r.SocketDir, workspace: r.workspace[:d.Limits.Workspace],
		scratch: merge.Scratch{Dir: r.scratchDir(d)},
		result:  &desc.Result{Keys: d.Keys, Origin: d.Origin, Counters: map[string]int64{}},
	}
	a.skips.init(a.files, d)
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.onClose(a.skips.release)
	a.folders.init(a)
	return a, nil
}

// onClose adds to what close runs, in reverse: a producer must stop before what it writes to is freed.
func (a *attempt) onClose(f func()) { a.closers = append(a.closers, f) }

func (a *attempt) close() {
	a.cancel()
	for _, f := range slices.Backward(a.closers) {
		f()
	}
	_ = a.files.RemoveAll(a.scratch.Dir) // what is left is removed with the job's directory
}

func (a *attempt) count(name string, n int64) { a.result.Counters[name] += n }

func (a *attempt) mergeConfig() merge.Config {
	return merge.Config{
		Factor: a.Limits.MergeFactor, Oversize: a.Limits.MaxRecord, Compress: a.Shuffle.Compression == spec.LZ4,
		FS: a.files, Meter: a.meter, Scratch: &a.scratch,
	}
}

// A process is a running role.
type process struct {
	child.Process
	closed     bool
	keepsOrder bool // known once it has finished
}

func (p *process) close() {
	if !p.closed {
		p.closed = true
		p.Close()
	}
}

func (a *attempt) start(role wire.Role, code desc.Role, sink batches.Sink) (*process, error) {
	c := child.Config{
		Role: role, Binary: code.Binary.Path, Entry: code.Entry, Params: a.Code.Params, Rows: code.Rows, Steps: code.Steps, Memory: a.Limits.TaskMemory,
		Env: append([]string{fmt.Sprint("GOMEMLIMIT=", a.Limits.TaskMemory)}, a.Env...),
		Dir: a.WorkingDir, SocketDir: a.socketDir, Timeout: a.Limits.Timeout, SlotSize: a.Limits.SlotSize,
		MaxRecord: a.Limits.MaxRecord, Partitions: a.Partitions, Log: a.log, Meter: a.meter,
		SideDir: a.Code.Side.Dir, Outputs: a.Output.Named, Named: a.folders.named, Command: code.Command,
	}
	if code.Command != nil {
		if err := a.prepareCommand(&c, code); err != nil {
			return nil, err
		}
	}
	if role == wire.Map && (a.MaySkip > 0 || a.isSide) {
		c.Skip = a.skips.failed
	}
	if a.isSide {
		c.Named = discard
	}
	if a.replay.Failed != nil && a.replay.Failed.Role == role {
		c.Attach, c.Named = a.replay.Attach, a.replay.Named
	}
	if a.ProfileDir != "" {
		c.Profile = filepath.Join(a.ProfileDir, fmt.Sprintf("%s-%s.%d.pprof", role, a.ID, a.Attempt))
	}
	started, err := child.Start(a.ctx, c, sink)
	if err != nil {
		return nil, err
	}
	p := &process{Process: started}
	a.onClose(p.close)
	return p, nil
}

// finish ends a process that has had all its input, and takes its counters.
func (a *attempt) finish(p *process) error {
	account, err := p.Finish()
	if err != nil {
		return err
	}
	p.close()
	p.keepsOrder = account.KeepsOrder
	if account.Blank > 0 {
		a.count(wire.MapInputRecords, -account.Blank)
	}
	if err := a.checkCommandOutput(); err != nil {
		return err
	}
	for _, key := range account.Params {
		if !slices.Contains(a.result.ParamsRead, key) {
			a.result.ParamsRead = append(a.result.ParamsRead, key)
		}
	}
	for name, n := range account.Counters {
		if err := wire.CheckCounter(name, len(account.Counters)-1); err != nil {
			return err
		}
		a.count(name, n)
	}
	return nil
}
