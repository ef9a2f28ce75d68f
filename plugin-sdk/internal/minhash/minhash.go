// Package minhash makes signatures of texts, from which the Jaccard similarity of their shingles can be estimated.
//
// Signatures are stored in users' indexes, so any change to them needs a new version of the index. They
// come from integer arithmetic alone, and are the same on every machine.
package minhash

import (
	"math"
	"math/bits"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// Size is the number of a signature's values. Each is one byte of the least hash in a bin.
const Size = 256

// A Signer makes signatures, and holds the buffers for that. It is for one goroutine.
type Signer struct {
	// ShingleWords is how many words in a row make a shingle. A shorter text is one shingle.
	ShingleWords int

	folder   textFolder
	hasher   wordHasher
	words    []uint64
	shingles []uint64
	least    [Size]uint64
}

// Sign returns Size bytes, or none for a text that has no words.
func (s *Signer) Sign(text string) string {
	if !s.fill(text, false) {
		s.fill(norm.NFKC.String(text), true)
	}
	if s.least[0] == empty {
		return ""
	}
	var signature [Size]byte
	for i, least := range &s.least {
		signature[i] = byte(least)
	}
	return string(signature[:])
}

const empty = math.MaxUint64

// fill finds the least value of each bin. It reports false if the text turns out to need normalizing first.
func (s *Signer) fill(text string, isNormal bool) (ok bool) {
	for i := range s.least {
		s.least[i] = empty
	}
	f := &s.folder
	f.text, f.isNormal, f.last, s.words = text, isNormal, 0, s.words[:0]
	for f.text != "" {
		if !f.next() {
			return false
		}
		f.folded = append(f.folded, make([]byte, shortWord)...)
		s.words = s.hasher.appendHashes(s.words, f.folded)
		if len(s.words) >= s.ShingleWords {
			s.add(s.ShingleWords)
			s.words = slices.Delete(s.words, 0, len(s.shingles)) // the rest start shingles that end in the next stretch
		}
	}
	if s.least[0] == empty && len(s.words) > 0 {
		s.add(len(s.words))
	}
	return true
}

// add hashes each run of length words into a shingle, and adds those to the bins.
func (s *Signer) add(length int) {
	shingles := append(s.shingles[:0], s.words[:len(s.words)-length+1]...)
	for next := 1; next < length; next++ {
		for i, word := range s.words[next:][:len(shingles)] {
			shingles[i] = bits.RotateLeft64(shingles[i]*golden, 29) + word
		}
	}
	s.shingles = shingles
	lowerBins(&s.least, shingles)
}

// lowerBins lowers each bin to the least value that any of the shingles has for it.
//
// Plain MinHash hashes each shingle once for each bin. Here, in each round, each shingle hashes to one bin and one
// value, and the values of an earlier round are always less than those of a later one. So the rounds can stop once no
// bin is empty. That takes about 1,600 hashes in all, or one round if there are more shingles than that. A bin's least
// value is still equally likely to be any shingle's. BenchmarkBins compares the two ways.
func lowerBins(least *[Size]uint64, shingles []uint64) {
	const unlikelyHashes = 16 * Size
	compacted := false
	for round, settled := uint64(0), 0; settled < Size; round++ {
		// A text that repeats a few shingles many times needs a thousand rounds, so drop the repeats before hashing
		// them that often.
		if !compacted && round > 1 && round*uint64(len(shingles)) > unlikelyHashes {
			slices.Sort(shingles)
			shingles, compacted = slices.Compact(shingles), true
		}
		hashRound(least, shingles, mix((round+1)*golden)|1, round<<roundShift)
		for settled < Size && least[settled]>>roundShift <= round {
			settled++
		}
	}
}

// A bin's value is the number of its round, followed by roundShift bits of a hash.
const roundShift = 40

// hashRound is one round of lowerBins. Shingles are hashes already, so one multiplication gives a new hash, whose top
// byte is the bin.
func hashRound(least *[Size]uint64, shingles []uint64, factor, round uint64) {
	for _, shingle := range shingles {
		hash := (shingle | 1) * factor
		least[hash>>56] = min(least[hash>>56], round|hash<<8>>(64-roundShift))
	}
}

// golden is 2 to the 64th over the golden ratio, whose multiples are spread evenly.
const golden = 0x9e3779b97f4a7c15

// mix scrambles the bits of x, as SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
