// Package cluster decides where an attempt runs: in this process, or in a worker process on a
// node that a [Launcher] provides.
package cluster

import (
	"context"
	"sync"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/task"
)

// An Executor has workers, each of which runs one attempt at a time.
type Executor interface {
	// Events returns the channel on which the workers are announced. The driver keeps each worker until Run fails on it
	// with [desc.WorkerLost].
	Events() <-chan Event
	// Run returns the attempt's stored result, or why there is none. It keeps m up to date.
	Run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) (*desc.Result, *desc.Failure)
	// Close gives back what the executor holds.
	Close()
}

// A Worker runs one attempt at a time.
type Worker struct {
	Number int
	Node   string // empty on this machine
}

// An Event is news from an executor. Any of its fields may be empty.
type Event struct {
	Budget  *plan.Budget // the budget of each machine; it comes once, before or with the first workers
	Workers []Worker     // workers that are ready for attempts
	Notice  string
	Err     error // the executor can run nothing more
}

// Local runs attempts in this process.
func Local(fs disk.FS, budget plan.Budget, spillDir, socketDir string) Executor {
	l := &localExecutor{runners: make([]lockedRunner, budget.Workers), events: make(chan Event, 1), shared: task.NewShared()}
	first := Event{Budget: &budget}
	for i := range l.runners {
		l.runners[i].Runner = task.Runner{FS: fs, TempDir: spillDir, SocketDir: socketDir, Shared: l.shared}
		first.Workers = append(first.Workers, Worker{Number: i})
	}
	l.events <- first
	return l
}

type localExecutor struct {
	runners []lockedRunner
	events  chan Event
	shared  *task.Shared
}

type lockedRunner struct {
	task.Runner
	busy sync.Mutex
}

func (l *localExecutor) Events() <-chan Event { return l.events }

func (l *localExecutor) Run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) (*desc.Result, *desc.Failure) {
	r := &l.runners[w.Number]
	r.busy.Lock()
	defer r.busy.Unlock()
	return r.Run(ctx, d, m)
}

// An IdleCloser is an [Executor] that can end its idle child processes before it is closed. It starts new ones if more
// attempts come.
type IdleCloser interface{ CloseIdle() }

func (l *localExecutor) Close() { l.CloseIdle() }

func (l *localExecutor) CloseIdle() {
	var closing sync.WaitGroup
	defer closing.Wait()
	closing.Go(l.shared.Commands.Close)
	for i := range l.runners {
		// A runner whose attempt is stuck in the kernel stays locked, and is not closed, since the attempt may still
		// use its memory.
		if r := &l.runners[i]; r.busy.TryLock() {
			closing.Go(func() {
				defer r.busy.Unlock()
				r.Close()
			})
		}
	}
}
