package desc

import (
	"math"
	"slices"
)

// A KeyProfile summarizes the keys of a run, by their XXH64 hashes. It depends only on the records, not on the memory or
// the spills.
type KeyProfile struct {
	// Least holds the smallest hashes, sorted, from which the number of distinct keys is estimated. It is kept for a
	// join's runs, where each hash comes from [WithLength], and for partial aggregates, whose size depends on the
	// memory while their keys do not.
	Least []uint64
	// Heavy holds the heaviest keys in a sample of a join's run.
	Heavy []HeavyKey
}

// A HeavyKey estimates how many bytes the records of one key have.
type HeavyKey struct {
	Hash  uint64
	Bytes int64
}

// leastKept is how many hashes KeyProfile.Least keeps. It gives the number of keys to within about 20%.
const leastKept = 32

// lengthBits masks the low bits of a hash, which hardly affect its rank and so can hold a key's length.
const lengthBits = 1<<24 - 1

// WithLength puts a key's length into the low bits of its hash. The smallest hashes are a uniform sample of the
// distinct keys, so they also give the keys' mean length.
func WithLength(hash uint64, length int) uint64 {
	return hash&^lengthBits | uint64(min(length, lengthBits))
}

// KeyLength estimates the mean length of the distinct keys, rounded up. The hashes must come from [WithLength].
func (p *KeyProfile) KeyLength() (mean int64) {
	for _, hash := range p.Least {
		mean += int64(hash & lengthBits)
	}
	n := int64(max(len(p.Least), 1))
	return (mean + n - 1) / n
}

// A SinkSample is what a sample of the input gave to one sink.
type SinkSample struct {
	Records, Bytes, Keys int64
	Profile              KeyProfile
}

// AddLeast keeps a hash if it is among the smallest so far.
func (p *KeyProfile) AddLeast(hash uint64) {
	if len(p.Least) == leastKept && hash >= p.Least[leastKept-1] {
		return
	}
	if at, found := slices.BinarySearch(p.Least, hash); !found {
		p.Least = slices.Insert(p.Least, at, hash)
		p.Least = p.Least[:min(len(p.Least), leastKept)]
	}
}

// Keys estimates the number of distinct keys, from how densely the smallest hashes lie.
func (p *KeyProfile) Keys() int64 {
	if len(p.Least) < leastKept {
		return int64(len(p.Least))
	}
	return int64(min((leastKept-1)*(math.MaxUint64/float64(p.Least[leastKept-1])), 1<<40))
}

// A HotKey is a key of a join that has too many rows for one reduce task. The key's rows on one side are spread over
// several tasks, and those on the other side are copied to each of them.
type HotKey struct {
	Hash       uint64
	Tasks      int
	SpreadSide int // the side whose rows are spread: wire.Left or wire.Right
}

// Hashed says from which side each reduce task of a join builds a hash table. With such a table, the map outputs are
// not sorted.
type Hashed uint8

// The values of Hashed. Their numbers are stored.
const (
	NotHashed Hashed = iota
	LeftHashed
	RightHashed
)

// The limits on the size of a reduce task's hash table.
const (
	PartitionTable     = 8 << 20  // the largest that the plan aims for
	MostPartitionTable = 16 << 20 // beyond this, the task sorts its partition instead
)
