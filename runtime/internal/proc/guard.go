package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// guardScript waits for the end of its input, which comes when the host dies, however it dies. It then kills the processes that carry
// the mark $2, and sends signal $1 to its own group. Unlike a parent-death signal, this reaches grandchildren too, and works on macOS.
// It searches several times, since a process may fork during a search, and has no visible environment during an exec.
const guardScript = `trap '' HUP INT QUIT TERM; read -r _
[ -n "$2" ] && for round in 1 2 3 4 5; do
	for file in $(grep -lsF "$2" /proc/[0-9]*/environ); do
		pid=${file#/proc/}; pid=${pid%/environ}
		kill -KILL "-$pid"; kill -KILL "$pid"
	done
done
kill -s "$1" 0`

// A guard leads a process group, and ends it if the host dies.
type guard struct {
	shell    *exec.Cmd
	lifeline io.Closer
}

func startGuard(signal, mark string) (*guard, error) {
	shell := &exec.Cmd{
		// BusyBox is a shell only under the name sh.
		Path: "/bin/sh", Args: []string{"sh", "-c", guardScript, "mrt-guard", signal, mark},
		Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	lifeline, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("starting the guard of a child process: %w", err)
	}
	return &guard{shell, lifeline}, nil
}

// killGroup kills the guard and its group, and must be called only once. The kill is safe because no other
// group can get the guard's number until the guard is reaped.
func (g *guard) killGroup() {
	_ = syscall.Kill(-g.shell.Process.Pid, syscall.SIGKILL)
	_ = g.lifeline.Close()
	_ = g.shell.Wait()
}
