// Package hugepages asks the system for large pages, which make fresh memory several times cheaper to fill.
package hugepages

import "unsafe"

const pageSize = 2 << 20

// Grow is slices.Grow for a slice that may become large. It at least doubles the capacity, and leaves the new memory untouched.
func Grow[T any](s []T, more int) []T {
	if more <= cap(s)-len(s) {
		return s
	}
	grown := make([]T, len(s), max(len(s)+more, 2*cap(s)))
	if size := cap(grown) * int(unsafe.Sizeof(*new(T))); size >= 2*pageSize {
		Advise(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(grown))), size), true)
	}
	copy(grown, s)
	return grown
}
