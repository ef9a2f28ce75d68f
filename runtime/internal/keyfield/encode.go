package keyfield

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"
)

// Hash hashes a key's fields as Hadoop's KeyFieldBasedPartitioner does.
func (f *Fields) Hash(key []byte) (h int32) {
	if f.specs == nil {
		for _, unit := range utf16.Encode(bytes.Runes(key)) {
			h = 31*h + int32(unit)
		}
	}
	for _, p := range f.specs {
		for _, b := range f.cut(key, p) {
			h = 31*h + int32(int8(b))
		}
	}
	return h
}

// AppendSortKey appends bytes whose order is that of the key's fields. They are equal for keys whose fields are.
func (f *Fields) AppendSortKey(b, key []byte) []byte {
	for _, p := range f.specs {
		start := len(b)
		if p.numeric {
			b = appendNumber(b, f.cut(key, p))
		} else {
			b = appendText(b, f.cut(key, p))
		}
		if p.reverse {
			invert(b[start:])
		}
	}
	return b
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// appendText appends text and a terminating zero. The bytes 0 and 1 in the text are escaped as 1 1 and 1 2, which keeps their order.
func appendText(b, text []byte) []byte {
	b = slices.Grow(b, len(text)+1)
	for _, c := range text {
		if c <= 1 {
			b, c = append(b, 1), c+1
		}
		b = append(b, c)
	}
	return append(b, 0)
}

// appendNumber parses the decimal at the start of text, which may be of any length. It appends the sign, the length of
// the whole part and the digits, so that the bytes sort as the numbers do.
func appendNumber(b, text []byte) []byte {
	const digits, zero, longWhole = "0123456789", 0x80, 0x7f
	text, negative := bytes.CutPrefix(bytes.TrimLeft(text, " \t"), []byte("-"))
	rest := bytes.TrimLeft(text, digits)
	whole := bytes.TrimLeft(text[:len(text)-len(rest)], "0")
	var fraction []byte
	if rest, point := bytes.CutPrefix(rest, []byte(".")); point {
		fraction = bytes.TrimRight(rest[:len(rest)-len(bytes.TrimLeft(rest, digits))], "0")
	}
	if len(whole)+len(fraction) == 0 {
		return append(b, zero)
	}
	start := len(b)
	b = append(b, zero+1+byte(min(len(whole), longWhole-1)))
	if len(whole) >= longWhole-1 {
		b = binary.BigEndian.AppendUint32(b, uint32(len(whole)))
	}
	b = append(append(append(b, whole...), fraction...), 0)
	if negative {
		invert(b[start:])
	}
	return b
}
