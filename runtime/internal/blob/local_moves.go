package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const ownerWrites = 0o200

func (c *localClaim) plan(r Replacement) (*journal, error) {
	j := &journal{Opening: c.linked, OneRename: slices.Equal(r.Names, []string{Whole})}
	if j.OneRename {
		m := c.moveOf(Whole)
		m.New = len(r.Old) == 0
		j.Rounds = [][]move{{m}}
		return j, nil
	}
	slices.SortFunc(r.Old, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	isListed := func(name string) bool {
		_, found := slices.BinarySearchFunc(r.Old, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
		return found
	}
	planned := map[string]bool{}
	publishing, removing := make([]move, 0, len(r.Names)), []move{}
	for _, name := range r.Names {
		for !isListed(path.Dir(name)) { // a new folder is moved as a whole, with all that is in it
			name = path.Dir(name)
		}
		// If a path exists but is not listed, the file system takes it for another key's folder, which replacing it would delete.
		if !isListed(name) && exists(filepath.Join(c.dir, name)) {
			return nil, errSameFolder(name)
		}
		switch m := c.moveOf(name); {
		case planned[name]:
		case m.Action == publish:
			publishing = append(publishing, m)
		case isListed(name):
			removing = append(removing, m)
		}
		planned[name] = true
	}
	// Removals come second, or they would delete a parent folder that is only briefly empty.
	j.Rounds = [][]move{publishing, removing, {c.moveOf(SuccessName)}}
	for m := range j.moves {
		if err := c.makeMovable(m); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// makeMovable refuses a read-only folder in the output, and makes staged ones writable, before the journal is stored. A rename
// writes to both parents, and to a folder that it moves.
func (c *localClaim) makeMovable(m move) error {
	final := filepath.Join(c.dir, m.Name)
	for _, dir := range []string{filepath.Dir(final), final} {
		if isDirectory(dir) && errors.Is(unix.Access(dir, unix.W_OK), fs.ErrPermission) {
			return fmt.Errorf("%s is read-only, and the job would change it; make it writable, and submit again", dir)
		}
	}
	// A new folder may have been given the permissions of a read-only one.
	for staged := filepath.Join(c.staging(), m.Staged); staged != c.parent(); staged = filepath.Dir(staged) {
		if info, err := os.Lstat(staged); err == nil && info.IsDir() && info.Mode()&ownerWrites == 0 {
			if err := c.files.Chmod(staged, info.Mode()&permissionBits|ownerWrites); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *localClaim) moveOf(name string) move {
	m := move{Action: publish, Name: name, Staged: c.stagedName(name)}
	switch info, err := os.Lstat(filepath.Join(c.staging(), m.Staged)); {
	case errors.Is(err, fs.ErrNotExist):
		return move{Action: remove, Name: name}
	case err == nil && info.IsDir():
		m.Inode = statOf(info).Ino
	}
	return m
}

// stateOf compares inodes, since after an exchange the staged path holds the old folder. A staged path that is missing has been renamed.
func (c *localClaim) stateOf(_ context.Context, m move) (publishState, error) {
	staged := filepath.Join(c.staging(), m.Staged)
	info, err := os.Lstat(staged)
	switch {
	case err != nil && exists(staged):
		return pending, err
	case err == nil && (m.Inode == statOf(info).Ino || m.Inode == 0 && !info.IsDir()):
		return pending, nil
	}
	return published, nil
}

func (c *localClaim) carryOut(ctx context.Context, moves []move) (err error) {
	changed := map[string]bool{}
	for _, m := range moves {
		staged, final := filepath.Join(c.staging(), m.Staged), filepath.Join(c.dir, m.Name)
		switch m.Action {
		case detach:
			err = c.detach(ctx, m)
		case attach:
			_ = c.files.Link(staged, m.Source) // this fails if the source still exists, and a part that is not restored is made again
		case remove:
			final, err = c.withdraw(final)
			changed[filepath.Dir(final)] = true
		case publish:
			var p publishState
			if m.Name == Whole {
				return c.publishWhole(m)
			} else if p, err = c.stateOf(ctx, m); err == nil && p == pending {
				err = c.replace(staged, final, c.discarded())
			}
			changed[filepath.Dir(final)] = true
		}
		if err != nil {
			return err
		}
	}
	for folder := range changed {
		if err := c.syncDirectory(folder); err != nil && exists(folder) {
			return err
		}
	}
	return nil
}

// discarded returns a new path for an old folder, which is deleted along with the staging directory.
func (c *localClaim) discarded() string { return filepath.Join(c.staging(), ".old-"+rand.Text()) }

// withdraw atomically takes a file or a folder out of the output, and then removes its empty parents. It returns the
// outermost path that it removed.
func (c *localClaim) withdraw(final string) (string, error) {
	if exists(final) {
		if err := errors.Join(c.files.MkdirAll(c.staging()), c.files.Rename(final, c.discarded())); err != nil {
			return final, err
		}
	}
	for parent := filepath.Dir(final); parent != c.dir; parent = filepath.Dir(parent) {
		if err := c.removeIfEmpty(parent); errors.Is(err, fs.ErrExist) {
			break
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return final, err
		}
		final = parent
	}
	return final, nil
}

// publishWhole renames the whole output into place, and undoes the rename if it cannot be made durable.
func (c *localClaim) publishWhole(m move) error {
	staged := filepath.Join(c.staging(), m.Staged)
	var err error
	if m.New {
		err = c.renameNew(staged, c.dir)
	} else {
		err = c.replace(staged, c.dir, c.retired())
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return ErrLateArrival
	case err != nil && exists(c.retired()):
		return fmt.Errorf("%w; the earlier output is kept in %s until it can be put back", err, c.retired())
	case err != nil:
		return err
	}
	err = c.syncDirectory(c.parent())
	if c.isSynced = err == nil; c.isSynced {
		return nil
	}
	if c.unpublish(staged, m.New) {
		return err
	}
	// The new output is complete and in place, so the commit has succeeded. The old output is kept until a sync succeeds.
	return nil
}

// unpublish puts a published output back in staging, and reports whether it could.
func (c *localClaim) unpublish(staged string, wasNew bool) bool {
	switch {
	case exists(staged):
		return c.exchange(staged, c.dir) == nil
	case wasNew, exists(c.retired()):
		return c.renameNew(c.dir, staged) == nil
	}
	return false // a single file has replaced the old one
}

// replace renames a file or a folder onto another. Where two cannot be exchanged, it first moves the old one aside.
func (c *localClaim) replace(staged, final, aside string) error {
	if exists(final) && (isDirectory(final) || isDirectory(staged)) {
		if err := c.exchange(staged, final); !isUnsupported(err) {
			return err
		}
		if err := c.renameNew(final, aside); err != nil {
			return err
		}
	}
	if err := c.files.MkdirAll(filepath.Dir(final)); err != nil {
		return err
	}
	return c.files.Rename(staged, final)
}

func (c *localClaim) exchange(staged, final string) error {
	return c.files.Do("exchange", final, func() error { return exchangePaths(staged, final) })
}

// clear removes the leftovers of a commit. If the old output was moved aside and the new one is still staged, it
// first puts the old one back.
func (c *localClaim) clear(context.Context) error {
	leftovers := slices.DeleteFunc([]string{c.sourceListV1(), c.journal(), c.draft(), c.retired(), c.staging()}, func(path string) bool { return !exists(path) })
	if len(leftovers) == 0 {
		return nil
	}
	if exists(c.staging()) && exists(c.retired()) {
		if err := c.renameNew(c.retired(), c.dir); err != nil {
			return fmt.Errorf("cannot put back the earlier output: %w; it is kept in %s: move that to a safe place", err, c.retired())
		}
	}
	// Without this sync, a power cut could undo a rename, and bring back a half-deleted directory as the output.
	if !c.isSynced && exists(c.dir) {
		if err := c.syncDirectory(c.parent()); err != nil {
			return err
		}
	}
	for _, leftover := range leftovers {
		if err := c.removeTree(leftover); err != nil {
			return fmt.Errorf("cannot clear away a leftover: %w; remove %s", err, leftover)
		}
	}
	return nil
}

// renameNew renames without replacing anything.
func (c *localClaim) renameNew(from, to string) error {
	err := c.files.Do("rename", from, func() error { return renameExclusive(from, to) })
	if isUnsupported(err) {
		// os.Rename looks for a directory first, and the kernel refuses to replace a file with one.
		return c.files.Rename(from, to)
	}
	return err
}

func (c *localClaim) removeIfEmpty(dir string) error {
	return c.files.Do("remove", dir, func() error { return syscall.Rmdir(dir) })
}

// syncDirectory ignores the error of network file systems that cannot sync a directory.
func (c *localClaim) syncDirectory(dir string) error {
	if err := c.files.Sync(dir); !isUnsupported(err) {
		return err
	}
	return nil
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}
