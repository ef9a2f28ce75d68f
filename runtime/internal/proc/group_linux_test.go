package proc

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Each of these leaves the process group, prints its id to stderr, and stays.
var escapes = map[string]string{
	"timeout":     `timeout 300 sh -c 'echo $$ >&2; exec sleep 300' & wait`,
	"setsid":      `setsid sh -c 'echo $$ >&2; exec sleep 300' & wait`,
	"double fork": `(setsid sh -c 'echo $$ >&2; exec sleep 300 <&- >&- 2>&-' &); exec sleep 300`,
	"parent gone": `setsid sh -c 'echo $$ >&2; exec sleep 300' & read -r _`,
	"no variable": `timeout 300 env -i sh -c 'echo $$ >&2; exec sleep 300' & wait`,
}

func startScript(t *testing.T, cmd *exec.Cmd) (*Group, *os.File, io.ReadCloser) {
	t.Helper()
	g, stdin, output, err := StartPiped(cmd, "KILL")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		g.Kill()
		_, _ = stdin.Close(), output.Close()
	})
	return g, stdin, output
}

func startEscape(t *testing.T, name string) (g *Group, stray int) {
	t.Helper()
	g, stdin, output := startScript(t, exec.Command("sh", "-c", escapes[name]))
	line, _ := bufio.NewReader(output).ReadString('\n')
	stray, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	if name == "parent gone" {
		_ = stdin.Close()
		<-g.Exited()
	}
	return g, stray
}

// isAlive takes a zombie for dead, since in a container nobody may reap an orphan.
func isAlive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

func awaitGone(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); isAlive(pid); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			t.Fatalf("process %d lives on", pid)
		}
	}
}

func TestStraysEndWithTheirOwnGroup(t *testing.T) {
	_, bystander := startEscape(t, "setsid")
	ends := map[string]func(*Group){
		"kill": (*Group).Kill,
		"kill much later": func(g *Group) {
			g.started = time.Time{}
			g.Kill()
		},
		// The guard sees its pipe close, and the lock keeps the host from doing anything more.
		"host dies": func(g *Group) {
			g.mu.Lock()
			defer g.mu.Unlock()
			_ = g.guard.lifeline.Close()
			awaitGone(t, g.guard.shell.Process.Pid)
		},
	}
	for name := range escapes {
		for how, end := range ends {
			t.Run(name+", "+how, func(t *testing.T) {
				g, stray := startEscape(t, name)
				end(g)
				awaitGone(t, stray)
				<-g.Exited()
			})
		}
	}
	if !isAlive(bystander) {
		t.Error("another group's process was killed")
	}
}

func TestDaemonThatHasJustStartedEnds(t *testing.T) {
	for range 50 {
		printed, err := Output(exec.Command("sh", "-c", `setsid env sleep 300 <&- >&- 2>&- & echo $!`), nil)
		daemon, parseErr := strconv.Atoi(strings.TrimSpace(printed))
		if err != nil || parseErr != nil {
			t.Fatal(printed, err)
		}
		awaitGone(t, daemon)
	}
}

func TestDetachedProcessMayFinishTheOutput(t *testing.T) {
	stdout, theirs, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stdout.Close() }()
	// The shell ends once cat has left the group.
	cmd := exec.Command("sh", "-c", `exec 3<&0 4>&1; detached=$(setsid sh -c 'exec cat <&3 >&4' &)`)
	cmd.Stdout = theirs
	g, stdin, _ := startScript(t, cmd)
	<-g.Exited()
	_, _ = stdin.WriteString("late")
	_, _ = stdin.Close(), theirs.Close()
	if got, err := io.ReadAll(stdout); string(got) != "late" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestGuardUnderBusyBox(t *testing.T) {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		t.Skip("busybox is not on PATH")
	}
	g, stray := startEscape(t, "setsid")
	g.mu.Lock()
	shell := g.guard.shell
	g.mu.Unlock()
	same := &exec.Cmd{Path: busybox, Args: shell.Args, Env: shell.Env, SysProcAttr: shell.SysProcAttr}
	err = same.Run()
	if same.ProcessState == nil || same.ProcessState.Exited() {
		t.Errorf("the guard did not kill its own group: %v", err)
	}
	awaitGone(t, stray)
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		if _, err := Output(exec.Command("/bin/true"), nil); err != nil {
			b.Fatal(err)
		}
	}
}
