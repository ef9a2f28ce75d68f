package child

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// fileInMemory returns a file that is never written to a disk, and of which nothing is left after a crash, or nil if the system gives none.
func fileInMemory(size int) (f *os.File, path string) {
	fd, err := unix.MemfdCreate("mrt", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, ""
	}
	f = os.NewFile(uintptr(fd), "mapping")
	if err := f.Truncate(int64(size)); err != nil {
		_ = f.Close()
		return nil, ""
	}
	return f, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
}

// seesHostFiles reports whether the plugin is sure to be able to open /proc/HOST/fd. That takes the
// host's view of /proc, which a wrapper may change, and a host that may be traced, which one
// that is execute-only or setgid may not.
func (c *connection) seesHostFiles() bool {
	if c.group == nil {
		return false
	}
	dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	self, _ := os.Readlink("/proc/self")
	running, _ := os.Stat(fmt.Sprintf("/proc/%d/exe", c.group.PID()))
	started, _ := os.Stat(c.config.Binary)
	return dumpable == 1 && self == strconv.Itoa(os.Getpid()) && os.SameFile(running, started)
}
