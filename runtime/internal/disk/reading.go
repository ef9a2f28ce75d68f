package disk

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// A Reading is a file that is open only to be read at offsets. Every reduce task opens every map's run, and
// package os would spend five system calls on each to learn that it cannot be polled.
type Reading struct {
	fd   int
	path string
	fs   FS
}

// OpenReading opens a file, which must be released.
func (d FS) OpenReading(path string) (*Reading, error) {
	f := &Reading{path: path, fs: d}
	return f, f.do("open", func() (err error) {
		f.fd, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		return err
	})
}

func (f *Reading) do(op string, call func() error) error {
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

// Name returns the path that the file was opened by.
func (f *Reading) Name() string { return f.path }

// ReadAtLeast reads from an offset into p, and fails with [io.EOF] if it cannot have so many bytes.
func (f *Reading) ReadAtLeast(p []byte, at int64, least int) (n int, err error) {
	for n < least && err == nil {
		var more int
		if err = f.do("read", func() (err error) { more, err = syscall.Pread(f.fd, p[n:], at+int64(n)); return err }); err == nil && more == 0 {
			err = io.EOF
		}
		n += max(more, 0)
	}
	return n, err
}

// Size returns the file's length, or 0 if that cannot be had.
func (f *Reading) Size() int64 {
	var stat syscall.Stat_t
	_ = syscall.Fstat(f.fd, &stat)
	return stat.Size
}

// Release closes the file. It may be called again.
func (f *Reading) Release() {
	_ = syscall.Close(f.fd) // only read
	f.fd = -1
}
