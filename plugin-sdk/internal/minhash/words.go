package minhash

import (
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// words cuts a text into words a stretch at a time, so that a long text needs no more memory than a short one.
type words struct {
	// hashes has one for each word that has ended.
	hashes []uint64

	text    string // what is left of it
	partial uint64 // the hash of the word so far, or 0 between words
	last    rune   // the latest letter of the kind unspaced
	classes *classCache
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

// A class is what is known of one character.
type class struct {
	char   rune
	folded rune
	kind   kind
	plain  bool // normalizing changes neither it nor the character before it
}

// A classCache saves searching Unicode's tables for each character.
type classCache [4096]class

var unspacedScripts = []*unicode.RangeTable{unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func classify(char rune) class {
	const zeroWidthSpace = 0x200b
	encoded := string(char)
	c := class{char: char, folded: unicode.ToLower(unicode.ToUpper(char))}
	c.plain = norm.NFKC.IsNormalString(encoded) && norm.NFKC.PropertiesString(encoded).BoundaryBefore()
	switch {
	case char == zeroWidthSpace, unicode.In(char, unicode.Z, unicode.P, unicode.Cc):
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

// codeOf is what a character adds to the hash of its word.
func codeOf(folded rune) uint64 { return mix(uint64(folded) + golden) }

// extend adds a character's code to the hash of a word.
func extend(partial, code uint64) uint64 { return bits.RotateLeft64(partial, 7) + code }

// byteCodes has the code of each letter in ASCII, 0 for a separator, and otherByte for the rest.
var byteCodes = func() (codes [256]uint64) {
	for b := range codes {
		switch c := classify(rune(b)); {
		case b >= utf8.RuneSelf || c.kind == whole:
			codes[b] = otherByte
		case c.kind == letter:
			codes[b] = codeOf(c.folded)
		}
	}
	return codes
}()

const otherByte = 1

func (w *words) classOf(char rune) class {
	if w.classes == nil {
		w.classes = new(classCache)
	}
	cached := &w.classes[uint(char)%uint(len(w.classes))]
	if cached.char != char {
		*cached = classify(char)
	}
	return *cached
}

func (w *words) begin(text string) {
	if !w.isPlain(text) {
		text = norm.NFKC.String(text)
	}
	w.hashes, w.text, w.partial, w.last = w.hashes[:0], text, 0, 0
}

// isPlain is a quick test that a text is in its normal form, as most are.
func (w *words) isPlain(text string) bool {
	for {
		for len(text) >= 8 && (text[0]|text[1]|text[2]|text[3]|text[4]|text[5]|text[6]|text[7]) < utf8.RuneSelf {
			text = text[8:]
		}
		if text == "" {
			return true
		}
		char, size := utf8.DecodeRuneInString(text)
		if char >= utf8.RuneSelf && !w.classOf(char).plain {
			return false
		}
		text = text[size:]
	}
}

// keepLast forgets all but the last so many words.
func (w *words) keepLast(n int) { w.hashes = append(w.hashes[:0], w.hashes[len(w.hashes)-n:]...) }

// scan adds the words of the next stretch, and reports whether any text is left.
func (w *words) scan() (more bool) {
	const stretch = 16 << 10
	for end := max(len(w.text)-stretch, 0); len(w.text) > end; {
		if byteCodes[w.text[0]] == otherByte {
			w.takeCharacter()
		} else {
			w.takeASCII(w.text[:len(w.text)-end])
		}
	}
	if w.text == "" {
		w.endWord()
	}
	return w.text != ""
}

// takeASCII takes letters and separators up to the first other byte. It does not branch at the end of a word, which no processor can predict.
func (w *words) takeASCII(text string) {
	n, partial := len(w.hashes), w.partial
	hashes := slices.Grow(w.hashes, len(text)/2+2)
	hashes = hashes[:cap(hashes)]
	i := 0
	for ; i < len(text); i++ {
		code := byteCodes[text[i]]
		if code == otherByte {
			break
		}
		hashes[n] = partial
		ended, next := partial, extend(partial, code)
		if code == 0 {
			next = 0
		}
		if code != 0 {
			ended = 0
		}
		n += int((ended | -ended) >> 63)
		partial = next
	}
	w.hashes, w.partial, w.text = hashes[:n], partial, w.text[i:]
}

func (w *words) takeCharacter() {
	char, size := utf8.DecodeRuneInString(w.text)
	c := w.classOf(char)
	if char == utf8.RuneError && size == 1 { // text in another encoding must not all look the same
		c = class{folded: unicode.MaxRune + rune(w.text[0]), kind: unspaced}
	}
	w.text = w.text[size:]
	switch c.kind {
	case letter:
		w.partial = extend(w.partial, codeOf(c.folded))
	case separator:
		w.endWord()
	case whole:
		w.endWord()
		w.hashes = append(w.hashes, codeOf(c.folded))
	case unspaced:
		// Any two long texts share most runs of three letters. So a word ends after one pair of letters in four, and
		// since the pair decides that, an edit changes only the words around it.
		w.partial = extend(w.partial, codeOf(c.folded))
		if mix(uint64(w.last)<<32|uint64(c.folded))%4 == 0 {
			w.endWord()
		}
		w.last = c.folded
	case ignored:
	}
}

func (w *words) endWord() {
	if w.partial != 0 {
		w.hashes, w.partial = append(w.hashes, w.partial), 0
	}
}
