package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// A workerProcess is a node's end of the protocol. It runs attempts as the local executor does.
type workerProcess struct {
	ctx      context.Context
	reports  *sender[workerReport]
	gate     *driverGate
	shared   *task.Shared
	phases   map[int]*desc.Phase
	dirs     []*store.NodeDir // the first is for spills, and the second for sockets
	activity atomic.Uint64    // rises while the driver is known to be alive

	sharedNothing *SharedNothing // nil if the node sees the driver's files
	downloaded    oncePerName    // the snapshots that have been downloaded
	attempts      sync.WaitGroup
	reporting     sync.Mutex // keeps the pieces of a log in order
	mu            sync.Mutex
	slots         map[int]*workerSlot
}

type workerSlot struct {
	runner task.Runner
	meter  *meter.Meter // nil while idle
	cancel context.CancelFunc
	log    *logTail // set only on a shared-nothing node
}

// A countedReader counts its reads, so that a long order which is still arriving shows that the driver is alive.
type countedReader struct {
	io.Reader
	reads *atomic.Uint64
}

func (r countedReader) Read(p []byte) (int, error) {
	r.reads.Add(1)
	return r.Reader.Read(p)
}

// Serve runs the attempts that a driver orders, until its orders end or ctx does.
func Serve(ctx context.Context, orders io.Reader, reports io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &workerProcess{ctx: ctx, reports: newSender[workerReport](reports), phases: map[int]*desc.Phase{}, slots: map[int]*workerSlot{}}
	w.gate = &driverGate{reports: w.reports, waiting: map[uint64]chan struct{}{}}
	w.shared = &task.Shared{Gate: w.gate}
	received := make(chan workerOrder)
	go func() {
		cancel(receive(countedReader{orders, &w.activity}, func(o workerOrder) {
			select {
			case received <- o:
			case <-ctx.Done():
			}
		}))
	}()
	go w.sendHeartbeats()
	go proc.Watch(orphanLimit, ctx.Done(), &w.activity, func() { cancel(fmt.Errorf("no word from the driver for %v", orphanLimit)) })
	for ctx.Err() == nil {
		select {
		case o := <-received:
			w.handle(o)
		case <-ctx.Done():
		}
	}
	w.attempts.Wait()
	var closing sync.WaitGroup
	closing.Go(w.shared.Commands.Close)
	for _, s := range w.slots {
		closing.Go(s.runner.Close)
	}
	closing.Wait()
	for _, dir := range w.dirs {
		dir.Remove()
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (w *workerProcess) handle(o workerOrder) {
	if o.Setup != nil {
		h := hello{Version: workerVersion}
		var err error
		if h.Machine, err = plan.ThisMachine(); err == nil {
			err = w.prepare(o.Setup)
		}
		if err != nil {
			h.Problem = err.Error()
		}
		_ = w.reports.send(workerReport{Hello: &h}) // if the driver is gone, the orders end too
		return
	}
	if o.Granted != 0 {
		w.gate.grant(o.Granted)
	}
	if o.Access != nil {
		blob.Adopt(*o.Access)
	}
	if o.Description == nil && !o.Cancel {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.slots[o.Slot]
	if s == nil {
		s = &workerSlot{runner: task.Runner{TempDir: w.dirs[0].Path, SocketDir: w.dirs[1].Path, Shared: w.shared}, cancel: func() {}}
		w.slots[o.Slot] = s
	}
	if o.Cancel {
		s.cancel()
		return
	}
	if o.Phase != nil {
		w.phases[o.PhaseNumber] = o.Phase
		delete(w.phases, o.PhaseNumber-keptPhases)
	}
	d := o.Description
	d.Phase = w.phases[o.PhaseNumber]
	for _, read := range d.Reads {
		for _, split := range read.Splits {
			split.File.Inode = 0
		}
	}
	if w.sharedNothing != nil {
		home := w.dirs[0].Path
		d.Dir, d.Log = w.sharedNothing.relocatedPath(d.Dir, home), w.sharedNothing.relocatedPath(d.Log, home)
		s.log = &logTail{path: d.Log}
	}
	ctx, cancel := context.WithCancel(w.ctx)
	s.meter, s.cancel = new(meter.Meter), cancel
	w.attempts.Go(func() { w.run(ctx, o, s) })
}

// keptPhases is how many of the most recently sent phases a node remembers.
const keptPhases = 4

func (w *workerProcess) prepare(s *setup) error {
	for _, path := range s.Paths {
		w.activity.Add(1) // no orders are read during these checks, which may be slow
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("cannot see %s (%w): the spec, the input and runtime.work_dir must be on a file system that all nodes share, under the same paths", path, errors.Unwrap(err))
		}
	}
	for _, parent := range []string{cmp.Or(s.TempDir, os.TempDir()), store.ShortTemp()} {
		dir, err := store.NewNodeDir(filepath.Clean(parent))
		if err != nil {
			return fmt.Errorf("cannot make a directory for spills and sockets (%w): set %s to a directory on each node's own disk", err, cmp.Or(s.TempDirKey, "TMPDIR"))
		}
		w.dirs = append(w.dirs, dir)
	}
	if w.sharedNothing = s.SharedNothing; w.sharedNothing == nil {
		return nil
	}
	return errors.Join(disk.FS{}.MkdirAll(filepath.Join(w.dirs[0].Path, "bin")), disk.FS{}.MkdirAll(filepath.Join(w.dirs[0].Path, "logs")))
}

// runSharedNothing runs an attempt on a shared-nothing node. It fetches the attempt's code first, and leaves no file of the
// result on the node.
func (w *workerProcess) runSharedNothing(ctx context.Context, d desc.Description, s *workerSlot) (*desc.Result, *desc.Failure) {
	home, phase := w.dirs[0].Path, *d.Phase
	if err := w.downloaded.do(w.sharedNothing.snapshots(phase.Code), func(name string) error { return w.sharedNothing.download(ctx, name, filepath.Join(home, "bin")) }); err != nil {
		if errors.Is(err, blob.ErrDenied) && w.sharedNothing.OwnIdentity {
			return nil, &desc.Failure{Cause: desc.BadInput, Message: "the pods may not read " + w.sharedNothing.Scratch +
				": give kubernetes.service_account an identity with access to the job's buckets, or leave it out to lend them your own"}
		}
		return nil, task.Classify(fmt.Errorf("cannot fetch the job's code: %w", err))
	}
	phase.Code.Maps, phase.Inputs, d.Phase = slices.Clone(phase.Code.Maps), slices.Clone(phase.Inputs), &phase
	phase.Code.Commands = slices.Clone(phase.Code.Commands)
	w.sharedNothing.relocate(&phase, home)
	defer func() { _ = s.runner.FS.RemoveAll(d.Dir) }() // what remains is removed with the node's directory
	result, failure := s.runner.Run(ctx, &d, s.meter)
	if failure != nil && failure.Record == nil {
		failure = cmp.Or(missingProgram(phase.Code), failure)
	}
	return result, failure
}

func (w *workerProcess) run(ctx context.Context, o workerOrder, s *workerSlot) {
	var result *desc.Result
	var failure *desc.Failure
	if w.sharedNothing != nil {
		result, failure = w.runSharedNothing(ctx, *o.Description, s)
	} else {
		_, failure = s.runner.Run(ctx, o.Description, s.meter)
	}
	// When the scheduler ends this process, its plugins may get the signal first. Waiting a moment keeps their deaths
	// from being reported as failures of user code.
	if failure != nil && failure.Role != "" {
		select {
		case <-ctx.Done():
		case <-time.After(heartbeatInterval):
		}
	}
	w.reporting.Lock()
	defer w.reporting.Unlock()
	w.mu.Lock()
	last := s.progress(o.Slot)
	s.cancel()
	s.meter = nil
	if s.log != nil {
		_ = s.runner.FS.RemoveAll(s.log.path)
	}
	w.mu.Unlock()
	if w.ctx.Err() == nil {
		_ = w.reports.send(workerReport{Progress: []slotProgress{last}, Ended: &attemptEnd{o.Slot, failure, result}})
	}
}

func (s *workerSlot) progress(number int) slotProgress {
	p := slotProgress{Slot: number, Done: s.meter.Progress(), TempBytes: s.meter.TempBytes.Load()}
	if s.log != nil {
		p.Log = s.log.next()
	}
	return p
}

func (w *workerProcess) sendHeartbeats() {
	for tick := time.Tick(heartbeatInterval); w.ctx.Err() == nil; <-tick {
		var r workerReport
		w.reporting.Lock()
		w.mu.Lock()
		for number, s := range w.slots {
			if s.meter != nil {
				r.Progress = append(r.Progress, s.progress(number))
			}
		}
		w.mu.Unlock()
		_ = w.reports.send(r)
		w.reporting.Unlock()
	}
}
