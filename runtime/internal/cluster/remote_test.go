package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// TestMain lets the test binary be the nodes' mrt.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		if Serve(context.Background(), os.Stdin, os.Stdout) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// A localLauncher's nodes are processes of this machine.
type localLauncher struct {
	Allocation
	queue    chan error // if set, Acquire waits for its outcome
	dir      string     // holds a file for each node that is down
	ended    atomic.Bool
	released atomic.Int32
	// diagnose, if set, stands for a scheduler that knows why a worker process was lost.
	diagnose func() Diagnosis

	mu       sync.Mutex
	commands map[string][]*exec.Cmd
}

func newLauncher(t *testing.T, nodes ...string) *localLauncher {
	return &localLauncher{dir: t.TempDir(), commands: map[string][]*exec.Cmd{}, Allocation: Allocation{
		Nodes: nodes, CPUs: 1, Memory: 1 << 30, TempDir: t.TempDir(), Terms: Terms{Scheduler: "Test", Allocation: "test job", Launch: "process"},
	}}
}

func (l *localLauncher) Acquire(_ context.Context, waiting func(string)) (Allocation, error) {
	if l.queue == nil {
		return l.Allocation, nil
	}
	waiting("in the queue")
	return l.Allocation, <-l.queue
}

func (l *localLauncher) Prepare(_ context.Context, _, worker string) ([]string, error) {
	return []string{worker}, nil
}

func (l *localLauncher) Command(node string, args ...string) *exec.Cmd {
	const script = `if [ -e "$0" ]; then echo "node down" >&2; exit 1; fi; exec "$@"`
	cmd := exec.Command("sh", append([]string{"-c", script, filepath.Join(l.dir, node)}, args...)...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commands[node] = append(l.commands[node], cmd)
	return cmd
}

func (l *localLauncher) Check(context.Context) error {
	if l.ended.Load() {
		return errors.New("the allocation has ended")
	}
	return nil
}

func (l *localLauncher) Diagnose(context.Context, string) Diagnosis {
	if l.diagnose == nil {
		return Diagnosis{}
	}
	return l.diagnose()
}

func (l *localLauncher) Release() { l.released.Add(1) }

func (l *localLauncher) started(node string) []*exec.Cmd {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commands[node]
}

func (l *localLauncher) signal(t *testing.T, node string, s syscall.Signal) {
	all := l.started(node)
	if err := all[len(all)-1].Process.Signal(s); err != nil {
		t.Fatal(err)
	}
}

func (l *localLauncher) takeDown(t *testing.T, node string) {
	if err := os.WriteFile(filepath.Join(l.dir, node), nil, 0o666); err != nil {
		t.Fatal(err)
	}
}

var quickLimits = limits{start: time.Minute, silence: time.Minute, end: time.Second, restart: time.Millisecond}

func (l *localLauncher) start(t *testing.T, within limits) (Executor, error) {
	s, err := spec.Parse(filepath.Join(l.dir, "job.toml"), []byte("input.paths = ['in']\noutput.path = 'out'\nmap.command = ['cat']\n"))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(l.dir, "in"), []byte("one\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	p, err := plan.New(t.Context(), s, plan.Compile(s), 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if n := l.released.Load(); n != 1 {
			t.Errorf("the nodes were released %d times", n)
		}
	})
	e, err := startRemote(t.Context(), RemoteConfig{Launcher: l, Plan: p, Worker: self}, within)
	if err == nil {
		t.Cleanup(e.Close)
	}
	return e, err
}

func (l *localLauncher) ready(t *testing.T, within limits) (Executor, []Worker) {
	e, err := l.start(t, within)
	if err != nil {
		t.Fatal(err)
	}
	return e, expect(t, e, "test job: nodes").Workers
}

// expect returns the next event, whose notice or error must hold text.
func expect(t *testing.T, e Executor, text string) Event {
	t.Helper()
	select {
	case event := <-e.Events():
		if !strings.Contains(event.Notice, text) && (event.Err == nil || !strings.Contains(event.Err.Error(), text)) {
			t.Fatalf("got %+v, want %q", event, text)
		}
		return event
	case <-time.After(30 * time.Second):
		t.Fatalf("no event %q", text)
		return Event{}
	}
}

func runMap(t *testing.T, e Executor, w Worker) {
	t.Helper()
	d := mapTask(t)
	d.Phase = mapPhase(desc.Role{})
	if result, failure := e.Run(t.Context(), w, d, new(meter.Meter)); result == nil || failure != nil {
		t.Fatalf("%+v: got %v, %v", w, result, failure)
	}
}

// fatalTask kills the worker process that runs it.
func fatalTask(t *testing.T) *desc.Description {
	d := mapTask(t)
	d.Phase = mapPhase(desc.Role{Binary: desc.Binary{Path: t.TempDir()}, Command: &desc.Command{Args: []string{"sh", "-c", "kill -KILL $PPID"}}})
	return d
}

func TestNodesTakeTurnsAndRunAttempts(t *testing.T) {
	l := newLauncher(t, "a", "b")
	l.CPUs = 2
	e, workers := l.ready(t, quickLimits)
	var nodes string
	for _, w := range workers {
		nodes += w.Node
		runMap(t, e, w)
	}
	if nodes != "abab" {
		t.Errorf("got %+v", workers)
	}
}

