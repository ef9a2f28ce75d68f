//go:build !purego

package sdk

import "golang.org/x/sys/cpu"

// spacesIn64 returns a mask with bit i set if text[i] is a space.
//
//go:noescape
func spacesIn64(text *[64]byte) uint64

// spaceMask is spaceMaskPortably with vector instructions.
func spaceMask(text []byte, base int) uint64 {
	switch left := len(text) - base; {
	case !cpu.X86.HasSSSE3:
		return spaceMaskPortably(text, base)
	case left >= 64:
		return spacesIn64((*[64]byte)(text[base:]))
	case len(text) >= 64: // back up to end with the text, and shift out what has been seen
		return spacesIn64((*[64]byte)(text[len(text)-64:]))>>(64-left) | 1<<left
	default:
		var padded [64]byte
		copy(padded[:], text)
		return spacesIn64(&padded) | 1<<left
	}
}
