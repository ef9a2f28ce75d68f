package minhash

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A textFolder reduces a text to what counts for similarity: its words in one letter case, with zeros between them. It
// works a stretch at a time, so that a long text needs no more memory than a short one.
type textFolder struct {
	text     string // the part that has yet to be folded
	isNormal bool   // the text is known to be in the form NFKC
	last     rune   // the latest letter of the kind unspaced
	folded   []byte
	classes  *[cachedClasses]charClass // saves searching Unicode's tables for each character
}

// A charKind says what a character does to the words around it.
type charKind uint8

const (
	letter     charKind = iota // is part of a word, as digits and accents are
	separator                  // white space and punctuation
	standalone                 // is a word by itself: a Chinese character, or a symbol such as + or an emoji
	unspaced                   // a letter of a script that has no spaces between words
	ignored                    // cannot be seen, as a soft hyphen
)

// cachedClasses is large enough that no two common Chinese characters share a slot.
const cachedClasses = 1 << 16

// A charClass is what is known of one character.
type charClass struct {
	char, folded rune
	kind         charKind
	plain        bool // normalizing this character would change no word
}

var unspacedScripts = []*unicode.RangeTable{unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func separates(char rune) bool {
	const zeroWidthSpace = 0x200b
	return char == zeroWidthSpace || unicode.In(char, unicode.Z, unicode.P, unicode.Cc)
}

func classify(char rune) charClass {
	encoded := string(char)
	c := charClass{char: char, folded: unicode.ToLower(unicode.ToUpper(char))}
	normal := norm.NFKC.String(encoded)
	// Chinese text is full of wide commas, which normalizing would only turn into narrow ones. They must not force it.
	onlySeparators := !strings.ContainsFunc(encoded+normal, func(char rune) bool { return !separates(char) })
	c.plain = (normal == encoded || onlySeparators) && norm.NFKC.PropertiesString(encoded).BoundaryBefore()
	switch {
	case separates(char):
		c.kind = separator
	case unicode.In(char, unicode.Cf, unicode.Variation_Selector):
		c.kind = ignored
	case unicode.In(char, unicode.Han, unicode.S):
		c.kind = standalone
	case unicode.In(char, unspacedScripts...):
		c.kind = unspaced
	}
	return c
}

func (f *textFolder) classOf(char rune) charClass {
	if f.classes == nil {
		f.classes = new([cachedClasses]charClass)
	}
	cached := &f.classes[uint(char)%uint(len(f.classes))]
	if cached.char != char {
		*cached = classify(char)
	}
	return *cached
}

// foldedBytes maps each ASCII letter or digit to lower case, each separator to 0, and any other byte to otherByte.
var foldedBytes = func() (folded [256]byte) {
	for b := range folded {
		switch c := classify(rune(b)); {
		case b >= utf8.RuneSelf || c.kind == standalone:
			folded[b] = otherByte
		case c.kind == letter:
			folded[b] = byte(c.folded)
		}
	}
	return folded
}()

const otherByte = 0x80

// next folds a stretch that ends between two words. It reports false at a character that may have to be normalized
// first, which most texts do not have.
func (f *textFolder) next() (ok bool) {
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

func (f *textFolder) takeCharacter() (ok bool) {
	char, size := utf8.DecodeRuneInString(f.text)
	c := f.classOf(char)
	if char == utf8.RuneError && size == 1 { // invalid bytes stay distinct, so that texts in another encoding do not all look the same
		const privateUse = 0xe000
		c.folded, c.kind = privateUse+rune(f.text[0]), unspaced
	}
	f.text = f.text[size:]
	switch c.kind {
	case letter:
		f.folded = utf8.AppendRune(f.folded, c.folded)
	case separator:
		f.folded = append(f.folded, 0)
	case standalone:
		f.folded = append(utf8.AppendRune(append(f.folded, 0), c.folded), 0)
	case unspaced:
		// Any two long texts share most runs of three letters, so single letters would be poor words. Instead a word
		// ends after about one pair of letters in four. A hash of the pair decides, so an edit changes only the words
		// around it.
		f.folded = utf8.AppendRune(f.folded, c.folded)
		if mix(uint64(f.last)<<32|uint64(c.folded))%4 == 0 {
			f.folded = append(f.folded, 0)
		}
		f.last = c.folded
	case ignored:
	}
	return c.plain || f.isNormal
}
