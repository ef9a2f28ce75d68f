package blob

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const (
	accessACL  = "system.posix_acl_access"
	defaultACL = "system.posix_acl_default"
)

// readACL returns nil if the path has no ACL of that kind.
func readACL(path, kind string) ([]byte, error) {
	size, err := unix.Lgetxattr(path, kind, nil)
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.EOPNOTSUPP) || err == nil && size == 0 {
		return nil, nil
	}
	acl := make([]byte, max(size, 0))
	if err == nil {
		size, err = unix.Lgetxattr(path, kind, acl)
	}
	if err != nil {
		return nil, &os.PathError{Op: "getxattr", Path: path, Err: err}
	}
	return acl[:size], nil
}

func writeACL(path, kind string, acl []byte) error {
	if acl == nil {
		return unix.Lremovexattr(path, kind)
	}
	return unix.Lsetxattr(path, kind, acl, 0)
}

// modeOfACL returns the permission bits that stand for an ACL.
func modeOfACL(acl []byte) fs.FileMode {
	// An ACL is a version and then entries, each a little-endian tag, permissions and id. A mask entry follows the
	// group's, and overrides it.
	const header, entry, owner, group, mask, other = 4, 8, 0x01, 0x04, 0x10, 0x20
	var mode fs.FileMode
	for at := header; at+entry <= len(acl); at += entry {
		switch rights := fs.FileMode(acl[at+2] & 7); acl[at] {
		case owner:
			mode |= rights << 6
		case group, mask:
			mode = mode&^0o070 | rights<<3
		case other:
			mode |= rights
		}
	}
	return mode
}
