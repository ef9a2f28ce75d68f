package jsonscan

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const escapeLetters, escapeMeanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// escapeWidth returns the length of the escape that text starts with, or 0 if it is none.
func escapeWidth(text []byte) int {
	switch {
	case strings.IndexByte(escapeLetters, at(text, 1)) >= 0:
		return 2
	case codeUnit(text) >= 0:
		return 6
	}
	return 0
}

// codeUnit reads the \uXXXX that text starts with, or returns -1.
func codeUnit(text []byte) (r rune) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:6] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' <= 5:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// AppendUnquoted appends what lies between the quotes of a valid string, without its escapes. An
// unpaired surrogate becomes U+FFFD, as in encoding/json. Bytes that are not UTF-8 stay as they are.
func AppendUnquoted(b, text []byte) []byte {
	for {
		plain, _, escaped := bytes.Cut(text, []byte{'\\'})
		b = append(b, plain...)
		if !escaped {
			return b
		}
		text = text[len(plain):]
		r := codeUnit(text)
		if r < 0 {
			b, text = append(b, escapeMeanings[strings.IndexByte(escapeLetters, text[1])]), text[2:]
			continue
		}
		text = text[6:]
		if pair := utf16.DecodeRune(r, codeUnit(text)); pair != utf8.RuneError {
			r, text = pair, text[6:]
		}
		b = utf8.AppendRune(b, r)
	}
}
