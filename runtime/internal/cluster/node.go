package cluster

import (
	"context"
	"fmt"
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
	remote *remote
	name   string
	starts int // including those that failed

	mu      sync.Mutex
	link    *link
	waiting []Worker // that the driver gave up while there was no worker process
}

func (n *node) start() (plan.Machine, error) {
	n.starts++
	l, machine, err := startLink(n.remote, n.name)
	if err != nil {
		return machine, fmt.Errorf("node %s %w", n.name, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.link = l
	return machine, nil
}

func (n *node) current() *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.link
}

func (n *node) loss(l *link) error { return fmt.Errorf("node %s was lost: %s", n.name, l.lossReason()) }

// supervise starts the node's worker process again each time it is lost, until the node is given up or the job ends.
func (n *node) supervise() {
	r := n.remote
	for {
		<-n.current().lost
		if !n.jobLasts() {
			return
		}
		loss := n.loss(n.current())
		r.announce(Event{Notice: loss.Error() + "; its attempts run again"})
		if n.restart() {
			continue
		}
		if !n.jobLasts() {
			return
		}
		r.announce(Event{Notice: "node " + n.name + " is given up"})
		if r.abandoned.Add(1) == int64(len(r.nodes)) {
			r.announce(Event{Err: fmt.Errorf("no node of %s is left; submit again to resume. Last, %w", r.allocation.Terms.Allocation, loss)})
		}
		return
	}
}

// jobLasts reports whether the job and its allocation last. It announces the allocation's end.
func (n *node) jobLasts() bool {
	err := n.remote.Launcher.Check(n.remote.ctx)
	if err != nil {
		n.remote.announce(Event{Err: err})
	}
	return err == nil && n.remote.ctx.Err() == nil
}

func (n *node) startsLeft() int {
	allowed := maxNodeStarts
	if total := n.remote.allocation.MaxStarts; total > 0 {
		allowed = min(allowed, total/len(n.remote.nodes))
	}
	return allowed - n.starts
}

// restart reports whether the node came back.
func (n *node) restart() bool {
	r := n.remote
	for try := range min(maxFailedStarts, n.startsLeft()) {
		select {
		case <-r.ctx.Done():
		case <-time.After(r.limits.restart << try):
		}
		if !n.jobLasts() {
			break
		}
		if _, err := n.start(); err == nil {
			n.mu.Lock()
			workers := n.waiting
			n.waiting = nil
			n.mu.Unlock()
			r.announce(Event{Workers: workers, Notice: "node " + n.name + " is back"})
			return true
		}
	}
	return false
}

// run returns nil if the node says that it stored the attempt's result.
func (n *node) run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) *desc.Failure {
	l := n.current()
	if !l.isLost() {
		failure, answered := l.run(ctx, w.Number, d, m)
		if answered {
			return failure
		}
		if ctx.Err() == nil && l.isLost() {
			n.remote.noteLoss(d, n.loss(l))
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link == l {
		n.waiting = append(n.waiting, w)
	} else {
		go n.remote.announce(Event{Workers: []Worker{w}})
	}
	return &desc.Failure{Cause: desc.WorkerLost, Message: "node " + n.name + " was lost"}
}
