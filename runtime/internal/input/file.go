// Package input lists a job's files, cuts them into splits and reads their records.
package input

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

const (
	endSize    = 1024 // bytes fingerprinted at each end of a file
	leaveAlone = "submit again once nothing rewrites, moves or removes it"
)

func newFile(path string, info fs.FileInfo) desc.InputFile {
	if blob.IsObject(path) {
		ref := blob.RefOf(path, info)
		// Only a read tells whether an archived object has been restored.
		return desc.InputFile{
			Path: path, Size: ref.Size, ModTime: info.ModTime().UnixNano(), Version: ref.Version,
			Sequential: ref.Sequential, Unsized: ref.Unsized, Unsniffed: !blob.IsArchived(info),
		}
	}
	stat := info.Sys().(*syscall.Stat_t)
	return desc.InputFile{Path: path, Size: info.Size(), ModTime: info.ModTime().UnixNano(), ChangeTime: disk.ChangeTime(info), Inode: stat.Ino}
}

func refOf(f *desc.InputFile) blob.Ref {
	return blob.Ref{Path: f.Location(), Size: f.Size, Version: f.Version, Sequential: f.Sequential, Unsized: f.Unsized}
}

// openListed opens a file for a few reads.
func openListed(ctx context.Context, f *desc.InputFile) (blob.File, error) {
	return blob.New(ctx, disk.FS{}, 0).Open(refOf(f))
}

// An endsBuffer has room for both ends of a file.
type endsBuffer [2 * endSize]byte

// read returns the start of a file's first size bytes, followed by their end.
func (s *endsBuffer) read(file io.ReaderAt, size int64) ([]byte, error) {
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

// sniff records the file's type and fingerprint. If a local file cannot be read, it stores the error in the file for [Check],
// because a plan can be made without the contents.
func sniff(ctx context.Context, f *desc.InputFile, buffer *endsBuffer) error {
	file, err := openListed(ctx, f)
	if err == nil {
		err = sniffOpen(f, file, buffer)
		file.Release()
	}
	if err != nil && blob.IsObject(f.Path) {
		return accessError(f.Path, err)
	} else if err != nil {
		errno := syscall.EIO
		errors.As(err, &errno)
		f.Errno = uint16(errno)
	}
	return nil
}

func sniffOpen(f *desc.InputFile, file blob.File, buffer *endsBuffer) error {
	size := f.Size
	if blob.IsObject(f.Path) { // an object's version serves as its fingerprint, so only its start is needed
		size = min(size, endSize)
	}
	ends, err := buffer.read(file, size)
	if err != nil {
		return err
	}
	f.Fingerprint, f.Content, f.UTF16 = crc32.ChecksumIEEE(ends), filetype.Of(blob.WithoutQuery(f.Path), ends), filetype.HasUTF16Mark(ends)
	if f.Binary {
		f.Content, f.UTF16 = packingOf(blob.WithoutQuery(f.Path), ends), false
	}
	f.WindowLog, f.Unsniffed = windowLog(f.Content, ends), false
	return nil
}

// verifyListed fails unless the path still leads to the listed bytes. More may have been appended.
func verifyListed(f *desc.InputFile, opened io.ReaderAt, buffer *endsBuffer) error {
	if blob.IsObject(f.Path) { // each read has checked the object's version
		return nil
	}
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
	ends, err := buffer.read(opened, f.Size)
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
	if f.Inode != 0 && now.Inode != f.Inode || !info.Mode().IsRegular() {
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

// Verify fails if a file that its mapper has opened by itself is no longer as it was listed. More may have been appended.
func Verify(ctx context.Context, f *desc.InputFile) error {
	file, err := openListed(ctx, f)
	if err != nil {
		return accessError(f.Path, err)
	}
	defer file.Release()
	return verifyListed(f, file, new(endsBuffer))
}
