// Package input lists a job's files, cuts them into splits and reads their records.
package input

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const (
	sampleSize = 1024 // bytes fingerprinted at each end of a file
	leaveAlone = "submit again once nothing rewrites, moves or removes it"
)

// A File is an input file as it was when it was listed.
type File struct {
	Path                      string // absolute; any bytes
	Size, ModTime, ChangeTime int64  // times in Unix nanoseconds
	Inode                     uint64
	Fingerprint               uint32 // of both ends of the listed bytes
	Errno                     uint16 // why it could not be read, or 0
	Content                   Codec  // what its first bytes say, whatever its name
	UTF16                     bool   // starts with a UTF-16 byte-order mark
	Opaque                    bool   // of the format "files": the mapper reads it, whatever it holds
}

// Compressed reports whether the file's suffix names a codec of mrt's or Hadoop's.
// Other formats, such as .xz, are planned as Hadoop plans them, and then refused by Check.
func (f *File) Compressed() bool {
	c := f.codec()
	return c != plain && c.readable() || c == snappyCodec || c == deflateCodec
}

// Splittable reports whether reading can start in the middle of the file.
func (f *File) Splittable() bool { return !f.Opaque && !f.UTF16 && !f.Compressed() }

// codec is what mrt must decode, going by the file's name.
func (f *File) codec() Codec {
	if f.Opaque {
		return plain
	}
	return codecOfName(f.Path)
}

func newFile(path string, info fs.FileInfo) File {
	stat := info.Sys().(*syscall.Stat_t)
	return File{Path: path, Size: info.Size(), ModTime: info.ModTime().UnixNano(), ChangeTime: changeTime(stat), Inode: stat.Ino}
}

// open does not block even if a FIFO has taken the file's place. Such an open fails on a file that
// is leased, as by Samba or an NFS server, but asks for the lease back, so it is tried again.
func (f *File) open() (*os.File, error) {
	const leaseLimit = time.Minute // by default, Linux takes a lease away after 45 seconds
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		file, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Since(start) > leaseLimit {
			return file, err
		}
	}
}

// A sample has room for both ends of a file.
type sample [2 * sampleSize]byte

// read returns the head of a file's first size bytes, followed by their tail.
func (s *sample) read(file io.ReaderAt, size int64) ([]byte, error) {
	n, err := file.ReadAt(s[:min(size, sampleSize)], 0)
	if tail := min(size-sampleSize, sampleSize); err == nil && tail > 0 {
		var m int
		m, err = file.ReadAt(s[n:][:tail], size-tail)
		n += m
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s[:n], err
}

// sniff notes what the file holds. It keeps a failure for Check, because a plan needs no contents.
func (f *File) sniff(scratch *sample) {
	var ends []byte
	file, err := f.open()
	if err == nil {
		ends, err = scratch.read(file, f.Size)
		_ = file.Close() // only read
	}
	if err != nil {
		errno := syscall.EIO
		errors.As(err, &errno)
		f.Errno = uint16(errno)
		return
	}
	f.Fingerprint, f.Content, f.UTF16 = crc32.ChecksumIEEE(ends), codecOfContent(ends), hasUTF16Mark(ends)
}

// verify fails unless the path still leads to the listed bytes. More may have been appended.
func (f *File) verify(opened io.ReaderAt, scratch *sample) error {
	now, err := f.restat()
	if err == nil && f.rewritten(now) {
		// An append sets the time just before the size, so a live log can look rewritten for a moment.
		time.Sleep(20 * time.Millisecond)
		now, err = f.restat()
	}
	switch {
	case err != nil:
		return err
	case now.Size < f.Size:
		return f.truncated()
	case f.rewritten(now):
		return f.modified()
	}
	ends, err := scratch.read(opened, f.Size)
	if err != nil {
		return accessError(f.Path, err)
	}
	if crc32.ChecksumIEEE(ends) != f.Fingerprint {
		return f.modified()
	}
	return nil
}

func (f *File) restat() (File, error) {
	info, err := os.Stat(f.Path)
	if err != nil {
		return File{}, accessError(f.Path, err)
	}
	now := newFile(f.Path, info)
	if now.Inode != f.Inode || !info.Mode().IsRegular() {
		return File{}, fault(f.Path, "replaced after it was listed; "+leaveAlone)
	}
	return now, nil
}

func (f *File) rewritten(now File) bool { return now.Size == f.Size && now.ModTime != f.ModTime }

func (f *File) truncated() error { return fault(f.Path, "truncated after it was listed; "+leaveAlone) }

func (f *File) modified() error {
	return fault(f.Path, "modified or replaced after it was listed; "+leaveAlone)
}
