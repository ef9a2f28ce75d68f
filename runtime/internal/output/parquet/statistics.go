package parquet

import (
	"bytes"
	"iter"
	"math"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
)

// longestBound is the length of the longest text that statistics hold. A longer one is of little use in choosing row groups, and is not compressed.
const longestBound = 128

// statistics returns the null count, and the bounds of the values at the given indexes. It sets both bounds or neither.
func (l *leaf) statistics(values iter.Seq[int]) pqformat.Statistics {
	s := pqformat.Statistics{NullCount: int64(l.entries() - l.values())}
	less := l.order()
	least, most := 0, 0
	for i := range values {
		switch {
		case l.Kind == column.Float && math.IsNaN(math.Float64frombits(l.words[i])):
			return s // readers disagree on where NaN sorts
		case less(i, least):
			least = i
		case less(most, i):
			most = i
		}
	}
	switch {
	case l.values() == 0, l.width > 0: // decimals and intervals do not sort as their bytes do
	case !l.hasTexts():
		s.MinValue, s.MaxValue = l.bound(least, -1), l.bound(most, 1)
	case max(len(l.text(least)), len(l.text(most))) <= longestBound:
		s.MinValue, s.MaxValue = append([]byte{}, l.text(least)...), append([]byte{}, l.text(most)...)
	}
	return s
}

// order returns a function that compares two of the leaf's values, given their indexes.
func (l *leaf) order() (less func(a, b int) bool) {
	switch words := l.words; {
	case l.hasTexts():
		return func(a, b int) bool { return bytes.Compare(l.text(a), l.text(b)) < 0 }
	case l.Kind == column.Float:
		return func(a, b int) bool { return math.Float64frombits(words[a]) < math.Float64frombits(words[b]) }
	case l.Kind == column.Uint:
		return func(a, b int) bool { return words[a] < words[b] }
	default:
		return func(a, b int) bool { return int64(words[a]) < int64(words[b]) }
	}
}

// bound encodes a value as a bound. Parquet requires a lower bound of zero to be -0, and an upper one +0.
func (l *leaf) bound(value int, sign float64) []byte {
	one := leaf{stored: l.stored, words: []uint64{l.words[value]}}
	if l.Kind == column.Float && math.Float64frombits(one.words[0]) == 0 {
		one.words[0] = math.Float64bits(math.Copysign(0, sign))
	}
	return one.appendPlain(nil, 0, 1)
}
