package cluster

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/spec"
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

// ask runs one of Slurm's programs, and returns its answer or an error in its words.
func ask(ctx context.Context, program string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &complaint
	answer, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", program, err, strings.TrimSpace(complaint.String()))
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

// reasonOf says why a request waits. Its error means that it would wait for ever.
func reasonOf(ctx context.Context, id string) (string, error) {
	reason, err := ask(ctx, "squeue", "--noheader", "--jobs="+id, "--format=%r")
	if err != nil {
		reason = err.Error()
	}
	if hopeless.MatchString(reason) {
		return "", fmt.Errorf("the cluster can never grant this request; compare [slurm], runtime.workers and runtime.memory with its limits (scontrol show partition). Slurm's reason: %s", reason)
	}
	return reason, nil
}

// holdScript runs under salloc, which keeps the allocation until it ends: when the driver closes its input, or dies.
const holdScript = `echo "` + granted + ` SLURM_JOB_ID=$SLURM_JOB_ID SLURM_JOB_NODELIST=$SLURM_JOB_NODELIST SLURM_JOB_CPUS_PER_NODE=$SLURM_JOB_CPUS_PER_NODE` +
	` SLURM_MEM_PER_NODE=$SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU=$SLURM_MEM_PER_CPU"; read -r _`

const granted = "mrt-granted"

var pendingLine = regexp.MustCompile(`Pending job allocation (\d+)`)

// A request is a running salloc.
type request struct {
	group   *proc.Group
	hold    io.Closer
	queued  chan string            // the job's id, if it has to wait
	granted chan map[string]string // the allocation's variables
	silent  chan struct{}

	mu   sync.Mutex
	said []string // by salloc itself
}

func sallocArgs(s *spec.Spec) []string {
	args := []string{"--no-kill", "--ntasks-per-node=1", "--job-name=mrt-" + s.Name}
	add := func(flag, value string, given bool) {
		if given {
			args = append(args, "--"+flag+"="+value)
		}
	}
	add("nodes", fmt.Sprint(s.Slurm.Nodes), s.Slurm.Nodes != spec.Auto)
	add("partition", s.Slurm.Partition, s.Slurm.Partition != "")
	add("account", s.Slurm.Account, s.Slurm.Account != "")
	add("time", fmt.Sprint(int64((s.Slurm.Time+time.Minute-1)/time.Minute)), s.Slurm.Time > 0)
	add("cpus-per-task", fmt.Sprint(s.Runtime.Workers), s.Runtime.Workers != spec.Auto)
	add("mem", mebibytes(s.Runtime.Memory), s.Runtime.Memory != spec.Auto)
	return slices.Concat(args, s.Slurm.Args, []string{"--", "/bin/sh", "-c", holdScript})
}

func mebibytes(bytes int64) string { return fmt.Sprint((bytes-1)>>20+1, "M") }

func startRequest(s *spec.Spec) (*request, error) {
	cmd := exec.Command("salloc", sallocArgs(s)...)
	// On SIGHUP salloc withdraws its request or gives its allocation back, which it cannot when killed.
	group, hold, output, err := proc.StartPiped(cmd, "HUP")
	if err != nil {
		return nil, err
	}
	r := &request{group: group, hold: hold, queued: make(chan string, 1), granted: make(chan map[string]string, 1), silent: make(chan struct{})}
	go r.read(output)
	return r, nil
}

func (r *request) read(output io.ReadCloser) {
	defer close(r.silent)
	defer func() { _ = output.Close() }()
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		line = strings.TrimSpace(line)
		switch pending := pendingLine.FindStringSubmatch(line); {
		case strings.HasPrefix(line, granted) && len(r.granted) == 0:
			r.granted <- variablesIn(line)
		case pending != nil && len(r.queued) == 0:
			r.queued <- pending[1]
		default:
			r.mu.Lock()
			r.said = append(r.said, line)
			r.mu.Unlock()
		}
	}
}

func variablesIn(line string) map[string]string {
	variables := map[string]string{}
	for field := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(field, "=")
		variables[name] = value
	}
	return variables
}

func (r *request) refusal() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.New("no Slurm allocation; check that the controller answers (sinfo), then [slurm], runtime.workers and runtime.memory. Slurm says:\n  " +
		strings.Join(r.said[max(0, len(r.said)-10):], "\n  "))
}

// release gives the allocation back, or withdraws the request.
func (r *request) release() {
	_ = r.hold.Close()
	r.group.Signal(syscall.SIGHUP)
	select {
	case <-r.group.Exited():
	case <-time.After(endLimit): // it goes on trying after this process has gone
	}
}
