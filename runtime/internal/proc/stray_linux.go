package proc

import (
	"bytes"
	"errors"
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

// candidates returns the ids that the group's processes may have. Ids are given out in rising order, so after a short task only
// those since the group's own need a look, and not every process of a busy machine.
func (g *Group) candidates() (pids []int) {
	const (
		tooSoonToWrap = time.Second
		fewIDs        = 256
	)
	load, _ := os.ReadFile("/proc/loadavg") // it ends with the latest id
	latest, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	if first := g.cmd.Process.Pid; first <= latest && latest-first < fewIDs && time.Since(g.started) < tooSoonToWrap {
		for pid := first + 1; pid <= latest; pid++ {
			if !errors.Is(syscall.Tgkill(pid, pid, 0), syscall.ESRCH) { // most of the ids are threads', or no longer in use
				pids = append(pids, pid)
			}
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
	// An exec empties the environment for a moment, or cuts a read of it short, so the read is repeated. A
	// new daemon makes several execs in a row.
	for deadline := time.Now().Add(500 * time.Millisecond); ; time.Sleep(100 * time.Microsecond) {
		env, err := os.ReadFile(dir + "/environ")
		found := bytes.Contains(env, []byte(variable+"\x00"))
		if found || err != nil || !metExec(dir, len(env)) || time.Now().After(deadline) {
			return found
		}
	}
}

// metExec reports whether a read of so many bytes of a process's environment coincided with an exec. The process
// then has memory but no code yet, or a longer environment than was read.
func metExec(dir string, read int) bool {
	const vsize, startCode, envStart, envEnd = 20, 23, 47, 48 // counted from the field after the name: see proc_pid_stat(5)
	stat, _ := os.ReadFile(dir + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= envEnd || string(fields[vsize]) == "0" {
		return false
	}
	start, _ := strconv.ParseUint(string(fields[envStart]), 10, 64)
	end, _ := strconv.ParseUint(string(fields[envEnd]), 10, 64)
	return string(fields[startCode]) == "0" || uint64(read) < end-start
}

// killStray kills a marked process, and the process group that it leads, if any.
func killStray(pid int, mark string) {
	// The handle refers to one process for good, but the id may have passed to another before the handle
	// was made, so the mark is checked again.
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
