//go:build !amd64 || purego

package collect

import "runtime"

// prefetch brings memory[offset] into the cache for each offset. The loads do not depend on each
// other, so their misses overlap, though not with the work that follows.
func prefetch(memory []byte, offsets []uint32) {
	var sum byte
	for _, at := range offsets {
		sum += memory[at]
	}
	runtime.KeepAlive(sum)
}

func decodeShort(lookups []keyLookup, batch []byte, at int, slots []slot) (left, next int) {
	return decodeShortPortably(lookups, batch, at, slots)
}
