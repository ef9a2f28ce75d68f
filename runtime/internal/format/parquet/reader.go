package parquet

import (
	"io"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/format"
)

// recordRoom is the size of the batches that single records are taken from.
const recordRoom = 256 << 10

type reader struct {
	content *io.SectionReader
	text    *textscan.Window // used only for its limit on a record's length
	memory  pageMemory
	groups  []rowGroup // the row groups that have not been started
	leaves  []*leaf
	fields  []rowField
	asJSON  bool // a record is the JSON of the one field, which is the whole row

	firstRow, splitRows int64 // the number of the split's first row in the file, and how many rows the split has

	// number is the row at which the leaves begin, and left is how many rows their row group has from there on.
	number, left int64
	batch        []column.Vector
	rows, given  int // how many rows the batch has, and how many of them have been handed out
	rowSize      float64
	record       []byte
}

// NextColumns implements [format.ColumnReader].
func (r *reader) NextColumns(room int) (first int64, rows int, columns []column.Vector, err error) {
	defer catch(&err)
	if !r.nextBatch(min(room, r.text.MaxRecord)) {
		return 0, 0, nil, io.EOF
	}
	r.checkLength(column.Size(r.batch))
	r.given = r.rows
	return r.number, r.rows, r.batch, nil
}

// Next implements [format.Reader].
func (r *reader) Next(record *format.Record) (err error) {
	defer catch(&err)
	if r.given == r.rows && !r.nextBatch(recordRoom) {
		return io.EOF
	}
	if r.asJSON {
		r.record = column.AppendObject(r.record[:0], r.fields[0].Parts, r.batch[0].Parts, r.given, column.SpeltBytes)
	} else {
		r.record = column.Append(r.record[:0], column.Row(r.batch, r.given))
	}
	r.checkLength(len(r.record))
	record.Set(r.record[:len(r.record):len(r.record)], r.number+int64(r.given), nil)
	r.given++
	return nil
}

// ShareRead implements [format.ProgressReader].
func (r *reader) ShareRead() float64 {
	return float64(r.number+int64(r.given)-r.firstRow) / float64(max(r.splitRows, 1))
}

// Close implements [io.Closer].
func (r *reader) Close() error {
	release(r.memory.packed)
	for _, l := range r.leaves {
		release(l.pages.buffer)
	}
	r.memory.packed, r.leaves = nil, nil
	return nil
}

func (r *reader) checkLength(length int) {
	if length > r.text.MaxRecord {
		panic(r.tooLong())
	}
}

func (r *reader) tooLong() error { return r.text.TooLong(r.number+int64(r.given), "input.columns") }

// nextBatch makes a batch of the rows after those that were handed out, and reports whether there are any.
func (r *reader) nextBatch(room int) bool {
	for _, l := range r.leaves {
		l.drop(r.given)
	}
	r.number, r.left = r.number+int64(r.given), r.left-int64(r.given)
	r.rows, r.given = 0, 0
	for r.left == 0 {
		if !r.nextGroup() {
			return false
		}
	}
	// Rows differ in size, so a batch aims a little short of the room.
	fitting := func() int { return max(int(0.95*float64(room)/r.rowSize), 1) }
	rows := r.fillLeaves(int(min(int64(fitting()), r.left)), room)
	for {
		size, made := r.assemble(rows, room)
		r.rowSize = max(float64(size)/float64(rows), 4)
		switch {
		case made < rows:
			rows = max(made-1, 1)
		case size > room && rows > 1:
			rows = min(fitting(), rows-1)
		case size > room:
			r.batch, r.rows = column.Row(r.batch, 0), 1
			return true
		default:
			r.rows = rows
			return true
		}
	}
}

// fillLeaves returns how many rows all the leaves then hold, from one up to the number wanted.
func (r *reader) fillLeaves(rows, room int) int {
	// A row may take several times as much in vectors as in JSON, so a row is refused unmeasured only if it is far over the limit.
	longRow := max(min(entryWeight*r.text.MaxRecord, int(r.memory.limit/2)), 2*r.text.MaxRecord)
	leaves := max(len(r.leaves), 1)
	q := quota{rows: rows, bytes: max(min(room, int(r.memory.limit)/(4*leaves)), 1), dictionary: room / (2 * leaves), longRow: longRow}
	for _, l := range r.leaves {
		q.rows = min(q.rows, l.fill(q))
		if q.rows == 0 {
			panic(r.tooLong())
		}
		if l.starts == 1 {
			q.longRow -= l.weight()
		}
	}
	return q.rows
}

// assemble fills r.batch. It returns the batch's size, and the length of its shortest vector.
func (r *reader) assemble(rows, room int) (size, made int) {
	made = rows
	for i := range r.fields {
		r.batch[i] = r.fields[i].vector(rows, room)
		made = min(made, r.batch[i].Len)
	}
	return column.Size(r.batch), made
}

func (r *reader) nextGroup() bool {
	for _, l := range r.leaves {
		require(l.entries == 0 && !l.pages.more(), "a column has more values than its row group has rows")
	}
	if len(r.groups) == 0 {
		return false
	}
	group := &r.groups[0]
	r.groups, r.left = r.groups[1:], group.Rows
	require(r.left >= 0, "a row group has fewer than no rows")
	for i := 0; i < len(r.leaves) && r.left > 0; i++ {
		r.leaves[i].pages.openChunk(r.content, group)
	}
	return true
}
