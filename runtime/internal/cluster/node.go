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
	// mostSteps keeps a job under Slurm's limit of 40,000, with room for other steps of its allocation.
	mostSteps     = 30_000
	mostNodeSteps = 20
	// mostFailedStarts in a row mean that a node is not coming back.
	mostFailedStarts = 5
)

// A node keeps a step running on one node of the allocation.
type node struct {
	slurm *slurm
	name  string
	steps int // started or tried

	mu      sync.Mutex
	step    *step
	waiting []Worker // that the driver gave up while there was no step
}

func (n *node) start() (plan.Machine, error) {
	n.steps++
	s, machine, err := startStep(n.slurm, n.name)
	if err != nil {
		return machine, fmt.Errorf("node %s %w", n.name, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.step = s
	return machine, nil
}

func (n *node) current() *step {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.step
}

func (n *node) loss(s *step) error { return fmt.Errorf("node %s was lost: %s", n.name, s.why()) }

// supervise starts the node's step again when it is lost, for as long as that makes sense.
func (n *node) supervise() {
	s := n.slurm
	for {
		if <-n.current().lost; !n.mayGoOn() {
			return
		}
		why := n.loss(n.current())
		s.announce(Event{Notice: why.Error() + "; its attempts run again"})
		if n.restart() {
			continue
		}
		if !n.mayGoOn() {
			return
		}
		s.announce(Event{Notice: "node " + n.name + " is given up"})
		if s.abandoned.Add(1) == int64(len(s.nodes)) {
			s.announce(Event{Err: fmt.Errorf("no node of Slurm job %s is left; submit again to resume. Last, %w", s.id, why)})
		}
		return
	}
}

// mayGoOn reports whether the job and its allocation last. It announces the allocation's end.
func (n *node) mayGoOn() bool {
	err := n.slurm.checkAllocation()
	if err != nil {
		n.slurm.announce(Event{Err: err})
	}
	return err == nil && n.slurm.ctx.Err() == nil
}

func (n *node) restart() bool {
	s := n.slurm
	for try := range min(mostFailedStarts, min(mostNodeSteps, mostSteps/len(s.nodes))-n.steps) {
		select {
		case <-s.ctx.Done():
		case <-time.After(time.Second << try):
		}
		if !n.mayGoOn() {
			break
		}
		if _, err := n.start(); err == nil {
			n.mu.Lock()
			workers := n.waiting
			n.waiting = nil
			n.mu.Unlock()
			s.announce(Event{Workers: workers, Notice: "node " + n.name + " is back"})
			return true
		}
	}
	return false
}

// run returns nil if the node says that it stored the attempt's result.
func (n *node) run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) *desc.Failure {
	s := n.current()
	if !s.isLost() {
		failure, answered := s.run(ctx, w.Number, d, m)
		if answered {
			return failure
		}
		if ctx.Err() == nil && s.isLost() {
			n.slurm.noteLoss(d, n.loss(s))
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.step == s {
		n.waiting = append(n.waiting, w)
	} else {
		go n.slurm.announce(Event{Workers: []Worker{w}})
	}
	return &desc.Failure{Cause: desc.WorkerLost, Message: "node " + n.name + " was lost"}
}
