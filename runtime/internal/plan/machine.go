package plan

import (
	"cmp"
	"math"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/mrt/mrt/runtime/spec"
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

// PodResources returns the workers, the CPU and the memory of a pod. Any that the spec leaves out is derived from the
// others.
func PodResources(s *spec.Spec) (workers int, cpu string, memory int64) {
	workers, cpu, memory = s.Runtime.Workers, s.Kubernetes.CPU, s.Runtime.Memory
	if workers <= 0 {
		number, milli := strings.CutSuffix(cpu, "m")
		cores, _ := strconv.ParseFloat(number, 64) // package spec has checked it
		if milli {
			cores /= 1000
		}
		workers = max(int(math.Ceil(cores)), 1)
	}
	if memory <= 0 {
		memory = int64(workers) << 30
	}
	return workers, cmp.Or(cpu, strconv.Itoa(workers)), memory
}
