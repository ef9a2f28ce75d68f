package plan

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func memoryAllowed() (int64, error) {
	var info syscall.Sysinfo_t
	if err := syscall.Sysinfo(&info); err != nil {
		return 0, err
	}
	return cgroupLimit(os.DirFS("/"), int64(info.Totalram)*int64(info.Unit)), nil
}

// cgroupLimit lowers memory to the smallest limit of this process's cgroup and its ancestors, in cgroup v1 or v2.
func cgroupLimit(root fs.FS, memory int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // without this file there is no limit
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		mount, name := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			mount, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if fields[1] != "" {
			continue
		}
		for dir := path.Clean("/" + fields[2]); ; dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join(mount, dir, name))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				memory = min(memory, limit)
			}
			if dir == "/" {
				break
			}
		}
	}
	return memory
}
