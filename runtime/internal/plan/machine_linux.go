package plan

import (
	"io/fs"
	"os"
	"path"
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

// cgroupLimit lowers memory to the least limit of this process's cgroup and those above it, in either version.
func cgroupLimit(root fs.FS, memory int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // none means no limit
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		name := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[fields[1]]
		for dir := path.Clean("/" + fields[2]); ; dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", fields[1], dir, name))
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
