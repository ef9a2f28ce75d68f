package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An allocation is the nodes that a job may use.
type allocation struct {
	id     string
	nodes  []string
	cpus   int   // the least that a node has
	memory int64 // likewise; 0 if Slurm does not say
}

// allocationOf reads the variables that Slurm sets inside an allocation.
func allocationOf(variable func(string) string, hostnames func(list string) (string, error)) (allocation, error) {
	a := allocation{id: variable("SLURM_JOB_ID")}
	if list := variable("SLURM_JOB_NODELIST"); list != "" {
		names, err := hostnames(list)
		if err != nil {
			return a, err
		}
		a.nodes = strings.Fields(names)
	}
	// The form is "72(x2),36".
	for group := range strings.SplitSeq(variable("SLURM_JOB_CPUS_PER_NODE"), ",") {
		count, _, _ := strings.Cut(group, "(")
		if cpus, err := strconv.Atoi(count); err == nil && (a.cpus == 0 || cpus < a.cpus) {
			a.cpus = cpus
		}
	}
	if a.cpus == 0 || len(a.nodes) == 0 {
		return a, fmt.Errorf("SLURM_JOB_ID is %s, but SLURM_JOB_NODELIST and SLURM_JOB_CPUS_PER_NODE do not describe its nodes: unset it, and mrt takes an allocation of its own", a.id)
	}
	perNode, _ := strconv.ParseInt(variable("SLURM_MEM_PER_NODE"), 10, 64)
	perCPU, _ := strconv.ParseInt(variable("SLURM_MEM_PER_CPU"), 10, 64)
	a.memory = cmp.Or(perNode, perCPU*int64(a.cpus)) << 20
	return a, nil
}

// ask runs one of Slurm's programs, and returns its output, or an error that quotes its stderr.
func ask(ctx context.Context, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	answer, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", program, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(answer)), nil
}

// ended says how the allocation has ended, or nothing if it has not or if Slurm cannot be asked.
func (a allocation) ended(ctx context.Context) string {
	state, err := ask(ctx, "squeue", "--noheader", "--states=all", "--jobs="+a.id, "--format=%T")
	switch {
	case err != nil && strings.Contains(err.Error(), "Invalid job id"), err == nil && state == "":
		return "Slurm no longer knows it"
	case err != nil || slices.Contains([]string{"RUNNING", "CONFIGURING", "SUSPENDED", "RESIZING"}, state):
		return ""
	}
	return "its state is " + state
}

// hopeless matches the reasons for waiting that no other job's end can lift.
var hopeless = regexp.MustCompile(`^(Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed|DependencyNeverSatisfied|(QOS|Assoc)Max\w+Per(Job|Node)\w*|QOSMin\w+)$`)

// waitReason returns Slurm's reason for keeping a request in the queue, or an error if it would stay there for ever.
func waitReason(ctx context.Context, id string) (string, error) {
	reason, err := ask(ctx, "squeue", "--noheader", "--jobs="+id, "--format=%r")
	if err != nil {
		reason = err.Error()
	}
	if hopeless.MatchString(reason) {
		return "", fmt.Errorf("the cluster can never grant this request; compare [slurm], runtime.workers and runtime.memory with its limits (scontrol show partition). Slurm's reason: %s", reason)
	}
	return reason, nil
}
