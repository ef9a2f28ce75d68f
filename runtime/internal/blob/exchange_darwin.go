package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

func exchangePaths(a, b string) error { return renameWith(a, b, unix.RENAME_SWAP) }

func renameExclusive(from, to string) error { return renameWith(from, to, unix.RENAME_EXCL) }

func renameWith(from, to string, flags uint32) error {
	if err := unix.RenamexNp(from, to, flags); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
