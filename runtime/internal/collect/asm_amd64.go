//go:build !purego

package collect

// prefetch starts to bring memory[offset] into the cache for each offset, and does not wait. BenchmarkCollect
// measures it. The build tag purego selects the portable version.
//
//go:noescape
func prefetch(memory []byte, offsets []uint32)

// decodeShort is decodeShortPortably, with a prefetch in place of each load of a slot.
//
//go:noescape
func decodeShort(lookups []keyLookup, batch []byte, at int, slots []slot) (left, next int)
