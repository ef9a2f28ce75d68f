package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// SlurmConfig describes a job to the Slurm executor.
type SlurmConfig struct {
	Plan   *plan.Plan
	Worker string   // the mrt that nodes run, on the shared file system
	Paths  []string // that nodes must see
}

// slurm keeps one srun step on each node, whose worker process runs all of that node's attempts.
// So a job of any size takes few steps, and a node's memory is shared out as a local job's is.
type slurm struct {
	SlurmConfig
	ctx     context.Context
	cancel  context.CancelFunc
	events  chan Event
	request *request // nil inside someone else's allocation
	running sync.WaitGroup

	// These are set before the first workers are announced.
	allocation
	nodes []*node
	slots int // of each node

	abandoned atomic.Int64 // nodes

	mu     sync.Mutex
	losses map[string]int // of steps, by a task that was running in them
}

// Slurm uses the allocation that this process is in, or asks for one. It returns once the nodes
// are ready, or as soon as the request has to wait in the queue.
func Slurm(ctx context.Context, c SlurmConfig) (_ Executor, err error) {
	for _, program := range []string{"salloc", "srun", "squeue", "scontrol"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf(`runtime.executor is "slurm", but %s is not on PATH: submit from a machine with Slurm's commands, or choose "local"`, program)
		}
	}
	s := &slurm{SlurmConfig: c, events: make(chan Event, 1), losses: map[string]int{}}
	s.ctx, s.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if os.Getenv("SLURM_JOB_ID") != "" {
		return s, s.occupy(os.Getenv)
	}
	if s.request, err = startRequest(c.Plan.Spec); err != nil {
		return nil, err
	}
	id, err := s.await(nil)
	if id == "" {
		return s, err
	}
	if _, err := reasonOf(s.ctx, id); err != nil {
		return nil, err
	}
	s.running.Go(func() { s.queue(id) })
	return s, nil
}

func (s *slurm) Events() <-chan Event { return s.events }

func (s *slurm) announce(e Event) {
	select {
	case s.events <- e:
	case <-s.ctx.Done():
	}
}

var errStillQueued = errors.New("still queued")

// await occupies the allocation once it is granted. It returns early with the job's id if that is queued, or at a tick.
func (s *slurm) await(tick <-chan time.Time) (queued string, err error) {
	select {
	case variables := <-s.request.granted:
		return "", s.occupy(func(name string) string { return variables[name] })
	case id := <-s.request.queued:
		return id, nil
	case <-tick:
		return "", errStillQueued
	case <-s.request.silent:
		return "", s.request.refusal()
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
}

func (s *slurm) queue(id string) {
	since := time.Now()
	for wait := 2 * time.Second; ; wait = min(2*wait, time.Minute) {
		if _, err := s.await(time.After(wait)); !errors.Is(err, errStillQueued) {
			s.announce(Event{Err: err})
			return
		}
		reason, err := reasonOf(s.ctx, id)
		if err != nil {
			s.announce(Event{Err: err})
			return
		}
		s.announce(Event{Notice: fmt.Sprintf("Slurm job %s has waited %v in the queue; Slurm's reason: %s", id, time.Since(since).Round(time.Second), reason)})
	}
}

// occupy starts a worker process on every node, and announces the workers.
func (s *slurm) occupy(variable func(string) string) (err error) {
	hostnames := func(list string) (string, error) { return ask(s.ctx, "scontrol", "show", "hostnames", list) }
	if s.allocation, err = allocationOf(variable, hostnames); err != nil {
		return err
	}
	asked := s.Plan.Spec
	if nodes := asked.Slurm.Nodes; nodes != spec.Auto && s.request == nil {
		s.allocation.nodes = s.allocation.nodes[:min(nodes, len(s.allocation.nodes))]
	}
	if asked.Runtime.Workers != spec.Auto {
		s.cpus = min(s.cpus, asked.Runtime.Workers)
	}
	if memory := asked.Runtime.Memory; memory != spec.Auto {
		if s.memory > 0 && memory > s.memory {
			return fmt.Errorf("runtime.memory is %s, and Slurm job %s has %s on each node: lower it, or take a larger allocation", mebibytes(memory), s.id, mebibytes(s.memory))
		}
		s.memory = memory
	}
	machines := make([]plan.Machine, len(s.allocation.nodes))
	var starting errgroup.Group
	for i, name := range s.allocation.nodes {
		n := &node{slurm: s, name: name}
		s.nodes = append(s.nodes, n)
		starting.Go(func() (err error) { machines[i], err = n.start(); return err })
	}
	if err := starting.Wait(); err != nil {
		return cmp.Or(s.checkAllocation(), err)
	}
	budget, err := s.budget(machines)
	if err != nil {
		return err
	}
	s.slots = budget.Workers
	first := Event{Budget: &budget, Notice: fmt.Sprintf("Slurm job %s: nodes %d, workers on each %d", s.id, len(s.nodes), s.slots)}
	for number := range s.slots * len(s.nodes) { // in turn, so that few tasks still spread
		first.Workers = append(first.Workers, Worker{number, s.nodes[number%len(s.nodes)].name})
	}
	s.announce(first)
	for _, n := range s.nodes {
		s.running.Go(n.supervise)
	}
	return nil
}

// budget fits the least of the nodes.
func (s *slurm) budget(machines []plan.Machine) (plan.Budget, error) {
	least := machines[0]
	for _, m := range machines {
		least.Memory, least.OpenFiles = min(least.Memory, m.Memory), min(least.OpenFiles, m.OpenFiles)
	}
	least.Cores = s.cpus
	return s.Plan.BudgetOf(least, cmp.Or(s.memory, least.Memory/4), s.cpus)
}

func (s *slurm) Run(ctx context.Context, w Worker, d *desc.Description, m *meter.Meter) (*desc.Result, *desc.Failure) {
	if f := s.nodes[w.Number%len(s.nodes)].run(ctx, w, d, m); f != nil {
		return nil, f
	}
	// Only the stored record counts. NFS may take a moment to show a new name.
	for wait := 10 * time.Millisecond; ; wait *= 2 {
		result, err := store.LoadResult(disk.FS{}, d.Dir)
		if err == nil {
			m.AddScratch(result.PeakScratch - m.Scratch.Load())
			return result, nil
		}
		if wait > time.Minute || ctx.Err() != nil {
			return nil, task.Classify(fmt.Errorf("node %s finished the attempt, but its record is not in the work directory: %w", w.Node, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

// checkAllocation returns an error if the allocation has ended.
func (s *slurm) checkAllocation() error {
	if how := s.ended(s.ctx); how != "" {
		return fmt.Errorf("the Slurm allocation %s has ended (%s); submit again to resume", s.id, how)
	}
	return nil
}

// mostLosses of steps under one task are no longer chance, and it must not bring down every node in turn.
const mostLosses = 5

// noteLoss ends the job if steps keep being lost under one task.
func (s *slurm) noteLoss(d *desc.Description, why error) {
	s.mu.Lock()
	s.losses[d.ID]++
	losses := s.losses[d.ID]
	s.mu.Unlock()
	if losses == mostLosses {
		s.announce(Event{Err: fmt.Errorf("mrt's worker process was lost %d times while it ran %s; if memory ran out, raise runtime.task_memory, and submit again to resume. The last time, %w", losses, d.ID, why)})
	}
}

func (s *slurm) Close() {
	s.cancel()
	if s.running.Wait(); s.request != nil {
		s.request.release()
	}
}
