package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

func exchangePaths(a, b string) error { return renameWith(a, b, unix.RENAME_EXCHANGE) }

func renameExclusive(from, to string) error { return renameWith(from, to, unix.RENAME_NOREPLACE) }

func renameWith(from, to string, flags uint) error {
	if err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
