package graphtest

import "testing"

// Seeds returns how many of a random test's seeds to run. With -short, as in "make test", that is the first half.
func Seeds(all uint64) uint64 {
	if testing.Short() {
		return (all + 1) / 2
	}
	return all
}
