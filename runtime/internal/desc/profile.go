package desc

import (
	"math"
	"slices"
)

// A Profile says what keys a run has, by their XXH64. It follows from the records alone.
type Profile struct {
	// Least holds the least hashes, sorted, of a join's run or of partial aggregates, whose size depends on the memory as their keys do not.
	// Those of a join come from [WithLength].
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

// lengthBits are the low bits of a hash, which do not matter to its rank.
const lengthBits = 1<<24 - 1

// WithLength puts a key's length into its hash. The least hashes are a fair choice of the different keys, and so give their mean length.
func WithLength(hash uint64, length int) uint64 {
	return hash&^lengthBits | uint64(min(length, lengthBits))
}

// KeyLength returns that mean, rounded up.
func (p *Profile) KeyLength() (mean int64) {
	for _, hash := range p.Least {
		mean += int64(hash & lengthBits)
	}
	n := int64(max(len(p.Least), 1))
	return (mean + n - 1) / n
}

// A Yield is what a sample of the input gave to one sink.
type Yield struct {
	Records, Bytes, Keys int64
	Profile              Profile
}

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

// Hashed says of which side each reduce task of a join makes a table. The map outputs are then not sorted.
type Hashed uint8

// The values, whose numbers are stored.
const (
	NotHashed Hashed = iota
	LeftHashed
	RightHashed
)

// The sizes of such a table.
const (
	PartitionTable     = 8 << 20  // the most that is planned
	MostPartitionTable = 16 << 20 // the most that is made
)
