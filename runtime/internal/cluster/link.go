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

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// A workerLink is the driver's end of the protocol with one worker process, which a launcher's command runs.
type workerLink struct {
	limits   limits
	terms    Terms
	group    *proc.Group
	closed   <-chan struct{} // closed when the executor is closed
	stdin    io.Closer
	orders   *sender[workerOrder]
	hello    chan hello
	lost     chan struct{} // closed when the command has ended
	loss     *workerLoss   // is filled in some time after lost is closed
	reports  atomic.Uint64 // how many have arrived
	timedOut atomic.Bool
	stderr   proc.Tail

	gate        throttle.Gate
	permits     throttle.Permits
	alive       context.Context // ends with the worker process, which releases the node's permits
	cancelAlive context.CancelFunc

	ordering sync.Mutex    // keeps a phase ahead of the descriptions that rely on it
	phases   []*desc.Phase // the phases that the node remembers
	sent     int           // how many phases have been sent

	mu      sync.Mutex
	running map[int]*remoteAttempt // by slot
}

type remoteAttempt struct {
	meter *meter.Meter
	log   string
	ended chan attemptEnd
}

// startLink starts a node's worker process, and returns once that has checked its paths.
// Its errors are worded to follow the node's name.
func startLink(r *remoteExecutor, node string, mrt []string) (*workerLink, plan.Machine, error) {
	access, err := r.access()
	if err != nil {
		return nil, plan.Machine{}, fmt.Errorf("has no access to the store: %w", err)
	}
	l := &workerLink{
		limits: r.limits, terms: r.allocation.Terms, closed: r.ctx.Done(), gate: &r.gate,
		hello: make(chan hello, 1), lost: make(chan struct{}), loss: &workerLoss{diagnosed: make(chan struct{})}, running: map[int]*remoteAttempt{},
	}
	l.alive, l.cancelAlive = context.WithCancel(r.ctx)
	if err := l.launch(r.Launcher.Command(node, append(mrt, "worker")...)); err != nil {
		return nil, plan.Machine{}, err
	}
	r.running.Go(func() {
		select {
		case <-l.closed:
			l.end()
		case <-l.lost:
		}
	})
	go l.sendHeartbeats(r, &setup{Paths: r.Paths, TempDir: r.allocation.TempDir, TempDirKey: l.terms.TempDirKey, SharedNothing: r.SharedNothing}, access)
	machine, err := l.awaitHello(r)
	if err != nil {
		l.end()
		return nil, plan.Machine{}, err
	}
	go l.watch(r)
	// The credentials are a long message, so they are sent only after the hello. The launcher's command may be unable
	// to end while it has input that nothing reads.
	if access != nil {
		_ = l.orders.send(workerOrder{Access: access}) // on failure, the link is lost
	}
	return l, machine, nil
}

// watch ends a worker process that has gone silent, unless the scheduler has suspended it.
func (l *workerLink) watch(r *remoteExecutor) {
	for !l.isLost() {
		proc.Watch(l.limits.silence, l.lost, &l.reports, func() {
			before := l.reports.Load()
			if errors.Is(r.Launcher.Check(r.ctx), ErrSuspended) {
				return
			}
			time.Sleep(l.limits.end)
			if l.reports.Load() == before {
				// If a report has come meanwhile, the process has just been resumed.
				l.timedOut.Store(true)
				l.abort()
			}
		})
	}
}

func (l *workerLink) launch(cmd *exec.Cmd) error {
	reports, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd.Stdout = stdout
	// If the driver dies, the command gets SIGTERM and not SIGKILL, so that it can still end the worker process: see
	// abort.
	group, stdin, stderr, err := proc.StartPiped(cmd, "TERM")
	_ = stdout.Close()
	if err != nil {
		return errors.Join(err, reports.Close())
	}
	l.group, l.stdin, l.orders = group, stdin, newSender[workerOrder](stdin)
	go l.listen(reports, stderr)
	return nil
}

// sendHeartbeats sends the setup, and then an order at regular intervals until the input is closed. Such an order is
// empty, unless the credentials have been renewed.
func (l *workerLink) sendHeartbeats(r *remoteExecutor, first *setup, sent *blob.Access) {
	for o := (workerOrder{Setup: first}); l.orders.send(o) == nil; {
		select {
		case <-l.lost:
		case <-time.After(orphanLimit / 10):
		}
		o = workerOrder{}
		// If the credentials cannot be renewed, the next heartbeat tries again.
		if access, err := r.access(); err == nil && access != nil && access.Credentials != sent.Credentials {
			o.Access, sent = access, access
		}
	}
}

