package proc

import (
	"sync/atomic"
	"time"
)

// A Progress is a snapshot of a process's counters. Any difference from the previous snapshot counts as progress.
type Progress [4]uint64

// WatchProgress calls hung if, for the whole timeout, read returns the same snapshot and says that the host is waiting for the
// process. It counts its own ticks, so that time in which the host was suspended does not count.
func WatchProgress(timeout time.Duration, stop <-chan struct{}, read func() (now Progress, awaited bool), hung func()) {
	const ticks = 10
	if timeout <= 0 {
		return
	}
	ticker := time.NewTicker(max(timeout/ticks, time.Millisecond))
	defer ticker.Stop()
	var last Progress
	for still := 0; still < ticks; {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		still++
		if now, awaited := read(); !awaited || now != last {
			last, still = now, 0
		}
	}
	hung()
}

// Watch calls hung if a count stands still for the whole timeout.
func Watch(timeout time.Duration, stop <-chan struct{}, count *atomic.Uint64, hung func()) {
	WatchProgress(timeout, stop, func() (Progress, bool) { return Progress{count.Load()}, true }, hung)
}
