package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// AwaitReadable parks the goroutine until fd is readable or hung up, and makes fd non-blocking. It returns at once if it
// cannot do that, so the caller must follow it with a blocking call of its own. That call alone would hold one of Go's few
// processors until the runtime noticed, which takes up to 20 ms.
func AwaitReadable(fd int) {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	_ = unix.SetNonblock(own, true) // otherwise Go does not poll it, and Read fails
	f := os.NewFile(uintptr(own), "")
	defer func() { _ = f.Close() }()
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Read(func(uintptr) (done bool) {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(own), Events: unix.POLLIN}}, 0)
			return ready > 0 || err != nil
		})
	}
}

// awaitExit is [AwaitReadable] for a child that has not been reaped.
func awaitExit(pid int) {
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		AwaitReadable(fd)
		_ = unix.Close(fd)
	}
}
