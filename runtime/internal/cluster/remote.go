package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// RemoteConfig describes a job to [Remote].
type RemoteConfig struct {
	Launcher      Launcher
	Plan          *plan.Plan
	Worker        string         // the mrt that nodes run, in the work directory
	Paths         []string       // the paths that the nodes must be able to see
	SharedNothing *SharedNothing // set if the nodes see none of the driver's files
}

// limits say how long the driver waits for a node.
type limits struct {
	start   time.Duration // for a worker process's hello, which a site's prologs may delay
	silence time.Duration // for its next report; a scheduler may take minutes to notice a dead node
	end     time.Duration // after closing its input, and again after SIGTERM
	restart time.Duration // before starting it again; doubled after each start that fails
}

// The end limit is so short that both waits for a worker process and the launcher's Release together take under two
// seconds.
var defaultLimits = limits{start: 5 * time.Minute, silence: 20 * time.Second, end: 600 * time.Millisecond, restart: time.Second}

// remoteExecutor keeps one worker process on each node, which runs all of that node's attempts. So a job
// of any size asks the scheduler for little, and a node's memory is shared out as a local job's is.
type remoteExecutor struct {
	RemoteConfig
	limits  limits
	ctx     context.Context
	cancel  context.CancelFunc
	events  chan Event
	running sync.WaitGroup

	// These are set before the first workers are announced.
	allocation Allocation
	nodes      []*node
	nodeBudget plan.Budget // the budget of each node
	budgeting  sync.Once   // the first node of an elastic allocation to start sets the budget

	uploaded oncePerName // the snapshots that have been uploaded
	gate     throttle.Local

	abandoned atomic.Int64 // how many nodes are given up

	mu     sync.Mutex
	losses map[string][]*workerLoss // the worker processes that were lost while they ran each task, by its id
}

// Remote runs attempts on the launcher's nodes. It returns once they are ready, or as soon as the
// launcher has to wait for them. Errors after that come as events.
func Remote(ctx context.Context, c RemoteConfig) (Executor, error) {
	return startRemote(ctx, c, defaultLimits)
}

func startRemote(ctx context.Context, c RemoteConfig, l limits) (Executor, error) {
	r := &remoteExecutor{RemoteConfig: c, limits: l, events: make(chan Event, 1), losses: map[string][]*workerLoss{}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	started := make(chan error, 1)
	r.running.Go(func() { r.acquire(started) })
	if err := <-started; err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// acquire gets the nodes and starts them. It sends exactly one value to started, as soon as Remote may return.
func (r *remoteExecutor) acquire(started chan<- error) {
	var queued atomic.Bool
	var err error
	r.allocation, err = r.Launcher.Acquire(r.ctx, func(notice string) {
		if !queued.Swap(true) {
			started <- nil
		}
		if notice != "" {
			r.announce(Event{Notice: notice})
		}
	})
	if err == nil {
		err = r.startNodes()
	}
	if !queued.Swap(true) {
		started <- err
	} else if err != nil {
		r.announce(Event{Err: err})
	}
}

func (r *remoteExecutor) Events() <-chan Event { return r.events }

func (r *remoteExecutor) announce(e Event) {
	select {
	case r.events <- e:
	case <-r.ctx.Done():
	}
}

// startNodes starts a worker process on every node, and announces the workers.
func (r *remoteExecutor) startNodes() error {
	for _, name := range r.allocation.Nodes {
		r.nodes = append(r.nodes, &node{remote: r, name: name})
	}
	if r.allocation.Elastic {
		for i, n := range r.nodes {
			r.running.Go(func() { n.join(i) })
		}
		return nil
	}
	machines := make([]plan.Machine, len(r.nodes))
	var starting errgroup.Group
	for i, n := range r.nodes {
		starting.Go(func() (err error) {
			machines[i], err = n.start()
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		if ended := r.Launcher.Check(r.ctx); ended != nil && !errors.Is(ended, ErrSuspended) {
			return ended
		}
		return err
	}
	var err error
	if r.nodeBudget, err = r.budget(machines); err != nil {
		return err
	}
	first := Event{Budget: &r.nodeBudget, Notice: r.summary()}
	for number := range r.nodeBudget.Workers * len(r.nodes) {
		// Workers are numbered round-robin over the nodes, so that even a few tasks spread out.
		first.Workers = append(first.Workers, Worker{number, r.nodes[number%len(r.nodes)].name})
	}
	r.announce(first)
	for _, n := range r.nodes {
		r.running.Go(n.supervise)
	}
	return nil
}

func (r *remoteExecutor) summary() string {
	return fmt.Sprintf("%s: nodes %d, workers on each %d", r.allocation.Terms.Allocation, len(r.nodes), r.nodeBudget.Workers)
}

// access returns what a shared-nothing node needs in order to reach the object store. It returns nil for other nodes,
// which have the driver's environment.
func (r *remoteExecutor) access() (*blob.Access, error) {
	if r.SharedNothing == nil {
		return nil, nil
	}
	access, err := blob.Delegate(r.ctx, !r.SharedNothing.OwnIdentity)
	return &access, err
}

// budget returns a budget that fits the smallest node.
func (r *remoteExecutor) budget(machines []plan.Machine) (plan.Budget, error) {
	least := machines[0]
	for _, m := range machines {
		least.Memory, least.OpenFiles = min(least.Memory, m.Memory), min(least.OpenFiles, m.OpenFiles)
	}
	least.Cores = r.allocation.CPUs
	return r.Plan.BudgetOf(least, cmp.Or(r.allocation.Memory, least.Memory/4), r.allocation.CPUs)
}

func (r *remoteExecutor) Run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) (*desc.Result, *desc.Failure) {
	if a := r.SharedNothing; a != nil {
		if err := r.uploaded.do(a.snapshots(d.Code), func(name string) error { return a.upload(ctx, name) }); err != nil {
			return nil, task.Classify(err)
		}
	}
	e := r.nodes[w.Number%len(r.nodes)].run(ctx, w, d, m)
	if e.Failure != nil {
		return nil, e.Failure
	}
	if result := e.Result; result != nil {
		result.Dir = d.Dir
		m.AddTempBytes(result.PeakTempBytes - m.TempBytes.Load())
		if err := errors.Join(disk.FS{}.MkdirAll(d.Dir), store.SaveResult(disk.FS{}, result)); err != nil {
			return nil, task.Classify(err)
		}
		return result, nil
	}
	// A node that shares the work directory has stored the result's record there. NFS may take a moment to show a new
	// file.
	for wait := 10 * time.Millisecond; ; wait *= 2 {
		result, err := store.LoadResult(disk.FS{}, d.Dir)
		if err == nil {
			m.AddTempBytes(result.PeakTempBytes - m.TempBytes.Load())
			return result, nil
		}
		if wait > time.Minute || ctx.Err() != nil {
			return nil, task.Classify(fmt.Errorf("node %s finished the attempt, but its record is not in the work directory: %w", w.Node, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

func (r *remoteExecutor) Close() {
	r.cancel()
	r.running.Wait()
	r.Launcher.Release()
}
