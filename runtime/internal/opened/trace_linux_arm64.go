package opened

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

// plainCalls are the calls that take a path without a directory's descriptor. This architecture has none.
var plainCalls []tracedCall

const statAt = unix.SYS_FSTATAT
