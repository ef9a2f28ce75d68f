package rowout

import (
	"unsafe"

	"github.com/mrt/mrt/internal/column"
)

// batchBytes is the size at which a Batch emits its rows unasked.
const batchBytes = 64 << 10

// A Batch gathers rows for Parquet, and emits them as one record for each of their folders. Its value is one encoded vector, of the
// encoder's Schema. Adding a row may panic, in the user's code or with a call.Abort, and the batch then goes on without that row.
type Batch struct {
	add       adder
	emit      func(key, order, value []byte)
	maxRecord int

	root   [1]column.Vector
	adding bool // stays set if the last row was left half added
	record []byte

	folders      []folderRows
	folderNumber map[string]int
	last         int // the folder of the latest row
}

type folderRows struct {
	key  string
	rows []int
}

// NewBatch is for an encoder that has a Schema. It emits no record longer than maxRecord, unless that is one row.
func (e *Encoder) NewBatch(maxRecord int, emit func(key, order, value []byte)) *Batch {
	b := &Batch{add: e.addRow, emit: emit, maxRecord: maxRecord, folderNumber: map[string]int{}}
	b.root[0] = emptyVector(e.Schema)
	return b
}

func emptyVector(t *column.Type) (v column.Vector) {
	if !t.HasWords() && t.Kind != column.Struct {
		v.Offsets = []uint32{0}
	}
	for i := range t.Parts {
		v.Parts = append(v.Parts, emptyVector(&t.Parts[i]))
	}
	return v
}

// Add adds the row at p, with its key. A row that is too long is emitted during its own call, and so has the blame.
func (b *Batch) Add(key []byte, p unsafe.Pointer) {
	root := &b.root[0]
	b.dropHalfRow()
	b.adding = true
	b.add(root, p)
	b.adding = false
	if len(b.folders) == 0 || b.folders[b.last].key != string(key) {
		b.enterFolder(key)
	}
	b.folders[b.last].rows = append(b.folders[b.last].rows, root.Len-1)
	if column.Size(b.root[:])+len(key) >= min(batchBytes, b.maxRecord/2) {
		b.Flush()
	}
}

func (b *Batch) dropHalfRow() {
	if b.adding {
		truncate(&b.root[0], b.root[0].Len)
		b.adding = false
	}
}

func (b *Batch) enterFolder(key []byte) {
	number, known := b.folderNumber[string(key)]
	if !known {
		number = len(b.folders)
		b.folders = append(b.folders, folderRows{key: string(key)})
		b.folderNumber[b.folders[number].key] = number
	}
	b.last = number
}

// Flush emits the rows that have been added.
func (b *Batch) Flush() {
	b.dropHalfRow()
	root := &b.root[0]
	defer func() {
		truncate(root, 0)
		b.folders = b.folders[:0]
		clear(b.folderNumber)
	}()
	completeValid(root)
	for _, f := range b.folders {
		b.emitRows([]byte(f.key), f.rows)
	}
}

func (b *Batch) emitRows(key []byte, rows []int) {
	vectors := b.root[:]
	if len(rows) < b.root[0].Len {
		vectors = []column.Vector{b.root[0].Pick(rows)}
	}
	if last := len(rows) - 1; last > 0 && len(key)+column.Size(vectors) >= b.maxRecord {
		b.emitRows(key, rows[:last])
		b.emitRows(key, rows[last:])
		return
	}
	b.record = column.Append(b.record[:0], vectors)
	b.emit(key, nil, b.record)
}

// completeValid marks the rows after the last null, which adding leaves out.
func completeValid(v *column.Vector) {
	for len(v.Valid) > 0 && len(v.Valid) < v.Len {
		v.Valid = append(v.Valid, 1)
	}
	for i := range v.Parts {
		completeValid(&v.Parts[i])
	}
}

// truncate keeps the first rows.
func truncate(v *column.Vector, rows int) {
	v.Len, v.Valid, v.Words = rows, v.Valid[:min(len(v.Valid), rows)], v.Words[:min(len(v.Words), rows)]
	if len(v.Offsets) > 0 {
		v.Offsets = v.Offsets[:rows+1]
		rows = int(v.Offsets[rows])
		v.Bytes = v.Bytes[:min(len(v.Bytes), rows)]
	}
	for i := range v.Parts {
		truncate(&v.Parts[i], rows)
	}
}
