// Package disk is the one door through which mrt reaches its work directory and
// its output. It adds the remedy to a full disk's error, and lets tests fail any
// chosen operation.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// A Fault is asked before each operation, which fails with the error it returns.
type Fault func(op, path string) error

var fault atomic.Pointer[Fault]

// Inject installs f for the whole process, until restore is called. It is for tests.
func Inject(f Fault) (restore func()) {
	fault.Store(&f)
	return func() { fault.Store(nil) }
}

// Do runs one file operation, named op, on path.
func Do(op, path string, run func() error) error {
	if f := fault.Load(); f != nil {
		if err := (*f)(op, path); err != nil {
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
func MkdirAll(path string) error {
	return Do("mkdir", path, func() error { return os.MkdirAll(path, 0o777) })
}

// MkdirPrivate makes a directory that only its owner can enter, or closes one that was made open.
func MkdirPrivate(path string) error {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return Do("mkdir", path, func() error {
		err := os.Mkdir(path, 0o700)
		if errors.Is(err, fs.ErrExist) {
			_ = os.Chmod(path, 0o700) // it may be another user's, or on a file system without modes
			return nil
		}
		return err
	})
}

// Rename renames a file or directory.
func Rename(from, to string) error {
	return Do("rename", from, func() error { return os.Rename(from, to) })
}

// RemoveAll removes a file or a tree. A missing one is no error.
func RemoveAll(path string) error {
	return Do("remove", path, func() error { return os.RemoveAll(path) })
}

// ReadFile reads a whole file.
func ReadFile(path string) (data []byte, err error) {
	err = Do("read", path, func() error { data, err = os.ReadFile(path); return err })
	return data, err
}

// WriteFile writes a whole file, without syncing it.
func WriteFile(path string, data []byte) error {
	return Do("write", path, func() error { return os.WriteFile(path, data, 0o666) })
}

// Sync makes a file's contents, or a directory's entries, durable.
func Sync(path string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Copy copies a file to a new one.
func Copy(from, to string) error {
	src, err := Open(from)
	if err != nil {
		return err
	}
	defer src.Release()
	dst, err := Create(to)
	if err != nil {
		return err
	}
	err = Do("write", to, func() error { _, err := io.Copy(dst.os, src.os); return err })
	return errors.Join(err, dst.Close())
}

// LinkEntries makes a symbolic link in dir to each entry of from that dir lacks.
func LinkEntries(from, dir string) error {
	return Do("symlink", dir, func() error {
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
func Share(from, to string) error {
	if Do("link", from, func() error { return os.Link(from, to) }) == nil {
		return nil
	}
	return Copy(from, to)
}
