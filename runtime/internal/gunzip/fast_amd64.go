//go:build !purego

package gunzip

import "golang.org/x/sys/cpu"

// decodeFast is a faster version of decode for the common codes. It leaves the end of a block, and any corrupt code, to decode.
func (f *inflater) decodeFast(limit int) {
	if cpu.X86.HasBMI2 {
		decodeFastBMI2(f, limit)
	}
}

//go:noescape
func decodeFastBMI2(f *inflater, limit int)
