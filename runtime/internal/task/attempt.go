package task

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/spec"
)

// An attempt is the state of one run of a task.
type attempt struct {
	*desc.Description
	files       disk.FS
	ctx         context.Context
	cancel      context.CancelFunc
	meter       *meter.Meter
	log         io.Writer
	socketDir   string
	pool        *child.Pool         // or nil
	gate        throttle.Gate       // if its steps call a service or a command
	commands    *child.CommandLease // likewise
	sideDir     string
	stagesDir   string                   // the side files that are stages, if there are any
	tablePaths  map[string]string        // by node
	headings    map[string]*wire.Heading // likewise
	runMemory   []byte                   // for reading a stage's runs
	workspace   []byte
	scratch     merge.Scratch
	kept        spill.Kept // or nil
	result      *desc.Result
	counts      stepCounts
	skips       skipList
	bad         badFiles
	readArchive bool
	ranUserCode bool
	traced      *desc.FileScope // or nil
	ownFiles    ownFiles
	folders     folders
	reading     desc.Read   // what the mapper is being started for
	source      wire.Source // and its file, if it is a command
	thinner     *thinner    // if set, chooses which records reach the mapper
	replay      Replay
	isSide      bool // see sideAttempt
	neverSkips  bool // though it is a side attempt
	uncut       bool // see errCreatesFiles
	closers     []func()
}

// muchData is the least that is worth huge pages.
const muchData = 2 << 20

func storedSize(reads []desc.Read) (size int64) {
	for _, read := range reads {
		for _, s := range read.Splits {
			size += s.Length
		}
		for _, run := range read.Runs {
			size += run.Size
		}
	}
	return size
}

func (r *Runner) newAttempt(ctx context.Context, d *desc.Description, m *meter.Meter, log io.Writer) (*attempt, error) {
	if err := r.reserve(d.Limits.Workspace); err != nil {
		return nil, err
	}
	if len(d.Reads) > 0 {
		hugepages.Advise(r.workspace, storedSize(d.Reads) >= muchData)
	}
	a := &attempt{
		Description: d, files: r.FS, meter: m, log: log, socketDir: r.SocketDir, workspace: r.workspace[:d.Limits.Workspace],
		scratch: merge.Scratch{Dir: r.scratchDir(d)},
		result:  &desc.Result{Keys: d.Keys, Origin: d.Origin, Counters: map[string]int64{}, WarningLines: map[string]desc.Line{}},
	}
	a.traceFiles(r.ScratchDir, r.SocketDir)
	a.skips.init(a.files, d)
	for _, f := range d.BadFiles {
		a.bad.add(f)
	}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.onClose(a.skips.release)
	if err := cmp.Or(r.checkTables(a), a.writeSideStages(), a.readHeadings(), r.joinShared(a)); err != nil {
		a.close()
		return nil, err
	}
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
		Factor: a.Limits.MergeFactor, Oversize: a.Limits.MaxRecord, Compress: a.compression(),
		FS: a.files, Meter: a.meter, Scratch: &a.scratch,
	}
}

func (a *attempt) compression() spill.Compression {
	if a.Shuffle.Compression == spec.LZ4IfLarge {
		return spill.Compression{LZ4: true, After: a.Limits.CachedRun}
	}
	return spill.Compression{LZ4: a.Shuffle.Compression == spec.LZ4}
}
