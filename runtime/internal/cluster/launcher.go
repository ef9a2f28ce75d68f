package cluster

import (
	"context"
	"errors"
	"os/exec"
)

// A Launcher is all that [Remote] needs from a cluster's scheduler.
type Launcher interface {
	// Acquire returns the job's nodes, and is called once, before the other methods. If the nodes
	// are not to be had at once, it calls waiting, and from then on with each notice for the user. A notice may be empty.
	Acquire(ctx context.Context, waiting func(notice string)) (Allocation, error)
	// Prepare waits until a node can run mrt, given the driver's copy of that, and returns the command line that does so there.
	// It is called before each Command. An error ends the job. Calls may be concurrent.
	Prepare(ctx context.Context, node, worker string) ([]string, error)
	// Command returns a command that runs args on a node, and relays their standard streams.
	// It must last as long as they do, and end them when it gets SIGTERM. Calls may be concurrent.
	Command(node string, args ...string) *exec.Cmd
	// Check returns an error if the allocation is known to have ended, or is [ErrSuspended]. Calls may be concurrent.
	Check(ctx context.Context) error
	// Release gives the nodes back or withdraws the request. It is called last, even if Acquire failed.
	Release()
}

// A DiagnosingLauncher can tell a node that the cluster took away from one that an attempt may have brought down.
type DiagnosingLauncher interface {
	Launcher
	// Diagnose waits until it knows why a node's last Command has failed. It is called before the node's next Prepare. Calls may be concurrent.
	Diagnose(ctx context.Context, node string) Diagnosis
}

// A Diagnosis is a launcher's word on a lost worker process. The zero value says that nothing is known against the node.
type Diagnosis struct {
	Disrupted bool   // nothing that ran on the node has the blame, so the loss counts against no limit
	Reason    string // may be empty
	Remedy    string // if the loss keeps happening; may be empty
}

// ErrSuspended says that the scheduler has stopped the nodes' processes, and will let them go on.
var ErrSuspended = errors.New("the allocation is suspended")

// An Allocation is the nodes that a job may use.
type Allocation struct {
	Nodes      []string
	CPUs       int    // that the job may use on each node
	Memory     int64  // likewise; 0 if the scheduler sets no limit
	MaxStarts  int    // of worker processes on all nodes together; 0 if the scheduler sets no limit
	ScratchDir string // on each node; empty for its temporary directory
	// Elastic says that the nodes are alike, come one by one, and are replaced when they are lost.
	Elastic bool
	Terms   Terms
}

// Terms are the scheduler's own words, for messages.
type Terms struct {
	Scheduler  string // such as "Slurm"
	Allocation string // such as "Slurm job 7"
	Launch     string // what holds a worker process, such as "step"
	ScratchKey string // the spec key that sets ScratchDir
}
