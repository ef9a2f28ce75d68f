package gunzip

import "math/bits"

// An entry says what the next bits of the input mean. Its low byte is how many of them to take, extra bits
// included. The next four bits are the length of the code alone. Then come flags, and in the top half a value.
type entry = uint32

const (
	isLiteral entry = 1 << 15
	isSpecial entry = 1 << 14 // with neither of the next two, it is no code
	isLink    entry = 1 << 13 // the value is where the longer codes with this start lie
	isEnd     entry = 1 << 12

	longestCode                 = 15
	literalBits, distanceBits   = 11, 8
	mostLiterals, mostDistances = 288, 32
)

// A table has an entry for each value of the first bits, and after those a group for each start of longer codes.
type table [1 << 13]entry

// What each symbol means, as an entry that lacks the length of its code.
var literalMeanings, distanceMeanings, lengthMeanings = func() (literals [mostLiterals]entry, distances [mostDistances]entry, lengths [19]entry) {
	for i := range entry(256) {
		literals[i] = i<<16 | isLiteral
	}
	for i, base := entry(0), entry(3); i < 28; i++ {
		extra := max(i/4, 1) - 1
		literals[257+i], base = base<<16|extra, base+1<<extra
	}
	literals[256], literals[285], literals[286], literals[287] = isSpecial|isEnd, 258<<16, isSpecial, isSpecial
	for i, base := entry(0), entry(1); i < 30; i++ {
		extra := max(i/2, 1) - 1
		distances[i], base = base<<16|extra, base+1<<extra
	}
	distances[30], distances[31] = isSpecial, isSpecial
	copy(lengths[:], literals[:])
	return literals, distances, lengths
}()

// build reports whether the lengths make a code. As in zlib, only one of no symbols or of a single bit may leave values unused.
func (t *table) build(lengths []uint8, meanings []entry, first int) bool {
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
				*link, free = entry(free)<<16|isSpecial|isLink, free+1<<(longestCode-first)
			}
			group, at = t[*link>>16:][:1<<(longestCode-first)], at>>first
			length -= first
		}
		for e := meanings[symbol] + entry(short)<<8 + entry(short); at < len(group); at += 1 << length {
			group[at] = e
		}
	}
	return true
}

// follow returns the entry that a link leads to.
func (t *table) follow(link entry, input uint64, first uint) entry {
	return t[(link>>16+entry(input>>first)&(1<<(longestCode-first)-1))%entry(len(t))]
}
