package plan

import (
	"runtime"
	"syscall"
)

// A Machine is what a job may use.
type Machine struct {
	Cores     int
	Memory    int64
	OpenFiles int
}

// ThisMachine looks at the machine and at the limits that this process has on it.
func ThisMachine() (Machine, error) {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return Machine{}, err
	}
	memory, err := memoryAllowed()
	// GOMAXPROCS heeds the affinity mask and the cgroup's quota.
	return Machine{Cores: runtime.GOMAXPROCS(0), Memory: memory, OpenFiles: int(min(files.Cur, 1<<20))}, err
}
