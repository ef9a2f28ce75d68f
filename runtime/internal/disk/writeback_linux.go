package disk

import "golang.org/x/sys/unix"

// StartWriteback sends a written range on its way to the disk, so that a later Sync has little left to wait for.
func (f *File) StartWriteback(from, length int64) {
	_ = unix.SyncFileRange(int(f.os.Fd()), from, length, unix.SYNC_FILE_RANGE_WRITE) // only a hint
}
