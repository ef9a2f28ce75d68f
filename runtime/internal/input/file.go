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

	"github.com/mrt/mrt/plugin-sdk/wire/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

const (
	endSize    = 1024 // bytes fingerprinted at each end of a file
	leaveAlone = "submit again once nothing rewrites, moves or removes it"
)

func newFile(path string, info fs.FileInfo) desc.InputFile {
	stat := info.Sys().(*syscall.Stat_t)
	return desc.InputFile{Path: path, Size: info.Size(), ModTime: info.ModTime().UnixNano(), ChangeTime: disk.ChangeTime(info), Inode: stat.Ino}
}

// openListed does not block even if a FIFO has taken the file's place. Such an open fails on a file that
// is leased, as by Samba or an NFS server, but asks for the lease back, so it is tried again.
func openListed(f *desc.InputFile) (*os.File, error) {
	const leaseLimit = time.Minute // by default, Linux takes a lease away after 45 seconds
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		file, err := os.OpenFile(f.Location(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Since(start) > leaseLimit {
			return file, err
		}
	}
}

// A fileEnds has room for both ends of a file.
type fileEnds [2 * endSize]byte

// read returns the start of a file's first size bytes, followed by their end.
func (s *fileEnds) read(file io.ReaderAt, size int64) ([]byte, error) {
	n, err := file.ReadAt(s[:min(size, endSize)], 0)
	if tail := min(size-endSize, endSize); err == nil && tail > 0 {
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
func sniff(f *desc.InputFile, scratch *fileEnds) {
	var ends []byte
	file, err := openListed(f)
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
	f.Fingerprint, f.Content, f.UTF16 = crc32.ChecksumIEEE(ends), filetype.Of(f.Path, ends), filetype.HasUTF16Mark(ends)
	f.WindowLog = windowLog(f.Content, ends)
}

// verifyListed fails unless the path still leads to the listed bytes. More may have been appended.
func verifyListed(f *desc.InputFile, opened io.ReaderAt, scratch *fileEnds) error {
	now, err := restat(f)
	if err == nil && rewritten(f, now) {
		// An append sets the time just before the size, so a live log can look rewritten for a moment.
		time.Sleep(20 * time.Millisecond)
		now, err = restat(f)
	}
	switch {
	case err != nil:
		return err
	case now.Size < f.Size:
		return errTruncated(f)
	case rewritten(f, now):
		return errModified(f)
	}
	ends, err := scratch.read(opened, f.Size)
	if err != nil {
		return accessError(f.Path, err)
	}
	if crc32.ChecksumIEEE(ends) != f.Fingerprint {
		return errModified(f)
	}
	return nil
}

func restat(f *desc.InputFile) (desc.InputFile, error) {
	info, err := os.Stat(f.Location())
	if err != nil {
		return desc.InputFile{}, accessError(f.Path, err)
	}
	now := newFile(f.Path, info)
	if now.Inode != f.Inode || !info.Mode().IsRegular() {
		return desc.InputFile{}, fault(f.Path, "replaced after it was listed; "+leaveAlone)
	}
	return now, nil
}

func rewritten(f *desc.InputFile, now desc.InputFile) bool {
	return now.Size == f.Size && now.ModTime != f.ModTime
}

func errTruncated(f *desc.InputFile) error {
	return fault(f.Path, "truncated after it was listed; "+leaveAlone)
}

func errModified(f *desc.InputFile) error {
	return fault(f.Path, "modified or replaced after it was listed; "+leaveAlone)
}
