package disk

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// A File is an open file whose operations pass through [FS.Do].
type File struct {
	os     *os.File
	fs     FS
	locked atomic.Bool
}

// Open opens a file or directory for reading.
func (d FS) Open(path string) (*File, error) { return d.OpenFile(path, os.O_RDONLY, 0) }

// Create makes a file that must not exist yet, so that two writers never share one.
func (d FS) Create(path string) (*File, error) {
	return d.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// OpenFile is [os.OpenFile].
func (d FS) OpenFile(path string, flag int, perm os.FileMode) (*File, error) {
	f := File{fs: d}
	err := d.Do("open", path, func() (err error) { f.os, err = os.OpenFile(path, flag, perm); return err })
	if err != nil {
		return nil, err
	}
	return &f, nil
}

// Name returns the path that the file was opened by.
func (f *File) Name() string { return f.os.Name() }

// Stat describes the file.
func (f *File) Stat() (os.FileInfo, error) { return f.os.Stat() }

func (f *File) Read(p []byte) (n int, err error) {
	err = f.fs.Do("read", f.Name(), func() error { n, err = f.os.Read(p); return err })
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.fs.Do("read", f.Name(), func() error { n, err = f.os.ReadAt(p, at); return err })
	return n, err
}

func (f *File) Write(p []byte) (n int, err error) {
	err = f.fs.Do("write", f.Name(), func() error { n, err = f.os.Write(p); return err })
	return n, err
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(p []byte, at int64) (n int, err error) {
	err = f.fs.Do("write", f.Name(), func() error { n, err = f.os.WriteAt(p, at); return err })
	return n, err
}

// Sync makes what was written durable.
func (f *File) Sync() error { return f.fs.Do("sync", f.Name(), f.os.Sync) }

// Close closes a file that was written. Its error matters, since NFS reports lost writes only here.
func (f *File) Close() error {
	err := f.unlockAndClose()
	return f.fs.Do("close", f.Name(), func() error { return err })
}

// Release closes a file and ignores the error. It may be called after Close.
func (f *File) Release() { _ = f.unlockAndClose() }

// unlockAndClose unlocks explicitly, since a child process that is being started shares the descriptor, and so the
// lock, until it calls exec.
func (f *File) unlockAndClose() error {
	if f.locked.Swap(false) {
		_ = syscall.Flock(int(f.os.Fd()), syscall.LOCK_UN) // if this fails, closing releases the lock
	}
	return f.os.Close()
}

// TryLock takes the file's exclusive lock, or reports that another holds it. The lock
// lasts until the file is closed or its process dies.
func (f *File) TryLock() (bool, error) { return f.flock(syscall.LOCK_EX | syscall.LOCK_NB) }

// Lock waits for the file's exclusive lock.
func (f *File) Lock(ctx context.Context) error {
	for {
		if locked, err := f.TryLock(); locked || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Locked reports whether the file's exclusive lock is held elsewhere. It takes a shared lock, so any number of callers
// may ask at once.
func (f *File) Locked() (bool, error) {
	free, err := f.flock(syscall.LOCK_SH | syscall.LOCK_NB)
	return !free, err
}

func (f *File) flock(how int) (bool, error) {
	err := f.fs.Do("lock", f.Name(), func() error { return syscall.Flock(int(f.os.Fd()), how) })
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	if err == nil {
		f.locked.Store(true)
	}
	return err == nil, err
}
