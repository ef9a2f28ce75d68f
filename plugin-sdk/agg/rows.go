package agg

import (
	"slices"
	"sort"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

type scored[S Ordered, R any] struct {
	score S
	row   R
}

// MinBy is the row with the least score. Among equal scores, the first in the input wins.
type MinBy[S Ordered, R any] struct {
	best scored[S, R]
	set  bool
}

// Add adds a row, or whatever part of one is wanted. It keeps a deep copy.
func (m *MinBy[S, R]) Add(score S, row R) {
	if !m.set || compare(score, m.best.score) < 0 {
		m.best, m.set = scored[S, R]{score, own.Keep(row)}, true
	}
}

// Merge adds other's rows.
func (m *MinBy[S, R]) Merge(other *MinBy[S, R]) {
	if other.set {
		m.Add(other.best.score, other.best.row)
	}
}

// Empty reports whether nothing was added.
func (m *MinBy[S, R]) Empty() bool {
	partial.CheckRead(unsafe.Pointer(m))
	return !m.set
}

// Value returns the row, or the zero value if nothing was added.
func (m *MinBy[S, R]) Value() R {
	partial.CheckRead(unsafe.Pointer(m))
	return m.best.row
}

// Score returns the row's score.
func (m *MinBy[S, R]) Score() S {
	partial.CheckRead(unsafe.Pointer(m))
	return m.best.score
}

// MaxBy is the row with the greatest score. Among equal scores, the first in the input wins.
type MaxBy[S Ordered, R any] struct {
	best scored[S, R]
	set  bool
}

// Add adds a row, or whatever part of one is wanted. It keeps a deep copy.
func (m *MaxBy[S, R]) Add(score S, row R) {
	if !m.set || compare(m.best.score, score) < 0 {
		m.best, m.set = scored[S, R]{score, own.Keep(row)}, true
	}
}

// Merge adds other's rows.
func (m *MaxBy[S, R]) Merge(other *MaxBy[S, R]) {
	if other.set {
		m.Add(other.best.score, other.best.row)
	}
}

// Empty reports whether nothing was added.
func (m *MaxBy[S, R]) Empty() bool {
	partial.CheckRead(unsafe.Pointer(m))
	return !m.set
}

// Value returns the row, or the zero value if nothing was added.
func (m *MaxBy[S, R]) Value() R {
	partial.CheckRead(unsafe.Pointer(m))
	return m.best.row
}

// Score returns the row's score.
func (m *MaxBy[S, R]) Score() S {
	partial.CheckRead(unsafe.Pointer(m))
	return m.best.score
}

// Top is the k rows with the greatest scores. Among equal scores, the first in the input wins.
type Top[S Ordered, R any] struct {
	k    int
	best []scored[S, R] // the greatest first
}

// Add adds a row, or whatever part of one is wanted. It keeps a deep copy. Give the same k in every call.
func (t *Top[S, R]) Add(k int, score S, row R) {
	t.k = k
	at := sort.Search(len(t.best), func(i int) bool { return compare(t.best[i].score, score) < 0 })
	if at < k {
		t.best = slices.Insert(t.best[:min(len(t.best), k-1)], at, scored[S, R]{score, own.Keep(row)})
	}
}

// Merge adds other's rows.
func (t *Top[S, R]) Merge(other *Top[S, R]) {
	for _, s := range other.best {
		t.Add(other.k, s.score, s.row)
	}
}

// Value returns the rows, the greatest first.
func (t *Top[S, R]) Value() []R {
	partial.CheckRead(unsafe.Pointer(t))
	rows := make([]R, len(t.best))
	for i, s := range t.best {
		rows[i] = s.row
	}
	return rows
}
