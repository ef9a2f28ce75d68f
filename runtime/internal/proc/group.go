// Package proc starts process groups that cannot outlive the host, and watches them.
package proc

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// markName is an environment variable whose value identifies one group. Every process that user code starts inherits it, and so can be
// found even after it has left the process group, as timeout, setsid and daemons do. Such a process is called a stray.
const markName = "MRT_GROUP"

// A Group is a process, and all that it starts, which cannot outlive the host.
type Group struct {
	cmd     *exec.Cmd
	mark    string // NAME=value, or empty
	started time.Time
	exited  chan struct{}

	mu    sync.Mutex
	guard *guard // nil once all are killed
}

// startGroup starts cmd, whose standard streams must be files or nil. The group gets the signal when the host dies.
func startGroup(cmd *exec.Cmd, signal string, start Starter) (g *Group, err error) {
	g = &Group{cmd: cmd, started: time.Now(), exited: make(chan struct{})}
	// Only a group that is to be killed needs a mark. A program that gets a milder signal is trusted to end what it started.
	if signal == "KILL" {
		g.mark = markName + "=" + rand.Text()
		cmd.Env = append(cmd.Environ(), g.mark)
	}
	if g.guard, err = startGuard(signal, g.mark); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.shell.Process.Pid}
	if err := start(cmd); err != nil {
		g.guard.killGroup()
		return nil, err
	}
	go func() {
		awaitExit(cmd.Process.Pid)
		_ = cmd.Wait() // State has the outcome
		g.killMembers()
		close(g.exited)
	}()
	return g, nil
}

// killMembers kills what is still in the process group, once the main process has ended. A stray may be writing
// the rest of the output, so it lives until Kill, under a new guard.
func (g *Group) killMembers() {
	g.mu.Lock()
	defer g.mu.Unlock()
	members := g.guard
	if members == nil {
		return
	}
	g.guard = nil
	if g.mark != "" && len(g.strays()) > 0 {
		g.guard, _ = startGuard("KILL", g.mark) // if this fails, Kill still finds the strays
	}
	members.killGroup()
}

// Kill kills the process and all that it started.
func (g *Group) Kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.cmd.Process.Kill()
	// The guard goes last, in case the host dies meanwhile.
	g.killStrays()
	if g.guard != nil {
		g.guard.killGroup()
		g.guard = nil
	}
}

// killStrays searches until it finds nothing new, since a process may fork before it is killed.
func (g *Group) killStrays() {
	killed := map[int]bool{}
	for g.mark != "" {
		found := slices.DeleteFunc(g.strays(), func(pid int) bool { return killed[pid] })
		if len(found) == 0 {
			g.mark = "" // no process is left to inherit it
		}
		for _, pid := range found {
			killStray(pid, g.mark)
			killed[pid] = true
		}
	}
}

// PID returns the id of the process.
func (g *Group) PID() int { return g.cmd.Process.Pid }

// Signal sends a signal to the process alone.
func (g *Group) Signal(s os.Signal) { _ = g.cmd.Process.Signal(s) }

// Exited is closed once the process has ended and the rest of its process group is killed.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// State says how the process ended. It is valid after Exited.
func (g *Group) State() *os.ProcessState { return g.cmd.ProcessState }

// EndWithin waits for the process to end, and kills it if that takes longer than grace.
func (g *Group) EndWithin(grace time.Duration) {
	timer := time.AfterFunc(grace, g.Kill)
	<-g.exited
	timer.Stop()
}

// HowEnded says how a process ended, in words that follow its name, such as "exited with status 1".
func HowEnded(state *os.ProcessState) string {
	status, _ := state.Sys().(syscall.WaitStatus)
	switch {
	case status.Signaled() && status.Signal() == syscall.SIGKILL:
		return "was killed by SIGKILL (if memory ran out, raise runtime.task_memory)"
	case status.Signaled():
		return fmt.Sprintf("was killed by signal %d (%s)", status.Signal(), status.Signal())
	}
	return fmt.Sprintf("exited with status %d", state.ExitCode())
}

// startWithOutput is [StartThrough] with [exec.Cmd.Start].
func startWithOutput(cmd *exec.Cmd, signal string) (*Group, *Pipe, error) {
	return StartThrough((*exec.Cmd).Start, cmd, signal)
}

// A Starter takes the place of [exec.Cmd.Start].
type Starter func(*exec.Cmd) error

// StartThrough starts cmd in a new group, by calling start. The pipe carries its stderr, and its stdout unless cmd
// has one already. Closing the pipe after the process has ended kills the processes that it detached. If the host
// dies, the group gets the signal of the given name.
func StartThrough(start Starter, cmd *exec.Cmd, signal string) (*Group, *Pipe, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	cmd.Stderr = w
	if cmd.Stdout == nil {
		cmd.Stdout = w
	}
	g, err := startGroup(cmd, signal, start)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	go func() {
		// A daemon that left the group may hold the pipe open for ever.
		<-g.exited
		_ = r.SetReadDeadline(time.Now().Add(time.Second))
	}()
	return g, &Pipe{file: r, group: g}, nil
}

// StartPiped starts cmd with a pipe to its stdin, and one from its stderr and, unless that is taken, its stdout.
// If the host dies, the process gets the signal of this name.
func StartPiped(cmd *exec.Cmd, signal string) (g *Group, stdin *os.File, output *Pipe, err error) {
	r, stdin, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	cmd.Stdin = r
	g, output, err = startWithOutput(cmd, signal)
	_ = r.Close()
	if err != nil {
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
	<-g.exited
	_ = output.Close()
	if !g.State().Success() {
		err = errors.New(HowEnded(g.State()))
	}
	return t.String(), err
}