func TestLostWorkerComesBackAfterARestart(t *testing.T) {
	e, workers := newLauncher(t, "a").ready(t, quickLimits)
	if _, f := e.Run(t.Context(), workers[0], fatalTask(t), new(meter.Meter)); f == nil || f.Cause != desc.WorkerLost {
		t.Fatalf("got %v", f)
	}
	expect(t, e, "node a was lost: its process ended; its attempts run again")
	back := expect(t, e, "")
	if len(back.Workers) == 0 { // the restart overtook the attempt's end
		back = expect(t, e, "")
	}
	if len(back.Workers) != 1 || back.Workers[0] != workers[0] {
		t.Fatalf("got %+v", back)
	}
	runMap(t, e, workers[0])
}

// runUntilFailure runs a task that kills its worker process each time that there is one, and returns the error that ends the job.
func runUntilFailure(t *testing.T, e Executor, w Worker) error {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	for event := (Event{Workers: []Worker{w}}); ; event = expect(t, e, "") {
		if event.Err != nil {
			return event.Err
		}
		if len(event.Workers) == 0 {
			continue
		}
		d := fatalTask(t)
		d.ID = "m-fatal"
		attempts.Go(func() {
			if _, f := e.Run(t.Context(), w, d, new(meter.Meter)); f == nil || f.Cause != desc.WorkerLost {
				t.Errorf("got %v", f)
			}
		})
	}
}

func TestTaskThatKeepsKillingWorkersEndsTheJob(t *testing.T) {
	e, workers := newLauncher(t, "a").ready(t, quickLimits)
	if err := runUntilFailure(t, e, workers[0]); !strings.Contains(err.Error(), "lost 5 times while it ran m-fatal; if memory ran out") {
		t.Error(err)
	}
}

func TestDisruptionsCountAgainstNoTask(t *testing.T) {
	l, losses := newLauncher(t, "a"), 0
	l.diagnose = func() Diagnosis {
		losses++
		return Diagnosis{Disrupted: losses%2 == 1, Reason: fmt.Sprint("loss ", losses), Remedy: "add memory"}
	}
	e, workers := l.ready(t, quickLimits)
	err := runUntilFailure(t, e, workers[0])
	if !strings.Contains(err.Error(), "lost 5 times while it ran m-fatal; add memory") || !strings.HasSuffix(err.Error(), "; loss 10") {
		t.Error(err)
	}
}

func TestDisruptedStartsDoNotCount(t *testing.T) {
	const disruptions = 2 * maxFailedStarts
	l := newLauncher(t, "a")
	l.Elastic = true
	l.diagnose = func() Diagnosis { return Diagnosis{Disrupted: len(l.started("a")) <= disruptions} }
	l.takeDown(t, "a")
	e, err := l.start(t, quickLimits)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, e, "node down; trying again")
	expect(t, e, "node a is given up")
	if n := len(l.started("a")); n != disruptions+maxFailedStarts {
		t.Errorf("the node had %d starts", n)
	}
}

func TestSilentWorkerIsLost(t *testing.T) {
	l, within := newLauncher(t, "a"), quickLimits
	within.silence, within.end = time.Second, 10*time.Millisecond
	e, _ := l.ready(t, within)
	l.signal(t, "a", syscall.SIGSTOP)
	expect(t, e, "node a was lost: no word from it for 1s")
	expect(t, e, "node a is back")
}

func TestNodesThatStayDownAreGivenUp(t *testing.T) {
	l := newLauncher(t, "a", "b")
	e, workers := l.ready(t, quickLimits)
	for i, node := range l.Nodes {
		runMap(t, e, workers[i])
		l.takeDown(t, node)
		l.signal(t, node, syscall.SIGKILL)
		expect(t, e, "node "+node+" was lost")
		expect(t, e, "node "+node+" is given up")
		if n := len(l.started(node)); n != 1+maxFailedStarts {
			t.Errorf("node %s had %d starts", node, n)
		}
	}
	expect(t, e, "no node of test job is left")
}

func TestStartsStayWithinTheSchedulersLimit(t *testing.T) {
	l := newLauncher(t, "a", "b")
	l.MaxStarts = 4
	e, _ := l.ready(t, quickLimits)
	for _, outcome := range []string{"is back", "is given up"} {
		l.signal(t, "a", syscall.SIGKILL)
		expect(t, e, "node a was lost")
		expect(t, e, "node a "+outcome)
	}
}

func TestEndedAllocationEndsTheJob(t *testing.T) {
	l := newLauncher(t, "a")
	e, _ := l.ready(t, quickLimits)
	l.ended.Store(true)
	l.signal(t, "a", syscall.SIGKILL)
	expect(t, e, "the allocation has ended")
}

func TestNodeThatCannotStartRefusesTheJob(t *testing.T) {
	l := newLauncher(t, "a", "b")
	l.takeDown(t, "b")
	if _, err := l.start(t, quickLimits); err == nil || !strings.HasPrefix(err.Error(), "node b did not start") || !strings.HasSuffix(err.Error(), "Test says: node down") {
		t.Errorf("got %v", err)
	}
}

func TestQueuedRequestEndsInAnEvent(t *testing.T) {
	for want, outcome := range map[string]error{"test job: nodes 1": nil, "refused": errors.New("refused")} {
		l := newLauncher(t, "a")
		l.queue = make(chan error, 1)
		e, err := l.start(t, quickLimits)
		if err != nil {
			t.Fatal(err)
		}
		l.queue <- outcome
		expect(t, e, "in the queue")
		expect(t, e, want)
	}
}
