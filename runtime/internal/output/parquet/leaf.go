package parquet

import (
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
)

// A leaf holds one stored column of the row group. An entry is a pair of levels, with a value if it is fully defined.
type leaf struct {
	*schemaField
	stored pqformat.Type
	width  int // the length of its texts, if that is fixed
	path   []string

	repetitions, definitions []byte // each is empty if its level is always 0
	words                    []uint64
	texts                    []byte
	ends                     []uint32 // where each value ends in texts
}

func (l *leaf) hasTexts() bool { return l.stored == pqformat.ByteArray || l.width > 0 }

func (l *leaf) values() int { return len(l.words) + len(l.ends) }

func (l *leaf) entries() int { return max(len(l.definitions), l.values()) }

func (l *leaf) startOf(value int) int {
	if value == 0 {
		return 0
	}
	return int(l.ends[value-1])
}

func (l *leaf) text(value int) []byte { return l.texts[l.startOf(value):l.ends[value]] }

func (l *leaf) capacity() int {
	return cap(l.repetitions) + cap(l.definitions) + 8*cap(l.words) + cap(l.texts) + 4*cap(l.ends)
}

func (l *leaf) empty() {
	l.repetitions, l.definitions, l.words, l.texts, l.ends = l.repetitions[:0], l.definitions[:0], l.words[:0], l.texts[:0], l.ends[:0]
}

func (l *leaf) release() {
	l.repetitions, l.definitions, l.words, l.texts, l.ends = nil, nil, nil, nil, nil
}

// weight estimates the size of a range of rows in their leaves. It is the sum of each row's own weight, so it does
// not depend on how rows are batched.
func (f *schemaField) weight(v *column.Vector, from, to int) (bytes int) {
	const value, levels = 8, 2
	switch {
	case f.hasItems():
		bytes = levels * len(f.leaves) * (to - from)
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
	case len(f.parts) > 0:
	case f.leaves[0].width > 0:
		return (value + f.leaves[0].width) * (to - from)
	case f.leaves[0].hasTexts():
		return value*(to-from) + int(v.Offsets[to]-v.Offsets[from])
	default:
		return (value + min(f.definition, levels)) * (to - from)
	}
	for i, part := range f.parts {
		bytes += part.weight(&v.Parts[i], from, to)
	}
	return bytes
}

// shred adds a range of rows to the field's leaves. The first row gets the given repetition level, and the others the field's own.
func (f *schemaField) shred(v *column.Vector, from, to, repetition int) {
	if !f.Optional || len(v.Valid) == 0 {
		f.shredPresent(v, from, to, repetition)
		return
	}
	for from < to {
		end := from + 1
		for end < to && v.IsNull(end) == v.IsNull(from) {
			end++
		}
		if v.IsNull(from) {
			f.addLevels(end-from, repetition, f.definition-1)
		} else {
			f.shredPresent(v, from, end, repetition)
		}
		from, repetition = end, f.repetition
	}
}

func (f *schemaField) shredPresent(v *column.Vector, from, to, repetition int) {
	switch {
	case f.hasItems():
		for row := from; row < to; row, repetition = row+1, f.repetition {
			first, end := v.Span(row)
			if first == end {
				f.addLevels(1, repetition, f.definition)
				continue
			}
			for i, part := range f.parts {
				part.shred(&v.Parts[i], first, end, repetition)
			}
		}
	case len(f.parts) > 0:
		for i, part := range f.parts {
			part.shred(&v.Parts[i], from, to, repetition)
		}
	default:
		f.leaves[0].addValues(v, from, to)
		f.addLevels(to-from, repetition, f.definition)
	}
}

// addLevels adds n entries to each of the field's leaves. The first gets the given repetition level, and the others the field's own.
func (f *schemaField) addLevels(n, repetition, definition int) {
	for _, l := range f.leaves {
		if l.repetition > 0 {
			l.repetitions = appendCopies(append(l.repetitions, byte(repetition)), f.repetition, n-1)
		}
		if l.definition > 0 {
			l.definitions = appendCopies(l.definitions, definition, n)
		}
	}
}

func appendCopies(levels []byte, level, n int) []byte {
	for range n {
		levels = append(levels, byte(level))
	}
	return levels
}

func (l *leaf) addValues(v *column.Vector, from, to int) {
	switch {
	case l.width > 0:
		for row := from; row < to; row++ {
			l.texts = l.appendFixed(l.texts, v, row)
			l.ends = append(l.ends, uint32(len(l.texts)))
		}
	case l.Meaning == column.Clock, l.Meaning == column.UTCClock:
		for row := from; row < to; row++ {
			l.words = append(l.words, sinceMidnight(v.Text(row), l.Scale))
		}
	case l.hasTexts():
		shift := uint32(len(l.texts)) - v.Offsets[from]
		l.texts = appendDoubling(l.texts, v.Bytes[v.Offsets[from]:v.Offsets[to]])
		for _, end := range v.Offsets[from+1 : to+1] {
			l.ends = append(l.ends, end+shift)
		}
	case l.Kind == column.WideTime:
		for row := from; row < to; row++ {
			l.words = append(l.words, uint64(l.TimeOf(v, row).UnixMicro())) // the plugin has refused any finer time
		}
	default:
		l.words = appendDoubling(l.words, v.Words[from:to])
	}
}

// appendDoubling leaves less garbage than append, which grows a large slice by a quarter at a time.
func appendDoubling[T byte | uint64](s, more []T) []T {
	if len(more) > cap(s)-len(s) {
		s = slices.Grow(s, max(len(more), min(len(s), rowGroupBytes/4)))
	}
	return append(s, more...)
}
