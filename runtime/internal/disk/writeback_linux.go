package disk

import "golang.org/x/sys/unix"

// StartWriteback starts writing a range of the file to the disk, so that a later Sync has little left to wait for.
func (f *File) StartWriteback(from, length int64) {
	_ = unix.SyncFileRange(int(f.os.Fd()), from, length, unix.SYNC_FILE_RANGE_WRITE) // only a hint
}

// Uncache drops the file's first length bytes from the page cache, as far as they have reached the disk.
func (f *File) Uncache(length int64) {
	if length > 0 { // to the kernel, 0 is the whole file
		_ = unix.Fadvise(int(f.os.Fd()), 0, length, unix.FADV_DONTNEED) // only a hint
	}
}
