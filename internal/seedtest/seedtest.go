// Package seedtest says how many seeds a random test runs.
package seedtest

import "testing"

// Count returns how many of a random test's seeds to run. With -short, as in "make test", that is the first half.
func Count(all uint64) uint64 {
	if testing.Short() {
		return (all + 1) / 2
	}
	return all
}
