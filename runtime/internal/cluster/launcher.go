package cluster

import (
	"context"
	"os/exec"
)

// A Launcher is all that [Remote] needs from a cluster's scheduler.
type Launcher interface {
	// Acquire returns the job's nodes, and is called once, before the other methods. If the nodes
	// are not to be had at once, it calls waiting, and again with each notice for the user. A notice may be empty.
	Acquire(ctx context.Context, waiting func(notice string)) (Allocation, error)
	// Command returns a command that runs args on a node, and relays their standard streams.
	// It must last as long as they do, and end them when it gets SIGTERM. Calls may be concurrent.
	Command(node string, args ...string) *exec.Cmd
	// Check returns an error if the allocation is known to have ended. Calls may be concurrent.
	Check(ctx context.Context) error
	// Release gives the nodes back or withdraws the request. It is called last, even if Acquire failed.
	Release()
}

// An Allocation is the nodes that a job may use.
type Allocation struct {
	Nodes      []string
	CPUs       int    // that the job may use on each node
	Memory     int64  // likewise; 0 if the scheduler sets no limit
	MaxStarts  int    // of worker processes on all nodes together; 0 if the scheduler sets no limit
	ScratchDir string // on each node; empty for its temporary directory
	Terms      Terms
}

// Terms are the scheduler's own words, for messages.
type Terms struct {
	Scheduler  string // such as "Slurm"
	Allocation string // such as "Slurm job 7"
	Launch     string // what holds a worker process, such as "step"
	ScratchKey string // the spec key that sets ScratchDir
}
