package gunzip

import "math/bits"

// A codeEntry says what the next bits of the input mean. Its low byte is how many bits to consume, extra bits included. The next
// four bits are the length of the code alone. Then come flags, and in the top half a value.
type codeEntry = uint32

const (
	isLiteral codeEntry = 1 << 15
	isSpecial codeEntry = 1 << 14 // without isLink or isEnd, the code is invalid
	isLink    codeEntry = 1 << 13 // the value is the offset of the subtable for longer codes with this prefix
	isEnd     codeEntry = 1 << 12

	longestCode                 = 15
	literalBits, distanceBits   = 11, 8
	mostLiterals, mostDistances = 288, 32
)

// A huffmanTable has an entry for each value of the first bits, followed by a subtable for each prefix of longer codes.
type huffmanTable [1 << 13]codeEntry

// These hold each symbol's meaning, as an entry that still lacks the length of its code.
var literalMeanings, distanceMeanings, lengthMeanings = func() (literals [mostLiterals]codeEntry, distances [mostDistances]codeEntry, lengths [19]codeEntry) {
	for i := range codeEntry(256) {
		literals[i] = i<<16 | isLiteral
	}
	for i, base := codeEntry(0), codeEntry(3); i < 28; i++ {
		extra := max(i/4, 1) - 1
		literals[257+i], base = base<<16|extra, base+1<<extra
	}
	literals[256], literals[285], literals[286], literals[287] = isSpecial|isEnd, 258<<16, isSpecial, isSpecial
	for i, base := codeEntry(0), codeEntry(1); i < 30; i++ {
		extra := max(i/2, 1) - 1
		distances[i], base = base<<16|extra, base+1<<extra
	}
	distances[30], distances[31] = isSpecial, isSpecial
	copy(lengths[:], literals[:])
	return literals, distances, lengths
}()

// build fills the table, and reports whether the lengths make a valid code. As in zlib, a code may be incomplete only if it has no
// symbols, or a single one of one bit.
func (t *huffmanTable) build(lengths []uint8, meanings []codeEntry, first int) bool {
	var next [longestCode + 2]int
	for _, length := range lengths {
		next[length]++
	}
	code, used := 0, len(lengths)-next[0]
	isSingle := used == 1 && next[1] == 1
	for length := 1; length <= longestCode; length++ {
		code <<= 1
		next[length], code = code, code+next[length]
	}
	if code != 1<<longestCode && used > 0 && !isSingle {
		return false
	}
	for i := range t[:1<<first] {
		t[i] = isSpecial
	}
	free := 1 << first
	for symbol, short := range lengths {
		length := int(short)
		if length == 0 {
			continue
		}
		at := int(bits.Reverse16(uint16(next[length])) >> (16 - length))
		next[length]++
		group := t[:1<<first]
		if length > first {
			link := &group[at&(1<<first-1)]
			if *link&isLink == 0 {
				*link, free = codeEntry(free)<<16|isSpecial|isLink, free+1<<(longestCode-first)
			}
			group, at = t[*link>>16:][:1<<(longestCode-first)], at>>first
			length -= first
		}
		for e := meanings[symbol] + codeEntry(short)<<8 + codeEntry(short); at < len(group); at += 1 << length {
			group[at] = e
		}
	}
	return true
}

// follow returns the entry that a link leads to.
func (t *huffmanTable) follow(link codeEntry, input uint64, first uint) codeEntry {
	return t[(link>>16+codeEntry(input>>first)&(1<<(longestCode-first)-1))%codeEntry(len(t))]
}
