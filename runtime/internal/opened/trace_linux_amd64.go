package opened

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

var openCalls = []uint32{unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_OPEN}
