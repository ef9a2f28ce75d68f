package child

import (
	"os"

	"golang.org/x/sys/unix"
)

// unreadBytes returns how many bytes wait in a pipe, or 0 once it is closed.
func unreadBytes(pipe *os.File) (bytes int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { bytes, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return bytes
}
