package disk

import (
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync"
	"time"
)

// On some shared file systems, a lock is seen only on its own machine. So the holder also writes its host name into the
// locked file, and rewrites it every touchEvery. Other machines count the lock as held for presentFor after the last
// write, which allows for clocks that differ.
const (
	touchEvery = 10 * time.Second
	presentFor = time.Minute
)

// presenceNote is what a holder writes. The checksum keeps a damaged name from passing for another machine's.
func presenceNote(host string) string {
	return fmt.Sprintf("%s\ncrc32 %08x\n", host, crc32.ChecksumIEEE([]byte(host)))
}

// holderIn returns the host that a note names, and false if the note is damaged. The note may be followed by the
// remains of a longer one that it overwrote.
func holderIn(note string) (host string, ok bool) {
	host, _, _ = strings.Cut(note, "\n")
	// An earlier release, which may be running in the same directory, writes the name alone.
	nameAlone := note == host+"\n" && !strings.Contains(host, " ")
	return host, nameAlone || strings.HasPrefix(note, presenceNote(host))
}

// ShowPresence lets other machines see that the file's lock is held, until leave is called. It only adds to the lock,
// so it ignores errors.
func (f *File) ShowPresence() (leave func()) {
	host, _ := os.Hostname()
	note := []byte(presenceNote(host))
	touch := func() { _, _ = f.os.WriteAt(note, 0); _ = f.os.Sync() }
	_, _ = f.os.WriteAt(note, 0)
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
	var note [512]byte
	n, _ := f.os.ReadAt(note[:], 0)
	holder, sound := holderIn(string(note[:n]))
	host, _ := os.Hostname()
	info, err := f.os.Stat()
	return sound && holder != host && err == nil && time.Since(info.ModTime()) < presentFor
}
