// Package disk is how the runtime opens, reads, lists and changes the files of its work directory
// and its output. It adds the remedy to a full disk's error, and lets a test fail any chosen operation.
//
// It does not cover the user's own code and side files, the system's files (/proc, /sys,
// pipes and sockets), what child processes do, or looking up a file's metadata (stat, readlink and
// reading an ACL). TestFileOperationsGoThroughDisk lists each call that goes round it.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A FaultHook is called before each operation. If it returns an error, the operation fails with that error.
type FaultHook func(op, path string) error

// An FS performs file operations. Outside tests it is the zero value.
type FS struct{ Fault FaultHook }

// Do runs one file operation, named op, on path.
func (d FS) Do(op, path string, run func() error) error {
	if d.Fault != nil {
		if err := d.Fault(op, path); err != nil {
			return withRemedy(&fs.PathError{Op: op, Path: path, Err: err})
		}
	}
	return withRemedy(run())
}

func withRemedy(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("%w; free some space, or move runtime.work_dir or output.path to a larger disk", err)
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("%w; raise ulimit -n, or lower runtime.workers or shuffle.merge_factor", err)
	}
	return err
}

// MkdirAll makes a directory and its parents.
func (d FS) MkdirAll(path string) error {
	return d.Do("mkdir", path, func() error { return os.MkdirAll(path, 0o777) })
}

// MkdirPrivate makes a directory that only its owner can enter. If the directory exists, it tries to restrict its mode
// likewise.
func (d FS) MkdirPrivate(path string) error {
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return d.Do("mkdir", path, func() error {
		err := os.Mkdir(path, 0o700)
		if errors.Is(err, fs.ErrExist) {
			_ = os.Chmod(path, 0o700) // it may be another user's, or on a file system without modes
			return nil
		}
		return err
	})
}

// Mkdir makes a directory that must not exist yet.
func (d FS) Mkdir(path string, mode fs.FileMode) error {
	return d.Do("mkdir", path, func() error { return os.Mkdir(path, mode) })
}

// Chmod sets the mode of a file or directory.
func (d FS) Chmod(path string, mode fs.FileMode) error {
	return d.Do("chmod", path, func() error { return os.Chmod(path, mode) })
}

// Link gives a file a second name.
func (d FS) Link(from, to string) error {
	return d.Do("link", from, func() error { return os.Link(from, to) })
}

// ReadDir lists a directory, sorted by name.
func (d FS) ReadDir(path string) (entries []fs.DirEntry, err error) {
	err = d.Do("list", path, func() error { entries, err = os.ReadDir(path); return err })
	return entries, err
}

// WalkDir is [filepath.WalkDir]. A fault in listing a directory reaches visit as a real error would.
func (d FS) WalkDir(root string, visit fs.WalkDirFunc) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, walkErr error) error {
		if err := visit(path, entry, withRemedy(walkErr)); err != nil || walkErr != nil || !entry.IsDir() {
			return err
		}
		if fault := d.Do("list", path, func() error { return nil }); fault != nil {
			return cmp.Or(visit(path, entry, fault), fs.SkipDir)
		}
		return nil
	})
}

// Rename renames a file or directory.
func (d FS) Rename(from, to string) error {
	return d.Do("rename", from, func() error { return os.Rename(from, to) })
}

// RemoveAll removes a file or a tree. A missing one is no error.
func (d FS) RemoveAll(path string) error {
	return d.Do("remove", path, func() error { return os.RemoveAll(path) })
}

// ReadFile reads a whole file.
func (d FS) ReadFile(path string) (data []byte, err error) {
	err = d.Do("read", path, func() error { data, err = os.ReadFile(path); return err })
	return data, err
}

// WriteFile writes a whole file, without syncing it.
func (d FS) WriteFile(path string, data []byte) error {
	return d.Do("write", path, func() error { return os.WriteFile(path, data, 0o666) })
}

// Sync makes a file's contents, or a directory's entries, durable.
func (d FS) Sync(path string) error {
	f, err := d.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Copy copies a file to a new one.
func (d FS) Copy(from, to string) error { return d.CopyWithProgress(from, to, func() {}) }

// CopyWithProgress is like Copy, but calls grew each time that the new file has become longer.
func (d FS) CopyWithProgress(from, to string, grew func()) error {
	const chunk = 1 << 20
	src, err := d.Open(from)
	if err != nil {
		return err
	}
	defer src.Release()
	dst, err := d.Create(to)
	if err != nil {
		return err
	}
	err = d.Do("write", to, func() error {
		for {
			_, err := io.CopyN(dst.os, src.os, chunk)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			grew()
		}
	})
	return errors.Join(err, dst.Close())
}

// LinkEntries makes a symbolic link in dir to each entry of from that dir lacks.
func (d FS) LinkEntries(from, dir string) error {
	return d.Do("symlink", dir, func() error {
		entries, err := os.ReadDir(from)
		for _, e := range entries {
			if err := os.Symlink(filepath.Join(from, e.Name()), filepath.Join(dir, e.Name())); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return err
	})
}

// Share gives a file a second name, or a copy where the file system cannot link the two.
func (d FS) Share(from, to string) error {
	if d.Link(from, to) == nil {
		return nil
	}
	return d.Copy(from, to)
}
