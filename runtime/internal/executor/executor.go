// Package executor decides where an attempt runs.
package executor

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

// An Executor has a fixed number of workers, each of which runs one attempt at a time.
type Executor interface {
	Workers() int
	// Run returns the attempt's stored result, or why there is none. It keeps m up to date.
	Run(ctx context.Context, worker int, d *task.Description, m *meter.Meter) (*store.Result, *task.Failure)
	// Close frees the workers, which must be idle.
	Close()
}

// Local runs attempts in this process.
func Local(workers int, scratchDir, socketDir string) Executor {
	runners := make(local, workers)
	for i := range runners {
		runners[i] = task.Runner{ScratchDir: scratchDir, SocketDir: socketDir}
	}
	return runners
}

type local []task.Runner

func (l local) Workers() int { return len(l) }

func (l local) Run(ctx context.Context, worker int, d *task.Description, m *meter.Meter) (*store.Result, *task.Failure) {
	return l[worker].Run(ctx, d, m)
}

func (l local) Close() {
	for i := range l {
		l[i].Close()
	}
}
