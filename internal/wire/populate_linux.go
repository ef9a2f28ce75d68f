package wire

import "golang.org/x/sys/unix"

func populate(memory []byte) { _ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) } // only a hint
