package hugepages

import "golang.org/x/sys/unix"

// Advise says whether memory will be much used. Huge pages then spare most of its
// page faults and TLB misses. Otherwise clearing them would take longer than the work.
func Advise(memory []byte, wanted bool) {
	advice := unix.MADV_NOHUGEPAGE
	if wanted {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(memory, advice)
}
