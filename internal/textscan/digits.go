package textscan

import "encoding/binary"

// The functions in this file read up to eight digits as one word, since the processor cannot predict a number's length.

// EachByte times a byte has that byte in every place of a word.
const EachByte = 0x0101010101010101

// DigitWord loads a text of 1 to 8 bytes as a word of digit values, with the last byte in the highest place and zeros below the
// first. It reads a whole word, so it reports false if the text's capacity is less than 8.
func DigitWord(text []byte) (w uint64, ok bool) {
	if uint(len(text)-1) >= 8 || cap(text) < 8 {
		return 0, false
	}
	return (binary.LittleEndian.Uint64(text[:8]) ^ '0'*EachByte) << ((64 - 8*len(text)) & 63), true
}

// NonDigits returns 0 if a word from [DigitWord] has only digits. Otherwise the lowest bit that it sets is the top bit of the first
// byte that is no digit.
func NonDigits(w uint64) uint64 { return (w + (0x80-10)*EachByte | w) & (0x80 * EachByte) }

// JoinDigits returns the number in such a word. It joins the digits in pairs, then in fours, then all.
func JoinDigits(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}
