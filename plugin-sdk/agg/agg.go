// Package agg holds the aggregates for flow.Aggregate and flow.Total. Put several in a struct to have them all at once:
//
//	type takings struct {
//		Sales agg.Count
//		Cents agg.Sum[int64]
//	}
//
// Each aggregate starts from its zero value, and takes values with Add. mrt calls Merge to combine partial results.
// Later steps read it with Value, which is also what is written to the output. An aggregate whose method Empty reports
// true is written as an empty field, or null.
//
// A result depends on the rows and their order in the input, and never on how mrt cut them into tasks. Reading an
// aggregate in the function that adds to it fails the job, since it then holds only some of its key's rows. So does
// merging a [Distinct] or [Quantiles] into another there.
//
// # Aggregates of your own
//
// A type is an aggregate if it has Merge, with a pointer receiver. The argument holds the later rows, and merging must
// give what adding all the rows to one aggregate would. Give it Value too, unless its exported fields are what should
// be written.
//
//	type longest struct{ text string }
//
//	func (l *longest) Add(s string) {
//		if len(s) > len(l.text) {
//			l.text = s
//		}
//	}
//	func (l *longest) Merge(later *longest) { l.Add(later.text) }
//	func (l *longest) Value() string        { return l.text }
//
// One key's aggregate of your own type must fit in memory, with any Distinct or Quantiles inside it. So must an
// aggregate that is a variable of your own, as in the function of a flow.Group.
package agg

import (
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// Count is a count of rows, or of anything else.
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

// Add counts a row, and whether the condition holds for it.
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

// Min is the least number, decimal, string or time that was added. As with Go's min, one NaN makes it NaN.
type Min[T Ordered] extreme[T]

// Add adds a value.
func (m *Min[T]) Add(v T) {
	if m.isInt64 && *(*int64)(unsafe.Pointer(&v)) >= *(*int64)(unsafe.Pointer(m)) || m.isFloat64 && *(*float64)(unsafe.Pointer(&v)) > *(*float64)(unsafe.Pointer(m)) {
		return
	}
	callCheaply((*extreme[T]).add, (*extreme[T])(m), v, -1)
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

// Value returns the least value, or the zero value if nothing was added.
func (m *Min[T]) Value() T {
	partial.CheckRead(unsafe.Pointer(m))
	return m.value
}

// Max is the greatest number, decimal, string or time that was added. As with Go's max, one NaN makes it NaN.
type Max[T Ordered] extreme[T]

// Add adds a value.
func (m *Max[T]) Add(v T) {
	if m.isInt64 && *(*int64)(unsafe.Pointer(&v)) <= *(*int64)(unsafe.Pointer(m)) || m.isFloat64 && *(*float64)(unsafe.Pointer(&v)) < *(*float64)(unsafe.Pointer(m)) {
		return
	}
	callCheaply((*extreme[T]).add, (*extreme[T])(m), v, 1)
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

// Value returns the greatest value, or the zero value if nothing was added.
func (m *Max[T]) Value() T {
	partial.CheckRead(unsafe.Pointer(m))
	return m.value
}
