package child

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// sharedFile returns a file in memory, and the path by which a plugin opens it. It is never
// written to a disk, and nothing is left of it after a crash.
func sharedFile(string) (f *os.File, path string, err error) {
	fd, err := unix.MemfdCreate("mrt", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, "", os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "mapping"), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), nil
}

func releaseShared(f *os.File) { _ = f.Close() }
