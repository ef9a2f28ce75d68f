package hugepages

import "golang.org/x/sys/unix"

// Advise asks for huge pages if memory will be heavily used, since they avoid most of its page faults and TLB misses. It refuses
// them otherwise, since zeroing them would take longer than the work.
func Advise(memory []byte, wanted bool) {
	advice := unix.MADV_NOHUGEPAGE
	if wanted {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(memory, advice)
}
