package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/proc"
)

const (
	// silenceLimit without a report loses a step. Slurm itself takes five minutes, by default, to notice a dead node.
	silenceLimit = 20 * time.Second
	// startLimit allows for a site's prologs.
	startLimit = 5 * time.Minute
	// endLimit is how long each way of ending one of Slurm's programs gets. Three in a row stay within two seconds.
	endLimit = 600 * time.Millisecond
)

// A step is one srun, and the worker process that it runs.
type step struct {
	group  *proc.Group
	closed <-chan struct{} // when the executor is
	stdin  io.Closer
	orders *sender[order]
	hello  chan hello
	lost   chan struct{} // closed when srun has ended
	heard  atomic.Uint64
	silent atomic.Bool
	said   proc.Tail

	ordering sync.Mutex // keeps a phase ahead of the descriptions that rely on it
	phases   []*desc.Phase
	sent     int // phases

	mu      sync.Mutex
	running map[int]*remoteAttempt // by slot
}

type remoteAttempt struct {
	meter *meter.Meter
	ended chan *desc.Failure
}

func (s *slurm) srun(node string) *exec.Cmd {
	// --overlap, because the driver may itself be in a step that holds the node's CPUs.
	args := []string{"--jobid=" + s.id, "--nodelist=" + node, "--nodes=1", "--ntasks=1", "--cpus-per-task=" + fmt.Sprint(s.cpus),
		"--exact", "--overlap", "--export=ALL", "--mpi=none", "--chdir=/", "--job-name=mrt"}
	if s.memory > 0 {
		args = append(args, "--mem="+mebibytes(s.memory))
	}
	cmd := exec.Command("srun", append(args, s.Worker, "worker")...)
	// What describes the driver's own allocation or step would be taken as options.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return (strings.HasPrefix(variable, "SLURM_") || strings.HasPrefix(variable, "SRUN_")) && !strings.HasPrefix(variable, "SLURM_CONF") && !strings.HasPrefix(variable, "SLURM_JWT=")
	})
	return cmd
}

// startStep returns once the node has checked its paths. Its error is a predicate.
func startStep(cluster *slurm, node string) (*step, plan.Machine, error) {
	s := &step{closed: cluster.ctx.Done(), hello: make(chan hello, 1), lost: make(chan struct{}), running: map[int]*remoteAttempt{}}
	cmd := cluster.srun(node)
	reports, stdout, err := os.Pipe()
	if err != nil {
		return nil, plan.Machine{}, err
	}
	cmd.Stdout = stdout
	// If the driver dies, srun must live to kill the step: see abort.
	group, stdin, stderr, err := proc.StartPiped(cmd, "TERM")
	if _ = stdout.Close(); err != nil {
		return nil, plan.Machine{}, errors.Join(err, reports.Close())
	}
	s.group, s.stdin, s.orders = group, stdin, newSender[order](stdin)
	go s.listen(reports, stderr)
	cluster.running.Go(func() {
		select {
		case <-s.closed:
			s.end()
		case <-s.lost:
		}
	})
	go func() {
		for o := (order{Setup: &setup{cluster.Paths, cluster.Plan.Spec.Slurm.ScratchDir}}); s.orders.send(o) == nil; o = (order{}) {
			select {
			case <-s.lost:
			case <-time.After(orphanLimit / 10):
			}
		}
	}()
	select {
	case h := <-s.hello:
		if h.Version != workerVersion {
			err = fmt.Errorf("runs another version of mrt than the driver's (worker protocol %d, not %d): name a matching executable", h.Version, workerVersion)
		} else if h.Problem != "" {
			err = errors.New(h.Problem)
		} else {
			go proc.Watch(silenceLimit, s.lost, &s.heard, func() { s.silent.Store(true); s.abort() })
			return s, h.Machine, nil
		}
	case <-s.lost:
		err = fmt.Errorf("did not start %s; if it cannot see that path, put runtime.work_dir on a file system that all nodes share. Slurm says: %s", cluster.Worker, s.why())
	case <-time.After(startLimit):
		s.end()
		err = fmt.Errorf("did not start within %v. Slurm says: %s", startLimit, s.why())
	case <-cluster.ctx.Done():
		err = cluster.ctx.Err()
	}
	s.end()
	return nil, plan.Machine{}, err
}

func (s *step) listen(reports, stderr io.ReadCloser) {
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(&s.said, stderr) })
	_ = receive(reports, s.handle) // srun's own words say more
	s.group.EndWithin(time.Second)
	copying.Wait()
	_, _, _ = reports.Close(), stderr.Close(), s.stdin.Close()
	close(s.lost)
}

func (s *step) handle(r report) {
	s.heard.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Hello != nil {
		s.hello <- *r.Hello
	}
	for _, p := range r.Progress {
		if a := s.running[p.Slot]; a != nil {
			a.meter.Done.Store(p.Done)
			a.meter.AddScratch(p.Scratch - a.meter.Scratch.Load())
		}
	}
	if e := r.Ended; e != nil && s.running[e.Slot] != nil {
		s.running[e.Slot].ended <- e.Failure
		delete(s.running, e.Slot)
	}
}

// why says why a step that is lost was.
func (s *step) why() string {
	if s.silent.Load() {
		return fmt.Sprint("no word from it for ", silenceLimit)
	}
	return cmp.Or(strings.ReplaceAll(s.said.Explain(), "\n", "; "), "its step ended")
}

// end lets the worker process tidy up, which it does when its orders end.
func (s *step) end() {
	_ = s.stdin.Close()
	select {
	case <-s.lost:
	case <-time.After(endLimit):
		s.abort()
	}
}

// abort has srun kill the step, which it cannot when it is killed itself. It would wait long for a dead node.
func (s *step) abort() {
	s.group.Signal(syscall.SIGTERM)
	s.group.EndWithin(endLimit)
	<-s.lost
}

func (s *step) isLost() bool {
	select {
	case <-s.lost:
		return true
	default:
		return false
	}
}

func (s *step) run(ctx context.Context, slot int, d *desc.Description, m *meter.Meter) (failure *desc.Failure, answered bool) {
	a := &remoteAttempt{m, make(chan *desc.Failure, 1)}
	s.mu.Lock()
	s.running[slot] = a
	s.mu.Unlock()
	s.order(slot, *d)
	for cancelled := ctx.Done(); ; {
		select {
		case failure = <-a.ended:
			return failure, true
		case <-s.lost:
			return nil, false
		case <-s.closed:
			return nil, false
		case <-cancelled:
			cancelled = nil
			_ = s.orders.send(order{Slot: slot, Cancel: true})
		}
	}
}

func (s *step) order(slot int, d desc.Description) {
	s.ordering.Lock()
	defer s.ordering.Unlock()
	o := order{Slot: slot, Description: &d}
	at := slices.Index(s.phases, d.Phase)
	if at < 0 {
		s.phases = append(s.phases[max(0, len(s.phases)-keptPhases+1):], d.Phase)
		o.Phase, at = d.Phase, len(s.phases)-1
		s.sent++
	}
	o.PhaseNumber, d.Phase = s.sent-len(s.phases)+at, nil
	if s.orders.send(o) != nil {
		s.group.Kill()
	}
}
