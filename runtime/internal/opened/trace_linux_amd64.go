package opened

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// plainCalls are the calls that take a path without a directory's descriptor.
var plainCalls = []tracedCall{
	{unix.SYS_OPEN, opening}, {unix.SYS_RENAME, renaming},
	{unix.SYS_STAT, checking}, {unix.SYS_LSTAT, checking}, {unix.SYS_ACCESS, checking}, {unix.SYS_READLINK, checking},
}

const statAt = unix.SYS_NEWFSTATAT
