package executor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/task"
)

const (
	// mostRestarts of one node's step keeps a job on 1,000 nodes under Slurm's limit of 40,000 steps.
	mostRestarts = 20
	// mostFailedStarts in a row mean that a node is not coming back.
	mostFailedStarts = 5
)

// A node keeps a step running on one node of the allocation.
type node struct {
	slurm *slurm
	name  string

	mu      sync.Mutex
	step    *step
	waiting []Worker // that the driver gave up while there was no step
}

func (n *node) start() (plan.Machine, error) {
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

func (n *node) stop() {
	if s := n.current(); s != nil {
		s.end()
	}
}

// supervise starts the node's step again when it is lost, for as long as that makes sense.
func (n *node) supervise() {
	s := n.slurm
	var why error
	for restarts := 0; restarts < mostRestarts; restarts++ {
		select {
		case <-s.ctx.Done():
			return
		case <-n.current().lost:
		}
		why = fmt.Errorf("node %s is lost: %s", n.name, n.current().why())
		if n.allocationEnded() {
			return
		}
		s.announce(Event{Notice: why.Error() + "; its attempts run again elsewhere"})
		if err := n.restart(); err != nil {
			why = err
			break
		}
	}
	if s.abandoned.Add(1) == int64(len(s.nodes)) {
		s.announce(Event{Err: fmt.Errorf("no node of Slurm job %s is left; submit again to resume. The last: %w", s.id, why)})
	}
}

func (n *node) allocationEnded() bool {
	s := n.slurm
	how := s.ended(s.ctx)
	if how != "" {
		s.announce(Event{Err: fmt.Errorf("the Slurm allocation %s has ended (%s); submit again to resume", s.id, how)})
	}
	return how != ""
}

func (n *node) restart() (err error) {
	s := n.slurm
	for try := range mostFailedStarts {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(time.Second << try):
		}
		if n.allocationEnded() {
			return errors.New("the allocation has ended")
		}
		if _, err = n.start(); err == nil {
			n.mu.Lock()
			workers := n.waiting
			n.waiting = nil
			n.mu.Unlock()
			s.announce(Event{Workers: workers, Notice: "node " + n.name + " is back"})
			return nil
		}
	}
	return err
}

// run returns nil if the node says that it stored the attempt's result.
func (n *node) run(ctx context.Context, w Worker, d *task.Description, m *meter.Meter) *task.Failure {
	s := n.current()
	failure, answered := s.run(ctx, w.Number, d, m)
	if answered {
		return failure
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.step == s {
		n.waiting = append(n.waiting, w)
	} else {
		go n.slurm.announce(Event{Workers: []Worker{w}})
	}
	return &task.Failure{Cause: task.WorkerLost, Message: "node " + n.name + " was lost"}
}
