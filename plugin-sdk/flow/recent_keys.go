package flow

import (
	"bytes"

	"github.com/mrt/mrt/internal/lookup"
)

// recentKeys is a small cache that drops most repeated keys from the right side of a semi-join or an anti-join. Its
// size and its hash are fixed, since what it lets through is stored, and must not depend on the machine.
type recentKeys struct {
	slots [1 << 12]struct {
		length uint8 // the key's length plus one, or 0 if unused
		bytes  [31]byte
	}
}

// repeats adds a key, and reports whether it was already there. A long key always counts as new.
func (r *recentKeys) repeats(key []byte) bool {
	slot := &r.slots[lookup.Hash(key)%uint64(len(r.slots))]
	if len(key) > len(slot.bytes) {
		return false
	}
	if int(slot.length) == len(key)+1 && bytes.Equal(slot.bytes[:len(key)], key) {
		return true
	}
	slot.length = uint8(copy(slot.bytes[:], key) + 1)
	return false
}
