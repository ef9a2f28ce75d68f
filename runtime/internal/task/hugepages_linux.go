package task

import "golang.org/x/sys/unix"

// adviseHugePages says whether memory will be much used. Huge pages then spare the hash table and the sort most
// of their page faults and TLB misses. Otherwise clearing them would take longer than the work.
func adviseHugePages(memory []byte, wanted bool) {
	advice := unix.MADV_NOHUGEPAGE
	if wanted {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(memory, advice)
}
