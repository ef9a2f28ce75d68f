package disk

import (
	"os"
	"strings"
	"sync"
	"time"
)

// On some shared file systems a lock is local to its machine. So the holder also writes its host's name in the
// locked file, and touches that while it lives. The others give it a minute, which allows for clocks that differ.
const (
	touchEvery = 10 * time.Second
	presentFor = time.Minute
)

// ShowPresence lets other machines see that the file's lock is held, until leave is called. It is an extra, so it never fails.
func (f *File) ShowPresence() (leave func()) {
	host, _ := os.Hostname()
	touch := func() { _, _ = f.os.WriteAt([]byte(host+"\n"), 0); _ = f.os.Sync() }
	_, _ = f.os.WriteAt([]byte(host+"\n"), 0)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for wait := time.Second; ; wait = touchEvery {
			select {
			case <-stop:
				return
			case <-time.After(wait):
				touch()
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(stop)
		<-stopped
		_ = f.os.Truncate(0)
	})
}

// HeldElsewhere reports whether a process on another machine has lately shown its presence in the file.
func (f *File) HeldElsewhere() bool {
	var line [256]byte
	n, _ := f.os.ReadAt(line[:], 0)
	holder, _, whole := strings.Cut(string(line[:n]), "\n")
	host, _ := os.Hostname()
	info, err := f.os.Stat()
	return whole && holder != host && err == nil && time.Since(info.ModTime()) < presentFor
}
