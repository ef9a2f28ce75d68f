package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// strays returns the processes that carry the group's mark.
func (g *Group) strays() (marked []int) {
	for _, pid := range g.candidates() {
		if hasVariable(pid, g.mark) {
			marked = append(marked, pid)
		}
	}
	return marked
}

// candidates returns the ids that the group's processes may have. Ids are given out in turn, so
// a short task need not look at every process of a busy machine.
func (g *Group) candidates() (pids []int) {
	const (
		tooSoonToWrap = time.Second
		fewIDs        = 256
	)
	load, _ := os.ReadFile("/proc/loadavg") // it ends with the latest id
	latest, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	if first := g.cmd.Process.Pid; first <= latest && latest-first < fewIDs && time.Since(g.started) < tooSoonToWrap {
		for pid := first + 1; pid <= latest; pid++ {
			pids = append(pids, pid)
		}
		return pids
	}
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// hasVariable reports whether a process was started with a variable.
func hasVariable(pid int, variable string) bool {
	dir := "/proc/" + strconv.Itoa(pid)
	env, err := os.ReadFile(dir + "/environ")
	if err == nil && len(env) == 0 {
		// It is empty for a moment during an exec, which is just where a new daemon is.
		for deadline := time.Now().Add(500 * time.Millisecond); isInExec(dir) && time.Now().Before(deadline); {
			time.Sleep(100 * time.Microsecond)
		}
		env, _ = os.ReadFile(dir + "/environ")
	}
	return bytes.Contains(env, []byte(variable+"\x00"))
}

// isInExec reports whether a process has memory, and no code in it yet.
func isInExec(dir string) bool {
	const vsize, startCode = 20, 23 // counted from the field after the name: see proc_pid_stat(5)
	stat, _ := os.ReadFile(dir + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return len(fields) > startCode && string(fields[vsize]) != "0" && string(fields[startCode]) == "0"
}

// killStray kills a marked process, and the process group that it leads, if any.
func killStray(pid int, mark string) {
	// The handle stays with its process, so the mark is checked again in case the id has passed to another.
	process, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	if hasVariable(pid, mark) {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		_ = process.Kill()
	}
	_ = process.Release()
}
