package cluster

import (
	"context"
	"errors"
	"os/exec"
)

// A Launcher is all that [Remote] needs from a cluster's scheduler.
type Launcher interface {
	// Acquire returns the job's nodes. It is called once, before the other methods. If the nodes are not available at
	// once, it calls waiting, and calls it again with each notice for the user. A notice may be empty.
	Acquire(ctx context.Context, waiting func(notice string)) (Allocation, error)
	// Prepare waits until a node can run mrt, and returns the command line that runs mrt there. Worker is the path of
	// the driver's copy of the executable. Prepare is called before each Command, and an error ends the job. Calls may
	// be concurrent.
	Prepare(ctx context.Context, node, worker string) ([]string, error)
	// Command returns a command that runs args on a node, and relays their standard streams. The command must run for
	// as long as the remote process does, and must end that process when it gets SIGTERM. Calls may be concurrent.
	Command(node string, args ...string) *exec.Cmd
	// Check returns an error if the allocation is known to have ended, and [ErrSuspended] if it is suspended. Calls may
	// be concurrent.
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

// A Diagnosis is a launcher's explanation of a lost worker process. The zero value says that the launcher found nothing
// wrong with the node.
type Diagnosis struct {
	Disrupted bool   // the cluster took the node away, so the loss counts against no limit
	Reason    string // may be empty
	Remedy    string // what to do if the loss keeps happening; may be empty
}

// ErrSuspended says that the scheduler has stopped the nodes' processes, and will let them go on.
var ErrSuspended = errors.New("the allocation is suspended")

// An Allocation is the nodes that a job may use.
type Allocation struct {
	Nodes     []string
	CPUs      int    // how many the job may use on each node
	Memory    int64  // how much the job may use on each node; 0 if the scheduler sets no limit
	MaxStarts int    // how many worker processes may be started on all nodes together; 0 for no limit
	TempDir   string // where each node puts its spills; empty for its temporary directory
	// Elastic says that the nodes are alike, come one by one, and are replaced when they are lost.
	Elastic bool
	Terms   Terms
}

// Terms are the scheduler's own words, for messages.
type Terms struct {
	Scheduler  string // such as "Slurm"
	Allocation string // such as "Slurm job 7"
	Launch     string // the word for what a worker process runs in, such as "srun"
	TempDirKey string // the spec key that sets TempDir
}
