package rowout

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/column"
)

// batchBytes is the size at which a Batch flushes itself.
const batchBytes = 256 << 10

// A Batch gathers rows for Parquet, and emits one record for each of their keys. The record's value is one encoded
// vector of the encoder's Schema. Adding a row may panic, in the user's code or with a call.Abort, and the batch then
// goes on without that row.
type Batch struct {
	encoder   *Encoder
	emit      func(key, order, value []byte)
	maxRecord int

	groups []*keyedRows // those beyond len(byKey) are empty, and are kept for their memory
	byKey  map[string]*keyedRows
	last   *keyedRows // the group of the latest row
	adding bool       // stays set if a panic left that row half added
	size   int        // of all groups
	record []byte
}

type keyedRows struct {
	key  []byte
	root [1]column.Vector
	size int
}

// NewBatch returns a batch for an encoder that has a Schema. It emits no record longer than maxRecord, unless that
// holds a single row.
func (e *Encoder) NewBatch(maxRecord int, emit func(key, order, value []byte)) *Batch {
	return &Batch{encoder: e, emit: emit, maxRecord: maxRecord, byKey: map[string]*keyedRows{}}
}

// Add adds the row at p, with its key. A row that is too long is emitted during its own call, so that the failure names
// its record.
func (b *Batch) Add(key []byte, p unsafe.Pointer) {
	b.dropHalfRow()
	if b.last == nil || string(b.last.key) != string(key) {
		b.last = b.groupOf(key)
	}
	g := b.last
	b.addRow(&g.root[0], p)
	size := len(key) + column.Size(g.root[:])
	b.size, g.size = b.size+size-g.size, size
	if b.size >= min(batchBytes, b.maxRecord/2) {
		b.Flush()
	}
}

// addRow adds a row to a group's vector. If a value is refused, it puts the name of its field in the error.
func (b *Batch) addRow(root *column.Vector, p unsafe.Pointer) {
	defer func() {
		if !b.adding {
			return
		}
		reason := recover()
		if abort, refused := reason.(call.Abort); refused {
			reason = call.Abort{Err: fmt.Errorf("field %q: %w", unfinishedField(b.encoder.Schema, root), abort.Err)}
		}
		if reason != nil { // it is nil after runtime.Goexit
			panic(reason)
		}
	}()
	b.adding = true
	b.encoder.addRow(root, p)
	b.adding = false
}

// unfinishedField returns the dotted name of the first field that a half-added row lacks.
func unfinishedField(t *column.Type, v *column.Vector) string {
	var path []string
	for t.Kind == column.Struct {
		at := slices.IndexFunc(v.Parts, func(part column.Vector) bool { return part.Len == v.Len })
		if at < 0 {
			break
		}
		t, v = &t.Parts[at], &v.Parts[at]
		path = append(path, t.Name)
	}
	return strings.Join(path, ".")
}

func (b *Batch) dropHalfRow() {
	if b.adding {
		b.last.root[0].Truncate(b.last.root[0].Len)
		b.adding = false
	}
}

func (b *Batch) groupOf(key []byte) *keyedRows {
	if g := b.byKey[string(key)]; g != nil {
		return g
	}
	if len(b.groups) == len(b.byKey) {
		b.groups = append(b.groups, &keyedRows{root: [1]column.Vector{b.encoder.Schema.NewVector()}})
	}
	g := b.groups[len(b.byKey)]
	g.key, b.byKey[string(key)] = append(g.key[:0], key...), g
	return g
}

// Flush emits the rows that have been added.
func (b *Batch) Flush() {
	b.dropHalfRow()
	for i, g := range b.groups[:len(b.byKey)] {
		root := &g.root[0]
		root.Complete()
		b.emitRows(g.key, g.root[:])
		// Free a large vector, since otherwise every group might come to keep the memory of a whole batch.
		if i > 0 && g.size > 4*batchBytes/len(b.groups) {
			*root = b.encoder.Schema.NewVector()
		}
		root.Truncate(0)
		g.size = 0
	}
	b.last, b.size = nil, 0
	clear(b.byKey)
}

// emitRows emits a group, with its last row as a separate record if they are too long together. Only the last row can
// be long, since a long row is flushed at once.
func (b *Batch) emitRows(key []byte, root []column.Vector) {
	switch rows := root[0].Len; {
	case rows > 1 && len(key)+column.Size(root) >= b.maxRecord:
		last := column.Row(root, rows-1)
		root[0].Truncate(rows - 1)
		b.emitRows(key, root)
		b.emitRows(key, last)
	case rows > 0:
		b.record = column.Append(b.record[:0], root)
		b.emit(key, nil, b.record)
	}
}
