package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
)

const (
	// maxNodeStarts is how often a node's worker process is started in one job.
	maxNodeStarts = 20
	// maxFailedStarts is how many starts in a row may fail before a node is given up.
	maxFailedStarts = 5
)

// A node keeps a worker process running on one node of the allocation.
type node struct {
	remote *remoteExecutor
	name   string
	starts int // including those that failed

	mu      sync.Mutex
	link    *workerLink
	waiting []Worker // workers that the driver dropped when the process was lost, to announce again once it is back
}

// A prepareError is an error of Launcher.Prepare. Unlike other errors in starting a node, it ends the job.
type prepareError struct{ error }

func (n *node) start() (plan.Machine, error) {
	r := n.remote
	mrt, err := r.Launcher.Prepare(r.ctx, n.name, r.Worker)
	if err != nil {
		return plan.Machine{}, prepareError{err}
	}
	n.starts++
	l, machine, err := startLink(r, n.name, mrt)
	if err != nil {
		return machine, fmt.Errorf("node %s %w", n.name, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.link = l
	return machine, nil
}

func (n *node) current() *workerLink {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.link
}

// supervise starts the node's worker process again each time it is lost, until the node is given up or the job ends.
func (n *node) supervise() {
	r := n.remote
	for {
		l := n.current()
		<-l.lost
		if !n.jobIsRunning() {
			return
		}
		n.explainLoss(l)
		if _, err := n.restart(r.limits.restart); errors.As(err, new(prepareError)) {
			n.giveUp(err)
			return
		} else if err != nil {
			n.giveUp(l.loss.err)
			return
		}
		n.mu.Lock()
		workers := n.waiting
		n.waiting = nil
		n.mu.Unlock()
		r.announce(Event{Workers: workers, Notice: "node " + n.name + " is back"})
	}
}

// join waits for a node of an elastic allocation, starts its worker process, announces its workers and then supervises
// it.
func (n *node) join(number int) {
	r := n.remote
	machine, err := n.restart(0)
	if err != nil {
		n.giveUp(err)
		return
	}
	r.budgeting.Do(func() {
		if r.nodeBudget, err = r.budget([]plan.Machine{machine}); err != nil {
			r.announce(Event{Err: err})
		} else {
			r.announce(Event{Budget: &r.nodeBudget, Notice: r.summary()})
		}
	})
	var e Event
	for slot := range r.nodeBudget.Workers {
		e.Workers = append(e.Workers, Worker{number + slot*len(r.nodes), n.name})
	}
	r.announce(e)
	n.supervise()
}

func (n *node) giveUp(why error) {
	r := n.remote
	switch _, fatal := errors.AsType[prepareError](why); {
	case !n.jobIsRunning():
	case fatal:
		r.announce(Event{Err: why})
	case r.abandoned.Add(1) == int64(len(r.nodes)):
		r.announce(Event{Notice: "node " + n.name + " is given up"})
		r.announce(Event{Err: fmt.Errorf("no node of %s is left; submit again to resume. Last, %w", r.allocation.Terms.Allocation, why)})
	default:
		r.announce(Event{Notice: "node " + n.name + " is given up"})
	}
}

// jobIsRunning reports whether the job is still running and still has its allocation. If the allocation has ended, it
// announces that.
func (n *node) jobIsRunning() bool {
	err := n.remote.Launcher.Check(n.remote.ctx)
	if errors.Is(err, ErrSuspended) {
		err = nil
	} else if err != nil {
		n.remote.announce(Event{Err: err})
	}
	return err == nil && n.remote.ctx.Err() == nil
}

func (n *node) startsLeft() int {
	if n.remote.allocation.Elastic {
		// Each start may be on another machine, so there is no limit.
		return math.MaxInt
	}
	allowed := maxNodeStarts
	if total := n.remote.allocation.MaxStarts; total > 0 {
		allowed = min(allowed, total/len(n.remote.nodes))
	}
	return allowed - n.starts
}

// restart waits for pause, and then tries a few times to start the node's worker process. A try that the cluster
// disrupts does not count.
func (n *node) restart(pause time.Duration) (machine plan.Machine, err error) {
	r, err := n.remote, errors.New("it has used its starts")
	for failures := 0; failures < maxFailedStarts && n.startsLeft() > 0; {
		select {
		case <-r.ctx.Done():
		case <-time.After(pause):
		}
		if !n.jobIsRunning() {
			break
		}
		machine, err = n.start()
		if err == nil || errors.As(err, new(prepareError)) {
			break
		}
		if n.diagnose().Disrupted {
			continue
		}
		failures++
		pause = r.limits.restart << failures
		if failures == 1 && r.allocation.Elastic && r.ctx.Err() == nil {
			r.announce(Event{Notice: err.Error() + "; trying again"})
		}
	}
	return machine, err
}

// run runs an attempt on the node, and returns how it ended.
func (n *node) run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) attemptEnd {
	l := n.current()
	if !l.isLost() {
		e, answered := l.run(ctx, w.Number, d, m)
		if answered {
			return e
		}
		if ctx.Err() == nil && l.isLost() {
			n.remote.noteLoss(ctx, d.ID, l.loss)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link == l {
		n.waiting = append(n.waiting, w)
	} else {
		go n.remote.announce(Event{Workers: []Worker{w}})
	}
	return attemptEnd{Failure: &desc.Failure{Cause: desc.WorkerLost, Message: "node " + n.name + " was lost"}}
}
