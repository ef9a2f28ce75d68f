//go:build !purego

package jsonscan

import "golang.org/x/sys/cpu"

//go:noescape
func markBlocksAVX2(stops, text []byte) (high bool)

func markBlocks(stops, text []byte) (high bool) {
	if cpu.X86.HasAVX2 {
		return markBlocksAVX2(stops, text)
	}
	return markBlocksPortably(stops, text)
}
