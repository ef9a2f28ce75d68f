package opened

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// plainCalls take no folder to start from.
var plainCalls = []tracedCall{
	{unix.SYS_OPEN, opening}, {unix.SYS_RENAME, renaming},
	{unix.SYS_STAT, looking}, {unix.SYS_LSTAT, looking}, {unix.SYS_ACCESS, looking}, {unix.SYS_READLINK, looking},
}

const statAt = unix.SYS_NEWFSTATAT
