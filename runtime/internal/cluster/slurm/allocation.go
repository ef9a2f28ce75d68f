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

	"github.com/mrt/mrt/runtime/internal/cluster"
)

// An allocation is the nodes that a job may use.
type allocation struct {
	id string
	// queueID is the allocation's id for squeue. For one task of a job array, the job's id would stand for all the
	// tasks.
	queueID string
	// cluster and controller are set if the allocation is on another cluster than this machine's own.
	cluster, controller string
	nodes               []string
	cpus                int   // the fewest that any of the nodes has
	memory              int64 // of each node, in bytes; 0 if Slurm does not say
}

// allocationOf reads the variables that Slurm sets inside an allocation.
func allocationOf(variable func(string) string, hostnames func(list string) (string, error)) (allocation, error) {
	a := allocation{id: variable("SLURM_JOB_ID"), queueID: variable("SLURM_JOB_ID"), controller: variable("SLURM_WORKING_CLUSTER")}
	if array, task := variable("SLURM_ARRAY_JOB_ID"), variable("SLURM_ARRAY_TASK_ID"); array != "" && task != "" {
		a.queueID = array + "_" + task
	}
	if a.controller != "" {
		a.cluster = variable("SLURM_CLUSTER_NAME")
	}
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

// askQueue returns what squeue says of a job. It removes the heading with the cluster's name, which squeue prints if it
// is given a cluster.
func askQueue(ctx context.Context, cluster, id string, options ...string) (string, error) {
	options = append(options, "--noheader", "--jobs="+id)
	if cluster != "" {
		options = append(options, "--clusters="+cluster)
	}
	answer, err := ask(ctx, "squeue", options...)
	return strings.TrimSpace(clusterHeading.ReplaceAllString(answer, "")), err
}

var clusterHeading = regexp.MustCompile(`(?m)^CLUSTER: .*$`)

// check returns an error if the allocation has ended or is suspended, and none if Slurm cannot be asked.
func (a allocation) check(ctx context.Context) error {
	state, err := askQueue(ctx, a.cluster, a.queueID, "--states=all", "--format=%T")
	if err != nil && a.cluster != "" && !strings.Contains(err.Error(), "Invalid job id") {
		// Slurm names the working cluster in any batch job, but --clusters needs a database, which a lone cluster may lack.
		state, err = askQueue(ctx, "", a.queueID, "--states=all", "--format=%T")
	}
	how := "its state is " + state
	switch {
	case err != nil && strings.Contains(err.Error(), "Invalid job id"), err == nil && state == "":
		how = "Slurm no longer knows it"
	case state == "SUSPENDED", state == "STOPPED":
		return cluster.ErrSuspended
	case err != nil || slices.Contains([]string{"RUNNING", "CONFIGURING", "RESIZING"}, state):
		return nil //nolint:nilerr // an error of squeue says nothing about the allocation
	}
	return fmt.Errorf("the Slurm allocation %s has ended (%s); submit again to resume", a.id, how)
}

// permanentReason matches Slurm's reasons for waiting that the end of other jobs cannot resolve.
var permanentReason = regexp.MustCompile(`^(Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed|DependencyNeverSatisfied|(QOS|Assoc)Max\w+Per(Job|Node)\w*|QOSMin\w+)$`)

// waitReason returns Slurm's reason for keeping a request in the queue, or an error if it would stay there for ever.
func waitReason(ctx context.Context, cluster, id string) (string, error) {
	answer, err := askQueue(ctx, cluster, id, "--format=%r|%P")
	reason, partitions, _ := strings.Cut(answer, "|")
	if err != nil {
		reason = err.Error()
	}
	// A job has only one reason. If it may run in several partitions, the reason may hold for just one of them.
	if permanentReason.MatchString(reason) && !strings.Contains(partitions, ",") {
		return "", fmt.Errorf("the cluster can never grant this request; compare [slurm], runtime.workers and runtime.memory with its limits (scontrol show partition). Slurm's reason: %s", reason)
	}
	return reason, nil
}
