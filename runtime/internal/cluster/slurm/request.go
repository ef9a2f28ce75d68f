package slurm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/spec"
)

// holdScript runs under salloc, and prints the allocation's variables. Salloc keeps the allocation until the script
// ends, which it does when the driver closes its input or dies.
const holdScript = `echo "` + granted + ` SLURM_JOB_ID=$SLURM_JOB_ID SLURM_JOB_NODELIST=$SLURM_JOB_NODELIST SLURM_JOB_CPUS_PER_NODE=$SLURM_JOB_CPUS_PER_NODE` +
	` SLURM_MEM_PER_NODE=$SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU=$SLURM_MEM_PER_CPU SLURM_WORKING_CLUSTER=$SLURM_WORKING_CLUSTER SLURM_CLUSTER_NAME=$SLURM_CLUSTER_NAME"; read -r _`

const granted = "mrt-granted"

var pendingLine = regexp.MustCompile(`Pending job allocation (\d+)`)

// A sallocRequest is a running salloc.
type sallocRequest struct {
	group       *proc.Group
	hold        io.Closer              // the input of holdScript
	queued      chan string            // the job's id, if it has to wait
	granted     chan map[string]string // the allocation's variables
	outputEnded chan struct{}

	mu       sync.Mutex
	messages []string // the lines that salloc itself printed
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

var clustersOption = regexp.MustCompile(`^(?:--clusters?=|-M)(.+)$`)

// clustersIn returns the clusters that salloc's options name, if any.
func clustersIn(options []string) (clusters string) {
	for _, option := range options {
		if found := clustersOption.FindStringSubmatch(option); found != nil {
			clusters = found[1]
		}
	}
	return clusters
}

func mebibytes(bytes int64) string { return fmt.Sprint((bytes-1)>>20+1, "M") }

func startRequest(s *spec.Spec) (*sallocRequest, error) {
	cmd := exec.Command("salloc", sallocArgs(s)...)
	// On SIGHUP salloc withdraws its request or gives its allocation back, which it cannot when killed.
	group, hold, output, err := proc.StartPiped(cmd, "HUP")
	if err != nil {
		return nil, err
	}
	r := &sallocRequest{group: group, hold: hold, queued: make(chan string, 1), granted: make(chan map[string]string, 1), outputEnded: make(chan struct{})}
	go r.read(output)
	return r, nil
}

func (r *sallocRequest) read(output io.ReadCloser) {
	defer close(r.outputEnded)
	defer func() { _ = output.Close() }()
	lines := bufio.NewReader(output)
	for {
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
			r.messages = append(r.messages, line)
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

func (r *sallocRequest) refusal() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.New("no Slurm allocation; check that the controller answers (sinfo), then [slurm], runtime.workers and runtime.memory. Slurm says:\n  " +
		strings.Join(r.messages[max(0, len(r.messages)-10):], "\n  "))
}

// releaseLimit is how long the driver waits for salloc to exit.
const releaseLimit = 600 * time.Millisecond

// release gives the allocation back, or withdraws the request.
func (r *sallocRequest) release() {
	_ = r.hold.Close()
	r.group.Signal(syscall.SIGHUP)
	select {
	case <-r.group.Exited():
	case <-time.After(releaseLimit): // salloc goes on trying after this process has gone
	}
}
