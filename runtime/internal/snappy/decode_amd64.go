//go:build !purego

package snappy

import (
	"encoding/binary"

	"golang.org/x/sys/cpu"
)

// The kinds of element, which are the low bits of its tag.
const (
	literal = iota
	copy1
	copy2
	copy4
)

func decode(out, block []byte) error {
	if !cpu.X86.HasSSSE3 {
		return decodePortably(out, block)
	}
	_, from := binary.Uvarint(block)
	to := 0
	for from < len(block) {
		to, from = decodeFast(out, block, to, from, &copyTags, &patterns)
		var ok bool
		if to, from, ok = decodeElement(out, block, to, from); !ok {
			return errCorrupt
		}
	}
	if to != len(out) {
		return errCorrupt
	}
	return nil
}

// decodeElement decodes any element at block[from] to out[to], and returns where the next one is in both.
func decodeElement(out, block []byte, to, from int) (nextTo, nextFrom int, ok bool) {
	const longestInTag = 60
	tag := uint64(block[from])
	kind, length := tag&3, tag>>2+1
	numberSize := [...]int{copy1: 1, copy2: 2, copy4: 4}[kind]
	if kind == literal && length > longestInTag {
		numberSize = int(length - longestInTag)
	}
	from++
	if numberSize > len(block)-from {
		return 0, 0, false
	}
	var digits [8]byte
	from += copy(digits[:numberSize], block[from:])
	number := binary.LittleEndian.Uint64(digits[:])
	switch {
	case kind == literal && numberSize > 0:
		length = number + 1
	case kind == copy1:
		length, number = tag>>2&7+4, tag>>5<<8|number
	}
	if length > uint64(len(out)-to) || kind == literal && length > uint64(len(block)-from) || kind != literal && number-1 >= uint64(to) {
		return 0, 0, false
	}
	end := to + int(length)
	if kind == literal {
		return end, from + copy(out[to:end], block[from:]), true
	}
	// A copy that overlaps its source repeats it, so each round can take twice as much.
	for source := to - int(number); to < end; {
		to += copy(out[to:end], out[source:to])
	}
	return end, from, true
}

// A copyTag is the decoded tag of a copy. The copy's offset is the next four bytes ANDed with the mask, plus the high bits.
type copyTag struct {
	mask, highBits, length, _ uint32
}

var copyTags = func() (tags [256]copyTag) {
	for tag := range uint32(len(tags)) {
		tags[tag] = [...]copyTag{
			copy1: {mask: 0xff, highBits: tag >> 5 << 8, length: tag>>2&7 + 4},
			copy2: {mask: 0xffff, length: tag>>2 + 1},
			copy4: {length: 1}, // an offset of 0 makes decodeFast leave it to decodeElement
		}[tag&3]
	}
	return tags
}()

// A pattern is a shuffle that repeats the first few bytes of a register. Its period is the length of as many whole
// repeats as fit in the register.
type pattern struct {
	shuffle   [16]byte
	period, _ int
}

var patterns = func() (byOffset [16]pattern) {
	for offset := 1; offset < len(byOffset); offset++ {
		p := &byOffset[offset]
		for i := range p.shuffle {
			p.shuffle[i] = byte(i % offset)
		}
		p.period = len(p.shuffle) / offset * offset
	}
	return byOffset
}()

// decodeFast is decodeElement in a loop, for the common elements. It stops at a long literal, at a copy with a four-byte offset,
// at a corrupt element, or near the end of either slice, and so never takes the last element.
//
//go:noescape
func decodeFast(out, block []byte, to, from int, tags *[256]copyTag, byOffset *[16]pattern) (nextTo, nextFrom int)
