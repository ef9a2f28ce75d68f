package parquet

import (
	"bytes"
	"slices"

	"github.com/mrt/mrt/internal/column"
)

// A leaf holds the decoded entries of one stored column, beginning at the start of a row.
type leaf struct {
	pages pageReader

	entries int
	starts  int // how many of the entries begin a row
	// If the leaf is in no list, repetitions is empty, and so is definitions until there is a null.
	repetitions, definitions []byte
	// values holds the values of the entries that are not null. If indexed is set, it holds only their indexes in the dictionary.
	values  column.Vector
	indexed bool

	spread column.Vector // the values again, with a place for each null
}

// A quota says how much each leaf should decode for one batch.
type quota struct {
	rows       int
	bytes      int // the size at which a leaf stops early, once it has a whole row
	dictionary int // the size of the largest dictionary that may be sent with the batch
	longRow    int // the size at which a leaf gives up on its first row
}

// entryWeight is about what an entry takes in a vector, apart from its text.
const entryWeight = 8

// weight returns an upper bound of the memory that the held entries take. In a list, a dictionary index counts as the longest
// value, since one row may have any number of indexes.
func (l *leaf) weight() int { return l.entries*l.weightOfEntry() + len(l.values.Bytes) }

func (l *leaf) weightOfEntry() int {
	switch {
	case l.indexed && l.pages.repetition > 0:
		return entryWeight + l.pages.longest
	case l.indexed || !l.pages.scalar.HasWords():
		return entryWeight / 2
	}
	return entryWeight
}

// wholeRows returns how many complete rows are held. A row of a list may go on in the next page.
func (l *leaf) wholeRows() int {
	if l.pages.repetition > 0 && l.starts > 0 && l.pages.more() && l.pages.repetitions[0] != 0 {
		return l.starts - 1
	}
	return l.starts
}

// fill decodes up to a quota, and returns how many whole rows are held. It returns 0 only if the first row is too long.
func (l *leaf) fill(q quota) int {
	for {
		rows, room := l.wholeRows(), q.bytes-l.weight()
		switch {
		case rows >= q.rows || rows > 0 && room <= 0:
			return rows
		case room <= 0 && l.indexed:
			l.expand()
			continue
		case room <= 0 && l.weight() > q.longRow:
			return 0
		case room <= 0:
			room = q.bytes
		}
		require(l.pages.more(), "a column has fewer values than its row group has rows")
		if l.entries == 0 {
			d := &l.pages.dictionary
			l.indexed = d.Len > 0 && 2*d.Len <= q.rows && 8*d.Len+len(d.Bytes) <= q.dictionary
		}
		if l.indexed && !l.pages.usesDictionary() {
			l.expandWithin(q, rows)
			if l.indexed {
				return rows
			}
		}
		l.decode(q.rows, room)
	}
}

// expandWithin handles a page at which the writer stopped using its dictionary. It expands the held indexes, unless their values
// would exceed the quota, in which case the batch ends before that page.
func (l *leaf) expandWithin(q quota, rows int) {
	if rows == 0 || l.values.Len*l.pages.longest <= q.bytes {
		l.expand()
	}
}

// expand replaces indexes by their values.
func (l *leaf) expand() {
	indexes := l.values.Indexes
	empty(&l.values)
	addFrom(&l.values, &l.pages.dictionary, indexes)
	l.indexed = false
}

// decode takes at least one entry from the current page. It stops once the leaf holds the given number of rows, or
// has grown by about room bytes.
func (l *leaf) decode(rows, room int) {
	p := &l.pages
	n := min(p.entries, room/max(l.weightOfEntry(), p.scalar.width)+1)
	if p.repetition == 0 {
		n = min(n, rows-l.starts)
	} else {
		require(l.entries > 0 || p.repetitions[0] == 0, "a column begins inside a row")
		n = indexOfNth(p.repetitions[:n], 0, rows-l.starts)
	}
	wanted, before := p.countValues(p.definitions, n), l.values.Len
	switch v := &l.values; {
	case wanted == 0:
	case l.indexed:
		v.Len += wanted
		v.Indexes = slices.Grow(v.Indexes, wanted)[:v.Len]
		p.readIndexes(v.Indexes[before:])
	default:
		p.readValues(v, wanted, len(v.Bytes)+room)
	}
	if got := l.values.Len - before; got < wanted && len(p.definitions) == 0 {
		n = got
	} else if got < wanted {
		n = indexOfNth(p.definitions[:n], byte(p.definition), got)
	}
	l.takeLevels(n)
}

func (l *leaf) takeLevels(n int) {
	p := &l.pages
	if len(p.definitions) > 0 {
		l.defineUpTo(l.entries)
		l.definitions, p.definitions = append(l.definitions, p.definitions[:n]...), p.definitions[n:]
	} else if len(l.definitions) > 0 {
		l.defineUpTo(l.entries + n)
	}
	if p.repetition > 0 {
		l.starts += bytes.Count(p.repetitions[:n], []byte{0})
		l.repetitions, p.repetitions = append(l.repetitions, p.repetitions[:n]...), p.repetitions[n:]
	} else {
		l.starts += n
	}
	l.entries, p.entries = l.entries+n, p.entries-n
}