func (l *workerLink) awaitHello(r *remoteExecutor) (none plan.Machine, _ error) {
	ctx, program := r.ctx, r.Worker
	select {
	case h := <-l.hello:
		if h.Version != workerVersion {
			return none, fmt.Errorf("runs another version of mrt than the driver's (worker protocol %d, not %d): name a matching executable", h.Version, workerVersion)
		}
		if h.Problem != "" {
			return none, errors.New(h.Problem)
		}
		return h.Machine, nil
	case <-l.lost:
		if r.SharedNothing != nil {
			return none, fmt.Errorf("did not start mrt. %s says: %s", l.terms.Scheduler, l.lossReason())
		}
		return none, fmt.Errorf("did not start %s; if it cannot see that path, put runtime.work_dir on a file system that all nodes share. %s says: %s", program, l.terms.Scheduler, l.lossReason())
	case <-time.After(l.limits.start):
		l.end()
		return none, fmt.Errorf("did not start within %v. %s says: %s", l.limits.start, l.terms.Scheduler, l.lossReason())
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (l *workerLink) listen(reports, stderr io.ReadCloser) {
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(&l.stderr, stderr) })
	_ = receive(reports, l.handle) // the command's stderr explains more than this error
	l.group.EndWithin(time.Second)
	copying.Wait()
	_, _, _ = reports.Close(), stderr.Close(), l.stdin.Close()
	l.cancelAlive()
	close(l.lost)
}

func (l *workerLink) handle(r workerReport) {
	l.reports.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Hello != nil {
		l.hello <- *r.Hello
	}
	if r.Permit != nil {
		l.servePermit(*r.Permit)
	}
	for _, p := range r.Progress {
		if a := l.running[p.Slot]; a != nil {
			a.meter.Done.Store(p.Done)
			if len(p.Log) > 0 {
				appendToLog(a.log, p.Log)
			}
			a.meter.AddTempBytes(p.TempBytes - a.meter.TempBytes.Load())
		}
	}
	if e := r.Ended; e != nil && l.running[e.Slot] != nil {
		l.running[e.Slot].ended <- *e
		delete(l.running, e.Slot)
	}
}

// lossReason explains the loss of the worker process. It may be called once lost is closed.
func (l *workerLink) lossReason() string {
	if l.timedOut.Load() {
		return fmt.Sprint("no word from it for ", l.limits.silence)
	}
	return cmp.Or(strings.ReplaceAll(l.stderr.Explain(), "\n", "; "), "its "+l.terms.Launch+" ended")
}

// end closes the worker process's input, which tells it to clean up and exit. It aborts a process that takes too long.
func (l *workerLink) end() {
	_ = l.stdin.Close()
	select {
	case <-l.lost:
	case <-time.After(l.limits.end):
		l.abort()
	}
}

// abort sends the launcher's command SIGTERM, so that it ends the worker process, which it could not do after SIGKILL.
// The command is killed soon afterwards, since it would wait a long time for a dead node.
func (l *workerLink) abort() {
	l.group.Signal(syscall.SIGTERM)
	l.group.EndWithin(l.limits.end)
	<-l.lost
}

func (l *workerLink) isLost() bool {
	select {
	case <-l.lost:
		return true
	default:
		return false
	}
}

func (l *workerLink) run(ctx context.Context, slot int, d *desc.Description, m *meter.Meter) (e attemptEnd, answered bool) {
	a := &remoteAttempt{m, d.Log, make(chan attemptEnd, 1)}
	l.mu.Lock()
	l.running[slot] = a
	l.mu.Unlock()
	l.sendTask(slot, *d)
	cancelled := ctx.Done()
	for {
		select {
		case e = <-a.ended:
			return e, true
		case <-l.lost:
			return e, false
		case <-l.closed:
			return e, false
		case <-cancelled:
			cancelled = nil
			_ = l.orders.send(workerOrder{Slot: slot, Cancel: true})
		}
	}
}

func (l *workerLink) sendTask(slot int, d desc.Description) {
	l.ordering.Lock()
	defer l.ordering.Unlock()
	o := workerOrder{Slot: slot, Description: &d}
	at := slices.Index(l.phases, d.Phase)
	if at < 0 {
		l.phases = append(l.phases[max(0, len(l.phases)-keptPhases+1):], d.Phase)
		o.Phase, at = d.Phase, len(l.phases)-1
		l.sent++
	}
	o.PhaseNumber, d.Phase = l.sent-len(l.phases)+at, nil
	if l.orders.send(o) != nil {
		l.group.Kill()
	}
}
