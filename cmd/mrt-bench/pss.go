package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// The pauses between samples. A sample walks the page tables of every process, so timed runs get few.
const (
	unwatched = 24 * time.Hour
	sparse    = 250 * time.Millisecond
	dense     = 5 * time.Millisecond
)

// watchMemory samples a process tree until peak is called. The peak is 0 without /proc, or if no sample fell in time.
func watchMemory(pid int, pause time.Duration) (peak func() int64) {
	stop, result := make(chan struct{}), make(chan int64)
	go func() {
		var most int64
		for {
			select {
			case <-stop:
				result <- most
				return
			case <-time.After(pause):
				most = max(most, treePSS(pid, childrenByParent()))
			}
		}
	}()
	return func() int64 {
		close(stop)
		return <-result
	}
}

type procEntry struct {
	pid int
	// sharesParent is set between fork and exec, when /proc may show the parent's memory a second time.
	sharesParent bool
}

// childrenByParent lists the running processes by their parent. It leaves out the go command, and with it the compiler
// and linker that it starts.
func childrenByParent() map[int][]procEntry {
	const forkedWithoutExec = 0x40
	children := map[int][]procEntry{}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat") // it may have ended
		nameEnd := bytes.LastIndexByte(stat, ')') + 1
		fields := strings.Fields(string(stat[nameEnd:]))
		if len(fields) < 7 || bytes.HasSuffix(stat[:nameEnd], []byte(" (go)")) {
			continue
		}
		parent, _ := strconv.Atoi(fields[1])
		flags, _ := strconv.ParseUint(fields[6], 10, 64)
		children[parent] = append(children[parent], procEntry{pid, flags&forkedWithoutExec != 0})
	}
	return children
}

func treePSS(root int, children map[int][]procEntry) (total int64) {
	for queue := []procEntry{{pid: root}}; len(queue) > 0; queue = append(queue[1:], children[queue[0].pid]...) {
		if p := queue[0]; !p.sharesParent {
			kib, _ := strconv.ParseInt(strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/smaps_rollup", p.pid), "Pss"), " kB"), 10, 64)
			total += kib << 10
		}
	}
	return total
}

// procField returns the value of the first "name: value" line of a file, or nothing.
func procField(path, name string) string {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
