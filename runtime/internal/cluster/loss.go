package cluster

import (
	"cmp"
	"context"
	"fmt"
)

// maxLosses is how many worker processes may be lost while they run one task. The limit keeps one task from bringing
// down every node in turn.
const maxLosses = 5

// A workerLoss records that a worker process has ended unexpectedly. Its other fields may be read once diagnosed is closed.
type workerLoss struct {
	diagnosed chan struct{}
	err       error
	Diagnosis
}

func (n *node) diagnose() Diagnosis {
	if launcher, ok := n.remote.Launcher.(DiagnosingLauncher); ok {
		return launcher.Diagnose(n.remote.ctx, n.name)
	}
	return Diagnosis{}
}

// explainLoss tells the user of a lost worker process, and fills in its loss.
func (n *node) explainLoss(l *workerLink) {
	defer close(l.loss.diagnosed)
	l.loss.err = fmt.Errorf("node %s was lost: %s", n.name, l.lossReason())
	n.remote.announce(Event{Notice: l.loss.err.Error() + "; its attempts run again"})
	l.loss.Diagnosis = n.diagnose()
	if l.loss.Disrupted {
		n.remote.announce(Event{Notice: "the loss of node " + n.name + " counts against no task: " + l.loss.Reason})
	} else if l.loss.Reason != "" {
		l.loss.err = fmt.Errorf("%w; %s", l.loss.err, l.loss.Reason)
	}
}

// noteLoss ends the job if worker processes keep being lost while they run one task. A diagnosis can take a while, so
// noteLoss waits for one only if it could bring the task to maxLosses.
func (r *remoteExecutor) noteLoss(ctx context.Context, task string, latest *workerLoss) {
	r.mu.Lock()
	r.losses[task] = append(r.losses[task], latest)
	losses := r.losses[task]
	r.mu.Unlock()
	var counted []*workerLoss
	for i, l := range losses {
		if len(counted)+len(losses)-i < maxLosses {
			return
		}
		select {
		case <-l.diagnosed:
		case <-ctx.Done():
			return
		case <-r.ctx.Done():
			return
		}
		if !l.Disrupted {
			counted = append(counted, l)
		}
	}
	if len(counted) >= maxLosses {
		last := counted[len(counted)-1]
		remedy := cmp.Or(last.Remedy, "if memory ran out, raise runtime.task_memory")
		r.announce(Event{Err: fmt.Errorf("mrt's worker process was lost %d times while it ran %s; %s, and submit again to resume. The last time, %w", len(counted), task, remedy, last.err)})
	}
}
