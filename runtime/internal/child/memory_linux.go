package child

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// fileInMemory returns a file that is never written to a disk, and so leaves nothing behind after a
// crash. It returns nil if the system has no such files.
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

// seesHostFiles reports whether the plugin is sure to be able to open the host's /proc/PID/fd. For that the plugin must see the same
// /proc, which a wrapper may change. The host must also be dumpable, which it is not if it is execute-only or setgid.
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

// allocate reserves a file's blocks without writing them, which is far quicker. It reports whether the file system could.
func allocate(f *os.File, size int) bool {
	return unix.Fallocate(int(f.Fd()), 0, 0, int64(size)) == nil
}
