package collect

import (
	"bytes"
	"math/bits"
	"sort"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A Partitioner sets partitions[i] for the record at spans[i].
type Partitioner func(batch []byte, spans []wire.RecordOffsets, partitions []int) error

// Hash is Hadoop's hash of a Text key when start is 1.
func Hash(start int32, key []byte) int32 {
	h := start
	// Taking four bytes at a time shortens the chain of dependent multiplications.
	for ; len(key) >= 4; key = key[4:] {
		h = h*(31*31*31*31) + int32(int8(key[0]))*(31*31*31) + int32(int8(key[1]))*(31*31) + int32(int8(key[2]))*31 + int32(int8(key[3]))
	}
	for _, b := range key {
		h = 31*h + int32(int8(b))
	}
	return h
}

// OfHash returns the partition of a hash, as Hadoop chooses it.
func OfHash(hash int32, partitions int) int {
	if partitions&(partitions-1) == 0 { // automatic counts are powers of two, which need no division
		return int(hash) & (partitions - 1)
	}
	return int(uint32(hash) & 0x7fffffff % uint32(partitions))
}

// ByHash is Hadoop's HashPartitioner.
func ByHash(count int) Partitioner {
	return func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		for i, s := range spans {
			partitions[i] = OfHash(Hash(1, batch[s.Key:s.Order]), count)
		}
		return nil
	}
}

// ByXXHash spreads any keys evenly, by their XXH64 with the seed 0. Stored results depend on it, so it must never change.
func ByXXHash(count int) Partitioner {
	return func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		for i, s := range spans {
			partition, _ := bits.Mul64(lookup.Hash(batch[s.Key:s.Order]), uint64(count))
			partitions[i] = int(partition)
		}
		return nil
	}
}

// ByRange puts a key in the partition whose number is how many of the sorted boundaries are at most that key.
func ByRange(boundaries [][]byte) Partitioner {
	// The prefixes are padded to a power of two, so that the binary search needs no branches.
	size := 1
	for size <= len(boundaries) {
		size *= 2
	}
	prefixes := make([]int64, size)
	for i := range prefixes {
		prefixes[i] = 1 << 62
		if i < len(boundaries) {
			prefixes[i] = rangePrefix(boundaries[i], 0, len(boundaries[i]))
		}
	}
	return func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		for i, s := range spans {
			prefix, p := rangePrefix(batch, s.Key, s.Order-s.Key), 0
			for half := size / 2; half > 0; half /= 2 {
				p += half & int((prefixes[p+half-1]-prefix)>>63)
			}
			if prefixes[p] == prefix {
				key, tied := batch[s.Key:s.Order], boundaries[p:]
				p += sort.Search(len(tied), func(j int) bool { return bytes.Compare(tied[j], key) > 0 })
			}
			partitions[i] = p
		}
		return nil
	}
}

// rangePrefix is a key's first seven bytes, in few enough bits that two can be subtracted.
func rangePrefix(b []byte, at, n int) int64 { return int64(merge.Prefix(b, at, n) >> 8) }
