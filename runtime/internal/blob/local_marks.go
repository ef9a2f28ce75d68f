package blob

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Each file that a commit writes has a mark, which no reader of the output sees. The mark is an extended attribute that holds the file's
// name in the output, so a copy under another name counts as unmarked. A mark on _SUCCESS says that all the other files have theirs.
const markName = "user.mrt.name"

func hasMark(file, name string) bool {
	value := make([]byte, len(name))
	n, err := unix.Lgetxattr(file, markName, value)
	return err == nil && string(value[:n]) == name
}

// mark leaves an already marked file alone, since a new change time would count as a change of a later job's input.
func (c *localClaim) mark(file, name string) error {
	if hasMark(file, name) {
		return nil
	}
	return c.files.Do("mark", file, func() error { return unix.Lsetxattr(file, markName, []byte(name), 0) })
}

// markAll marks the staged files, and those of an earlier output that will stay. It reports whether it could.
func (c *localClaim) markAll(d Draft) bool {
	for _, f := range d.Files {
		if c.mark(c.stagedPath(f.Name), f.Name) != nil {
			return false
		}
	}
	for _, name := range d.Kept {
		if c.mark(filepath.Join(c.dir, name), name) != nil {
			return false
		}
	}
	return c.mark(c.stagedPath(SuccessName), SuccessName) == nil
}
