package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A RandomReader is a file that is open only to be read at offsets. It avoids package os, which would spend five system
// calls on each open to learn that the file cannot be polled. That matters because every reduce task opens every map
// task's run.
type RandomReader struct {
	fd   int
	path string
	fs   FS
}

// OpenRandomReader opens a file, which must be released. It opens without blocking, in case a FIFO has taken the file's
// place. Such an open fails on a file that is leased, as by Samba or an NFS server. It also recalls the lease, so it is
// tried again.
func (d FS) OpenRandomReader(path string) (*RandomReader, error) {
	const leaseLimit = time.Minute // by default, Linux takes a lease away after 45 seconds
	f := &RandomReader{path: path, fs: d}
	return f, f.do("open", func() (err error) {
		for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
			f.fd, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
			if !errors.Is(err, syscall.EWOULDBLOCK) || time.Since(start) > leaseLimit {
				return err
			}
		}
	})
}

func (f *RandomReader) do(op string, call func() error) error {
	return f.fs.Do(op, f.path, func() error {
		err := call()
		for errors.Is(err, syscall.EINTR) {
			err = call()
		}
		if err != nil {
			return &fs.PathError{Op: op, Path: f.path, Err: err}
		}
		return nil
	})
}

// ReadAt implements [io.ReaderAt].
func (f *RandomReader) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		if err = f.do("read", func() (err error) { more, err = syscall.Pread(f.fd, p[n:], at+int64(n)); return err }); err == nil && more == 0 {
			err = io.EOF
		}
		n += max(more, 0)
	}
	return n, err
}

// OnDisk returns a duplicate of the descriptor, for a child process. The caller must close it.
func (f *RandomReader) OnDisk() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(f.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, withRemedy(&fs.PathError{Op: "dup", Path: f.path, Err: err})
	}
	return os.NewFile(uintptr(fd), f.path), nil
}

// Size returns the file's length, or 0 if that cannot be had.
func (f *RandomReader) Size() int64 {
	var stat syscall.Stat_t
	_ = syscall.Fstat(f.fd, &stat)
	return stat.Size
}

// Release closes the file. It may be called again.
func (f *RandomReader) Release() {
	_ = syscall.Close(f.fd) // the file was only read
	f.fd = -1
}
