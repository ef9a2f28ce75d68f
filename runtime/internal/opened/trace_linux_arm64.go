package opened

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

// plainCalls take no folder to start from.
var plainCalls []tracedCall

const statAt = unix.SYS_FSTATAT
