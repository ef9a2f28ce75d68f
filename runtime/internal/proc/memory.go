package proc

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemory returns the most bytes that a running process has had resident, or 0 where the system does not tell.
func PeakMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "\nVmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}
