// Package minhash makes signatures of texts, from which the Jaccard similarity of their shingles can be estimated.
//
// Signatures are stored in users' indexes, so any change to them needs a new version of the index. They
// come from integer arithmetic alone, and are the same on every machine.
package minhash

import (
	"math"
	"math/bits"
	"slices"
)

// Size is the number of a signature's values. Each is one byte of the least hash in a bin.
const Size = 256

// A Signer has the buffers that signing needs. It is for one goroutine.
type Signer struct {
	// ShingleWords is how many words in a row make a shingle. A shorter text is one shingle.
	ShingleWords int

	words    words
	shingles []uint64
	least    [Size]uint64
}

// Sign returns Size bytes, or none for a text that has no words.
func (s *Signer) Sign(text string) string {
	for i := range s.least {
		s.least[i] = math.MaxUint64
	}
	s.words.begin(text)
	shingled := false
	for more := true; more; {
		more = s.words.scan()
		if len(s.words.hashes) >= s.ShingleWords {
			s.add(s.ShingleWords)
			s.words.keepLast(s.ShingleWords - 1)
			shingled = true
		}
	}
	if !shingled {
		if len(s.words.hashes) == 0 {
			return ""
		}
		s.add(len(s.words.hashes))
	}
	var signature [Size]byte
	for i, least := range s.least {
		signature[i] = byte(least)
	}
	return string(signature[:])
}

// add takes each run of so many of the words that have been scanned.
func (s *Signer) add(length int) {
	words := s.words.hashes
	s.shingles = append(s.shingles[:0], words[:len(words)-length+1]...)
	for next := 1; next < length; next++ {
		for i, word := range words[next:][:len(s.shingles)] {
			s.shingles[i] = bits.RotateLeft64(s.shingles[i]*golden, 29) + word
		}
	}
	lower(&s.least, s.shingles)
}

// lower brings each bin down to the least value that any of the shingles has for it.
//
// Plain MinHash hashes each shingle once for each bin. Here a shingle throws one value into one bin in each round, and a
// value of an earlier round is always less. The rounds can thus stop once no bin is empty, which takes about 1,600 throws however
// many shingles there are, or one round if there are more. A bin's least value is still equally likely to be any shingle's.
// BenchmarkBins compares the two ways.
func lower(least *[Size]uint64, shingles []uint64) {
	const roundShift = 40
	const unlikelyThrows = 16 * Size
	compacted := false
	for round, settled := uint64(0), 0; settled < Size; round++ {
		// A text that repeats a few shingles many times would have all of them thrown in a thousand rounds.
		if !compacted && round > 1 && round*uint64(len(shingles)) > unlikelyThrows {
			slices.Sort(shingles)
			shingles, compacted = slices.Compact(shingles), true
		}
		seed, lateness := round*golden, round<<roundShift
		for _, shingle := range shingles {
			hash := mix(shingle + seed)
			least[byte(hash)] = min(least[byte(hash)], lateness|hash>>(64-roundShift))
		}
		for settled < Size && least[settled]>>roundShift <= round {
			settled++
		}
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
