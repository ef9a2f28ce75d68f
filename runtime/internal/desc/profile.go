package desc

import (
	"math"
	"slices"
)

// A Profile says what keys a run has, by their XXH64. It follows from the records alone.
type Profile struct {
	// Least holds the least hashes, sorted, of a run of partial aggregates. Their size depends on the memory, and their keys do not.
	Least []uint64
	// Heavy holds the heaviest keys in a sample of a join's run.
	Heavy []HeavyKey
}

// A HeavyKey is about how many bytes the records of one key have.
type HeavyKey struct {
	Hash  uint64
	Bytes int64
}

// leastKept tells the number of keys to about a fifth.
const leastKept = 32

// AddLeast keeps a hash if it is among the least.
func (p *Profile) AddLeast(hash uint64) {
	if len(p.Least) == leastKept && hash >= p.Least[leastKept-1] {
		return
	}
	if at, found := slices.BinarySearch(p.Least, hash); !found {
		p.Least = slices.Insert(p.Least, at, hash)
		p.Least = p.Least[:min(len(p.Least), leastKept)]
	}
}

// Keys estimates the number of different keys, from how closely the least hashes lie.
func (p *Profile) Keys() int64 {
	if len(p.Least) < leastKept {
		return int64(len(p.Least))
	}
	return int64(min((leastKept-1)*(math.MaxUint64/float64(p.Least[leastKept-1])), 1<<40))
}

// A HotKey is a key of a join whose rows are too many for one reduce task. Those of one side are
// dealt out among several tasks, and those of the other are copied to each.
type HotKey struct {
	Hash  uint64
	Tasks int
	Dealt int // wire.Left or wire.Right
}
