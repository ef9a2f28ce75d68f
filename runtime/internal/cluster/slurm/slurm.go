// Package slurm gets a job's nodes from Slurm, and starts each worker process in an srun step.
package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/spec"
)

// maxSteps keeps a job under Slurm's limit of 40,000 job steps, with room for others in the same allocation.
const maxSteps = 30_000

type launcher struct {
	spec       *spec.Spec
	request    *sallocRequest // nil if mrt runs inside an allocation that it did not request
	allocation allocation
}

// New returns a launcher that uses the allocation that this process is in, or asks for one.
func New(s *spec.Spec) (cluster.Launcher, error) {
	for _, program := range []string{"salloc", "srun", "squeue", "scontrol"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf(`runtime.executor is "slurm", but %s is not on PATH: submit from a machine with Slurm's commands, or choose "local"`, program)
		}
	}
	return &launcher{spec: s}, nil
}

func (l *launcher) Acquire(ctx context.Context, waiting func(notice string)) (cluster.Allocation, error) {
	variable := os.Getenv
	if variable("SLURM_JOB_ID") == "" {
		variables, err := l.allocate(ctx, waiting)
		if err != nil {
			return cluster.Allocation{}, err
		}
		variable = func(name string) string { return variables[name] }
	}
	hostnames := func(list string) (string, error) { return ask(ctx, "scontrol", "show", "hostnames", list) }
	a, err := allocationOf(variable, hostnames)
	if err != nil {
		return cluster.Allocation{}, err
	}
	if l.allocation, err = l.narrow(a); err != nil {
		return cluster.Allocation{}, err
	}
	a = l.allocation
	return cluster.Allocation{
		Nodes: a.nodes, CPUs: a.cpus, Memory: a.memory, MaxStarts: maxSteps, TempDir: l.spec.Slurm.ScratchDir,
		Terms: cluster.Terms{Scheduler: "Slurm", Allocation: "Slurm job " + a.id, Launch: "srun", TempDirKey: "slurm.scratch_dir"},
	}, nil
}

// allocate runs salloc, and returns the variables of the allocation once that is granted.
func (l *launcher) allocate(ctx context.Context, waiting func(notice string)) (variables map[string]string, err error) {
	if l.request, err = startRequest(l.spec); err != nil {
		return nil, err
	}
	var (
		id    string
		since time.Time
		poll  <-chan time.Time // nil until the request is queued
	)
	interval := 2 * time.Second
	for {
		select {
		case variables := <-l.request.granted:
			return variables, nil
		case <-l.request.outputEnded:
			return nil, l.request.refusal()
		case <-ctx.Done():
			return nil, ctx.Err()
		case id = <-l.request.queued:
			if _, err := waitReason(ctx, clustersIn(l.spec.Slurm.Args), id); err != nil {
				return nil, err
			}
			since = time.Now()
			waiting("")
		case <-poll:
			reason, err := waitReason(ctx, clustersIn(l.spec.Slurm.Args), id)
			if err != nil {
				return nil, err
			}
			waiting(fmt.Sprintf("Slurm job %s has waited %v in the queue; Slurm's reason: %s", id, time.Since(since).Round(time.Second), reason))
			interval = min(2*interval, time.Minute)
		}
		poll = time.After(interval)
	}
}

// narrow returns the part of an allocation that the spec asks for.
func (l *launcher) narrow(a allocation) (allocation, error) {
	if nodes := l.spec.Slurm.Nodes; nodes != spec.Auto && l.request == nil {
		a.nodes = a.nodes[:min(nodes, len(a.nodes))]
	}
	if workers := l.spec.Runtime.Workers; workers != spec.Auto {
		a.cpus = min(a.cpus, workers)
	}
	if memory := l.spec.Runtime.Memory; memory != spec.Auto {
		if a.memory > 0 && memory > a.memory {
			return a, fmt.Errorf("runtime.memory is %s, and Slurm job %s has %s on each node: lower it, or take a larger allocation", mebibytes(memory), a.id, mebibytes(a.memory))
		}
		a.memory = memory
	}
	return a, nil
}

func (l *launcher) Command(node string, args ...string) *exec.Cmd {
	a := l.allocation
	// The option --overlap is needed because the driver may itself run in a Slurm step that holds the node's CPUs.
	options := []string{"--jobid=" + a.id, "--nodelist=" + node, "--nodes=1", "--ntasks=1", "--cpus-per-task=" + fmt.Sprint(a.cpus),
		"--exact", "--overlap", "--export=ALL", "--mpi=none", "--chdir=/", "--job-name=mrt"}
	if a.memory > 0 {
		options = append(options, "--mem="+mebibytes(a.memory))
	}
	cmd := exec.Command("srun", append(options, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slurmVariable.MatchString(variable) && !keptVariable.MatchString(variable)
	})
	if a.controller != "" {
		cmd.Env = append(cmd.Env, "SLURM_WORKING_CLUSTER="+a.controller, "SLURM_CLUSTER_NAME="+a.cluster)
	}
	return cmd
}

// Srun would read the variables that describe the driver's own allocation or step as options, so they are removed.
// Those that srun needs, or does not read, are kept.
var (
	slurmVariable = regexp.MustCompile(`^(SLURM|SRUN)_`)
	keptVariable  = regexp.MustCompile(`^SLURM_(CONF|JWT=|ARRAY_|SUBMIT_|RESTART_COUNT=|CLUSTER_NAME=)`)
)

// Prepare has nothing to do, since the nodes see the driver's files.
func (l *launcher) Prepare(_ context.Context, _, worker string) ([]string, error) {
	return []string{worker}, nil
}

func (l *launcher) Check(ctx context.Context) error { return l.allocation.check(ctx) }

func (l *launcher) Release() {
	if l.request != nil {
		l.request.release()
	}
}
