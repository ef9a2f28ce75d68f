package planner

import (
	"math/bits"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
)

// The sizes of a task's input.
const (
	TaskBytes      = 64 << 20 // about what one task of a large input should read
	LeastTaskBytes = 8 << 20  // the least that is worth a task
)

// BytesPerTask returns how much of an input each task should read, so that 16 cores have work. The result is a power of two, so it
// seldom changes as the input grows.
func BytesPerTask(total int64) int64 {
	const cores = 16
	return min(max(int64(1)<<bits.Len64(uint64(max(total-1, 0)/cores)), LeastTaskBytes), TaskBytes)
}

// A Size describes some records.
type Size struct {
	Records, Bytes int64
	// Keys estimates how many different keys they have, or is 0 if that is not known. KeyLength is the mean length of those.
	Keys, KeyLength int64
}

func (s Size) plus(more Size) Size {
	sum := Size{s.Records + more.Records, s.Bytes + more.Bytes, s.Keys + more.Keys, max(s.KeyLength, more.KeyLength)}
	if s.Keys == 0 && s.Records > 0 || more.Keys == 0 && more.Records > 0 {
		sum.Keys = 0
	}
	return sum
}

// asTable returns the most that the records take as a table.
func (s Size) asTable() int64 { return lookup.Size(s.Records, s.Bytes) }

// repeatsKeys reports whether there are surely fewer keys than records.
func (s Size) repeatsKeys() bool { return s.Keys > 0 && s.mostKeys() < s.Records }

// mostKeys returns an upper bound on the number of keys, which allows for the error of the estimate.
func (s Size) mostKeys() int64 { return min(s.Records, s.Keys+s.Keys/2) }

// asKeyTable returns what a table takes that has each key once, and no values.
func (s Size) asKeyTable() int64 {
	if s.Keys == 0 {
		return s.asTable()
	}
	keys := s.mostKeys()
	return min(s.asTable(), lookup.Size(keys, keys*int64(wire.Size(int(s.KeyLength), 0, 0))))
}

func (pl *Planner) size(refs []SinkRef) (sum Size) {
	for _, ref := range refs {
		sum = sum.plus(pl.facts.Size(ref))
	}
	return sum
}
