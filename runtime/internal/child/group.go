package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// guardScript kills its process group when its input ends, which happens when the host dies,
// however it dies. Unlike a parent-death signal it reaches grandchildren too, and works on macOS.
const guardScript = `trap '' HUP INT QUIT TERM; read -r _; kill -s "$1" 0`

// A Group is a process, and all that it starts, which cannot outlive the host.
type Group struct {
	cmd      *exec.Cmd
	guard    *exec.Cmd
	lifeline io.Closer
	exited   chan struct{}
	killOnce sync.Once
}

// startGroup starts cmd, whose standard streams must be files or nil. The group gets the signal when the host dies.
func startGroup(cmd *exec.Cmd, signal string) (*Group, error) {
	guard := &exec.Cmd{Path: "/bin/sh", Args: []string{"mrt-guard", "-c", guardScript, "mrt-guard", signal}, Env: []string{}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, fmt.Errorf("starting the guard of a child process: %w", err)
	}
	g := &Group{cmd: cmd, guard: guard, lifeline: lifeline, exited: make(chan struct{})}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.Kill()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // State has the outcome
		g.Kill()
		close(g.exited)
	}()
	return g, nil
}

// Kill kills the whole group.
func (g *Group) Kill() {
	// Until the guard is reaped, no other group can get its number.
	g.killOnce.Do(func() {
		_ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL)
		if g.cmd.Process != nil {
			_ = g.cmd.Process.Kill() // in case it left the group
		}
		_ = g.lifeline.Close()
		_ = g.guard.Wait()
	})
}

// Signal sends a signal to the process alone.
func (g *Group) Signal(s os.Signal) { _ = g.cmd.Process.Signal(s) }

// Exited is closed once the process has ended and the rest of its group is killed.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// State says how the process ended. It is valid after Exited.
func (g *Group) State() *os.ProcessState { return g.cmd.ProcessState }

// EndWithin gives the process some time to end by itself.
func (g *Group) EndWithin(grace time.Duration) {
	timer := time.AfterFunc(grace, g.Kill)
	<-g.exited
	timer.Stop()
}

// howEnded describes a process's end, as the predicate of a sentence.
func howEnded(state *os.ProcessState) string {
	status, _ := state.Sys().(syscall.WaitStatus)
	switch {
	case status.Signaled() && status.Signal() == syscall.SIGKILL:
		return "was killed by SIGKILL (if memory ran out, raise runtime.task_memory)"
	case status.Signaled():
		return fmt.Sprintf("was killed by signal %d (%s)", status.Signal(), status.Signal())
	}
	return fmt.Sprintf("exited with status %d", state.ExitCode())
}

// startWithOutput starts cmd with its stderr, and its stdout unless that is taken, in the pipe that it returns.
func startWithOutput(cmd *exec.Cmd, signal string) (*Group, io.ReadCloser, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if cmd.Stderr = w; cmd.Stdout == nil {
		cmd.Stdout = w
	}
	g, err := startGroup(cmd, signal)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	go func() {
		// A daemon that left the group may hold the pipe open for ever.
		<-g.exited
		_ = r.SetReadDeadline(time.Now().Add(time.Second))
	}()
	return g, r, nil
}

// StartPiped starts cmd with a pipe to its stdin, and one from its stderr and, unless that is taken, its stdout.
// If the host dies, the process gets the signal of this name.
func StartPiped(cmd *exec.Cmd, signal string) (g *Group, stdin *os.File, output io.ReadCloser, err error) {
	r, stdin, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	cmd.Stdin = r
	g, output, err = startWithOutput(cmd, signal)
	if _ = r.Close(); err != nil {
		return nil, nil, nil, errors.Join(err, stdin.Close())
	}
	return g, stdin, output, nil
}

// Output runs cmd to its end, or until stop is closed, and returns the end of what it printed.
func Output(cmd *exec.Cmd, stop <-chan struct{}) (string, error) {
	g, output, err := startWithOutput(cmd, "KILL")
	if err != nil {
		return "", err
	}
	go func() {
		select {
		case <-stop:
			g.Kill()
		case <-g.exited:
		}
	}()
	var t Tail
	_, _ = io.Copy(&t, output)
	_ = output.Close()
	if <-g.exited; !g.State().Success() {
		err = errors.New(howEnded(g.State()))
	}
	return t.String(), err
}