// defineUpTo extends the definitions to the given number of entries, with the level that means "not null".
func (l *leaf) defineUpTo(entries int) {
	had := len(l.definitions)
	l.definitions = slices.Grow(l.definitions, entries-had)[:entries]
	fill(l.definitions[had:], byte(l.pages.definition))
}

// countValues returns how many of the first n entries are not null.
func (p *pageReader) countValues(definitions []byte, n int) int {
	if len(definitions) == 0 {
		return n
	}
	return bytes.Count(definitions[:n], []byte{byte(p.definition)})
}

// indexOfNth returns the index of a level's occurrence number n, counting from 0, or len(levels) if there is none.
func indexOfNth(levels []byte, level byte, n int) int {
	if bytes.Count(levels, []byte{level}) <= n {
		return len(levels)
	}
	for i := 0; ; i++ {
		if levels[i] == level {
			if n == 0 {
				return i
			}
			n--
		}
	}
}

// entriesOf returns how many entries the first rows have.
func (l *leaf) entriesOf(rows int) int {
	if l.pages.repetition == 0 {
		return rows
	}
	return indexOfNth(l.repetitions, 0, rows)
}

// drop forgets the first rows.
func (l *leaf) drop(rows int) {
	n := l.entriesOf(rows)
	v, values := &l.values, l.pages.countValues(l.definitions, n)
	l.entries, l.starts, v.Len = l.entries-n, l.starts-rows, v.Len-values
	l.repetitions, l.definitions = dropFirst(l.repetitions, n), dropFirst(l.definitions, n)
	v.Indexes, v.Words = dropFirst(v.Indexes, values), dropFirst(v.Words, values)
	if len(v.Offsets) > 1 {
		gone := v.Offsets[values]
		v.Offsets, v.Bytes = dropFirst(v.Offsets, values), dropFirst(v.Bytes, int(gone))
		for i := range v.Offsets {
			v.Offsets[i] -= gone
		}
	}
}

// dropFirst removes n elements by moving the rest to the start of the array. An empty slice stays empty.
func dropFirst[T any](s []T, n int) []T { return s[:copy(s, s[min(n, len(s)):])] }

// setValues gives a vector, whose Len and Valid are set, the values of its rows.
func (l *leaf) setValues(out *column.Vector) {
	v, s, count := &l.values, &l.spread, out.Len
	if len(out.Valid) > 0 {
		count = bytes.Count(out.Valid, []byte{1})
	}
	switch d := &l.pages.dictionary; {
	case l.indexed && out.Len > 0:
		out.Indexes, out.Words = spread(&s.Indexes, v.Indexes[:count], out.Valid), d.Words
		if len(d.Words) == 0 {
			out.Offsets, out.Bytes = d.Offsets, d.Bytes
		}
	case l.pages.scalar.HasWords():
		out.Words = spread(&s.Words, v.Words[:count], out.Valid)
	case len(out.Valid) == 0:
		out.Offsets, out.Bytes = v.Offsets[:count+1], v.Bytes[:v.Offsets[count]]
	case l.pages.scalar.Kind == column.WideTime:
		l.spreadTimes(out)
	default:
		s.Offsets = slices.Grow(s.Offsets[:0], out.Len+1)[:out.Len+1]
		s.Offsets[0] = 0
		taken := 0
		for i, valid := range out.Valid {
			taken += int(valid)
			s.Offsets[i+1] = v.Offsets[taken]
		}
		out.Offsets, out.Bytes = s.Offsets, v.Bytes[:v.Offsets[count]]
	}
}

// spreadTimes fills each null with a zero time, since every value of the kind WideTime must have the same length.
func (l *leaf) spreadTimes(out *column.Vector) {
	var zero [wideTimeSize]byte
	empty(&l.spread)
	times := l.values.Bytes
	for _, valid := range out.Valid {
		if valid == 0 {
			addText(&l.spread, zero[:])
		} else {
			addText(&l.spread, cut(&times, wideTimeSize))
		}
	}
	out.Offsets, out.Bytes = l.spread.Offsets, l.spread.Bytes
}

// spread returns values with a zero in the place of each null.
func spread[T uint32 | uint64](buffer *[]T, values []T, valid []byte) []T {
	if len(valid) == 0 {
		return values
	}
	out := slices.Grow((*buffer)[:0], len(valid))[:len(valid)]
	*buffer = out
	i := 0
	for taken := 0; taken < len(values); i++ {
		out[i] = values[taken] * T(valid[i])
		taken += int(valid[i])
	}
	clear(out[i:])
	return out
}
