package minhash

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A folder rewrites a text so that only what counts is left: the letters of its words in one case, with zeros between the words.
// It goes a stretch at a time, so that a long text needs no more memory than a short one.
type folder struct {
	text     string // what is left of it
	isNormal bool   // it is known to be in the form NFKC
	last     rune   // the latest letter of the kind unspaced
	folded   []byte
	classes  *[cachedClasses]class // saves searching Unicode's tables for each character
}

// A kind says what a character does to the words around it.
type kind uint8

const (
	letter    kind = iota // is part of a word, as digits and accents are
	separator             // white space and punctuation
	whole                 // is a word by itself: a Chinese character, or a symbol such as + or an emoji
	unspaced              // a letter of a script that has no spaces between words
	ignored               // cannot be seen, as a soft hyphen
)

// cachedClasses gives each of the common Chinese characters a place of its own.
const cachedClasses = 1 << 16

// A class is what is known of one character.
type class struct {
	char, folded rune
	kind         kind
	plain        bool // normalizing would change no word on its account
}

var unspacedScripts = []*unicode.RangeTable{unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func separates(char rune) bool {
	const zeroWidthSpace = 0x200b
	return char == zeroWidthSpace || unicode.In(char, unicode.Z, unicode.P, unicode.Cc)
}

func classify(char rune) class {
	encoded := string(char)
	c := class{char: char, folded: unicode.ToLower(unicode.ToUpper(char))}
	normal := norm.NFKC.String(encoded)
	// Chinese is full of wide commas, which would only become narrow ones.
	onlySeparators := !strings.ContainsFunc(encoded+normal, func(char rune) bool { return !separates(char) })
	c.plain = (normal == encoded || onlySeparators) && norm.NFKC.PropertiesString(encoded).BoundaryBefore()
	switch {
	case separates(char):
		c.kind = separator
	case unicode.In(char, unicode.Cf, unicode.Variation_Selector):
		c.kind = ignored
	case unicode.In(char, unicode.Han, unicode.S):
		c.kind = whole
	case unicode.In(char, unspacedScripts...):
		c.kind = unspaced
	}
	return c
}

func (f *folder) classOf(char rune) class {
	if f.classes == nil {
		f.classes = new([cachedClasses]class)
	}
	cached := &f.classes[uint(char)%uint(len(f.classes))]
	if cached.char != char {
		*cached = classify(char)
	}
	return *cached
}

// foldedBytes has each letter of ASCII in lower case, 0 for a separator, and otherByte for the rest.
var foldedBytes = func() (folded [256]byte) {
	for b := range folded {
		switch c := classify(rune(b)); {
		case b >= utf8.RuneSelf || c.kind == whole:
			folded[b] = otherByte
		case c.kind == letter:
			folded[b] = byte(c.folded)
		}
	}
	return folded
}()

const otherByte = 0x80

// next folds a stretch that ends between two words. It gives up at a character that may have to be normalized, which most texts lack.
func (f *folder) next() (ok bool) {
	const stretch = 16 << 10
	f.folded = f.folded[:0]
	for f.text != "" && (len(f.folded) < stretch || f.folded[len(f.folded)-1] != 0) {
		if foldedBytes[f.text[0]] == otherByte {
			if !f.takeCharacter() {
				return false
			}
			continue
		}
		const leastRun = 16
		run := f.text[:min(len(f.text), max(stretch-len(f.folded), leastRun))]
		f.folded = slices.Grow(f.folded, len(run))
		n := foldASCII(f.folded[len(f.folded):][:len(run)], run)
		f.folded, f.text = f.folded[:len(f.folded)+n], f.text[n:]
	}
	return true
}

// foldASCIIPortably folds letters and separators up to the first other byte, and returns how many they are.
func foldASCIIPortably(to []byte, text string) int {
	to = to[:len(text)]
	for i := range len(text) {
		to[i] = foldedBytes[text[i]]
		if to[i] == otherByte {
			return i
		}
	}
	return len(text)
}

func (f *folder) takeCharacter() (ok bool) {
	char, size := utf8.DecodeRuneInString(f.text)
	c := f.classOf(char)
	if char == utf8.RuneError && size == 1 { // texts in another encoding must not all look the same
		const privateUse = 0xe000
		c.folded, c.kind = privateUse+rune(f.text[0]), unspaced
	}
	f.text = f.text[size:]
	switch c.kind {
	case letter:
		f.folded = utf8.AppendRune(f.folded, c.folded)
	case separator:
		f.folded = append(f.folded, 0)
	case whole:
		f.folded = append(utf8.AppendRune(append(f.folded, 0), c.folded), 0)
	case unspaced:
		// Any two long texts share most runs of three letters. So a word ends after one pair of letters in four, and
		// since the pair decides that, an edit changes only the words around it.
		f.folded = utf8.AppendRune(f.folded, c.folded)
		if mix(uint64(f.last)<<32|uint64(c.folded))%4 == 0 {
			f.folded = append(f.folded, 0)
		}
		f.last = c.folded
	case ignored:
	}
	return c.plain || f.isNormal
}
