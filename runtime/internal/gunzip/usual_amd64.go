//go:build !purego

package gunzip

import "golang.org/x/sys/cpu"

// decodeUsual takes the codes that decode would, more quickly. It leaves the end of a block to decode, and any code that is corrupt.
func (f *inflater) decodeUsual(limit int) {
	if cpu.X86.HasBMI2 {
		decodeUsualBMI2(f, limit)
	}
}

//go:noescape
func decodeUsualBMI2(f *inflater, limit int)
