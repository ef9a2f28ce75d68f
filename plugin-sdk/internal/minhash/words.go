package minhash

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/textscan"
)

// A wordHasher finds the words of folded text with bit masks, since a branch on where a word ends cannot be predicted.
type wordHasher struct {
	masks  []textscan.Masks
	edges  []uint64
	bounds []int32 // where each word starts, and where it ends
}

// A word of at most shortWord bytes is hashed with no loop. That many zeros must follow the text.
const shortWord = 16

// shortMasks[n] keeps the first n bytes of two uint64s.
var shortMasks = func() (masks [shortWord + 1][2]uint64) {
	for length := range masks {
		masks[length] = [2]uint64{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

// appendHashes appends a hash of each word.
func (w *wordHasher) appendHashes(hashes []uint64, folded []byte) []uint64 {
	w.masks, w.edges = textscan.Classify(w.masks[:0], folded, 0), w.edges[:0]
	before := uint64(1) // the text counts as following a separator
	for _, m := range w.masks {
		w.edges, before = append(w.edges, m.Separators^(m.Separators<<1|before)), m.Separators>>63
	}
	w.bounds = textscan.AppendOffsets(w.bounds[:0], w.edges, 0)

	bounds := w.bounds
	words := len(bounds) / 2 // the end of the text can look like the start of one more
	hashes = slices.Grow(hashes, words)
	added := hashes[len(hashes):][:words]
	for i := range added {
		start, end := int(bounds[2*i]), int(bounds[2*i+1])
		if uint(end-start) > shortWord {
			added[i] = xxhash.Sum64(folded[start:end])
			continue
		}
		word, mask := (*[shortWord]byte)(folded[start:start+shortWord]), &shortMasks[end-start]
		// Neither factor can be zero, since the constants are not UTF-8.
		high, low := bits.Mul64(binary.LittleEndian.Uint64(word[:8])&mask[0]^golden, binary.LittleEndian.Uint64(word[8:])&mask[1]^0xff51afd7ed558ccd)
		added[i] = high ^ low
	}
	return hashes[:len(hashes)+words]
}
