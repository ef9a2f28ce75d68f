package plan

import "golang.org/x/sys/unix"

func memoryAllowed() (int64, error) {
	memory, err := unix.SysctlUint64("hw.memsize")
	return int64(memory), err
}
