package child

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// sharedFile returns a file to map, and the path by which the plugin opens it. Where it can, that
// is a file in memory, which is never written to a disk, and of which nothing is left after a crash.
func (c *connection) sharedFile(size int) (f *os.File, path string, err error) {
	if !c.seesHostFiles() {
		return c.fileBesideSocket(size)
	}
	fd, err := unix.MemfdCreate("mrt", unix.MFD_CLOEXEC)
	if err != nil {
		return c.fileBesideSocket(size)
	}
	f = os.NewFile(uintptr(fd), "mapping")
	if err := f.Truncate(int64(size)); err != nil {
		return nil, "", errors.Join(err, f.Close())
	}
	return f, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), nil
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
