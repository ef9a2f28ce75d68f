package task

import "golang.org/x/sys/unix"

// preferHugePages spares the hash table and the sort most of their page faults and TLB misses.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
