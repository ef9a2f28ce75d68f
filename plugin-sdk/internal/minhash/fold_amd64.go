//go:build !purego

package minhash

import "golang.org/x/sys/cpu"

// foldAVX2 folds 32 bytes at a time. It stops at the first otherByte, or where fewer than 32 are left.
//
//go:noescape
func foldAVX2(to []byte, text string, nibbles *[2][16]byte) (n int)

// asciiNibbles are two tables for VPSHUFB: one of the ASCII letters and digits, and one of the ASCII bytes that fold to
// otherByte. A byte's low four bits choose the entry, and its high four bits choose a bit in that.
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
