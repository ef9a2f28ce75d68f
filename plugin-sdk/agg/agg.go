// Package agg holds the aggregates of flow.Aggregate. Put several in a struct to have them all at once.
//
// Each starts from its zero value, has Add and Merge, and is written to the output as its Value.
// That value depends on the rows and their order in the input, never on how mrt grouped them. Reading one in the function
// that adds to it fails the job, since it then holds only some of its key's rows.
//
// A type of your own is an aggregate if it has the method (*T) Merge(other *T). Merging partial
// results must give what adding all their rows to one would, and other holds the later rows. Give it
// Value() too, unless its exported fields are what should be written.
package agg

import (
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// Count counts.
type Count struct{ n int64 }

// Add adds n.
func (c *Count) Add(n int64) { c.n += n }

// AddIf adds one if yes is true.
func (c *Count) AddIf(yes bool) {
	if yes {
		c.n++
	}
}

// Merge adds other's count.
func (c *Count) Merge(other *Count) { c.n += other.n }

// Value returns the count.
func (c *Count) Value() int64 {
	partial.CheckRead(unsafe.Pointer(c))
	return c.n
}

// Rate is the share of rows for which something holds.
type Rate struct{ yes, all Count }

// Add adds a row.
func (r *Rate) Add(yes bool) {
	r.yes.AddIf(yes)
	r.all.Add(1)
}

// Merge adds other's rows.
func (r *Rate) Merge(other *Rate) {
	r.yes.Merge(&other.yes)
	r.all.Merge(&other.all)
}

// Empty reports whether nothing was added. An empty aggregate is written as an empty field, or null.
func (r *Rate) Empty() bool {
	partial.CheckRead(unsafe.Pointer(r))
	return r.all.n == 0
}

// Value returns the share, from 0 to 1.
func (r *Rate) Value() float64 {
	partial.CheckRead(unsafe.Pointer(r))
	return float64(r.yes.n) / float64(max(r.all.n, 1))
}

// Min is the least value. As with Go's min, one NaN makes it NaN.
type Min[T Ordered] extreme[T]

// Add adds a value.
func (m *Min[T]) Add(v T) {
	if m.isInt64 && *(*int64)(unsafe.Pointer(&v)) >= *(*int64)(unsafe.Pointer(m)) || m.isFloat64 && *(*float64)(unsafe.Pointer(&v)) > *(*float64)(unsafe.Pointer(m)) {
		return
	}
	through((*extreme[T]).add, (*extreme[T])(m), v, -1)
}

// Merge adds other's values.
func (m *Min[T]) Merge(other *Min[T]) {
	if other.set {
		m.Add(other.value)
	}
}

// Empty reports whether nothing was added.
func (m *Min[T]) Empty() bool {
	partial.CheckRead(unsafe.Pointer(m))
	return !m.set
}

// Value returns the least value.
func (m *Min[T]) Value() T {
	partial.CheckRead(unsafe.Pointer(m))
	return m.value
}

// Max is the greatest value. As with Go's max, one NaN makes it NaN.
type Max[T Ordered] extreme[T]

// Add adds a value.
func (m *Max[T]) Add(v T) {
	if m.isInt64 && *(*int64)(unsafe.Pointer(&v)) <= *(*int64)(unsafe.Pointer(m)) || m.isFloat64 && *(*float64)(unsafe.Pointer(&v)) < *(*float64)(unsafe.Pointer(m)) {
		return
	}
	through((*extreme[T]).add, (*extreme[T])(m), v, 1)
}

// Merge adds other's values.
func (m *Max[T]) Merge(other *Max[T]) {
	if other.set {
		m.Add(other.value)
	}
}

// Empty reports whether nothing was added.
func (m *Max[T]) Empty() bool {
	partial.CheckRead(unsafe.Pointer(m))
	return !m.set
}

// Value returns the greatest value.
func (m *Max[T]) Value() T {
	partial.CheckRead(unsafe.Pointer(m))
	return m.value
}
