//go:build !purego

package minhash

import "golang.org/x/sys/cpu"

// foldAVX2 takes 32 bytes at a time. It stops at the first other byte, or where fewer are left.
//
//go:noescape
func foldAVX2(to []byte, text string, nibbles *[2][16]byte) (n int)

// asciiNibbles has a bit for each high half of a byte in the place of its low half: first for the letters, and then for the other bytes of ASCII.
var asciiNibbles = func() (nibbles [2][16]byte) {
	for b, folded := range foldedBytes[:128] {
		if folded != 0 {
			nibbles[folded/otherByte][b&15] |= 1 << (b >> 4)
		}
	}
	return nibbles
}()

func foldASCII(to []byte, text string) (n int) {
	if cpu.X86.HasAVX2 {
		n = foldAVX2(to[:len(text)], text, &asciiNibbles)
	}
	return n + foldASCIIPortably(to[n:], text[n:])
}
