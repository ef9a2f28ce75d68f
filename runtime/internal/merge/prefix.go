package merge

import "encoding/binary"

// leading[n] keeps the first n bytes of a big-endian word.
var leading = [16]uint64{
	0, 0xff << 56, 0xffff << 48, 0xffffff << 40, 0xffffffff << 32,
	0xffffffffff << 24, 0xffffffffffff << 16, 0xffffffffffffff << 8, 0xffffffffffffffff,
}

// word returns the first eight of the n bytes at b[at], padded with zeros, as a number that
// sorts as they do. b must have capacity for the whole word.
func word(b []byte, at, n int) uint64 {
	return binary.BigEndian.Uint64(b[at:at+8]) & leading[min(n, 8)&15]
}

// Truncated is the low byte of a [Prefix] whose field is longer than seven bytes.
const Truncated = 8

// Prefix returns the first seven of the n bytes at b[at], followed by min(n, Truncated). Prefixes
// sort as their fields do, and equal ones that do not end in Truncated mean equal fields.
func Prefix(b []byte, at, n int) uint64 {
	if at+8 <= cap(b) {
		return paddedPrefix(b, at, n)
	}
	var padded [8]byte
	copy(padded[:], b[at:at+n])
	return paddedPrefix(padded[:], 0, n)
}

func paddedPrefix(b []byte, at, n int) uint64 {
	n = min(n, Truncated)
	return binary.BigEndian.Uint64(b[at:at+8])&leading[n&15]&^0xff | uint64(n)
}
