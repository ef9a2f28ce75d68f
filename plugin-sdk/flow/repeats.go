package flow

import (
	"bytes"

	"github.com/mrt/mrt/internal/lookup"
)

// recentKeys spares the host most repeats of a side of which only the keys count. Its size and its hash are fixed, since
// what it lets through is stored, and must not depend on the machine.
type recentKeys struct {
	slots [1 << 12]struct {
		length uint8 // plus one
		bytes  [31]byte
	}
}

// repeats notes a key, and reports whether it was there. It takes a long key to be new.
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
