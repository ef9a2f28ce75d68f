package disk

import (
	"io/fs"
	"syscall"
)

// ChangeTime returns when a file was last changed in any way. Unlike the time of modification, it cannot be put back.
func ChangeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
