// Package parquet writes columns as Parquet, and joins and cuts such files.
//
// A Writer gathers a row group in its leaves, and encodes each leaf once the group is whole. Where a group ends
// depends only on its rows, so a file's bytes depend neither on the batches that brought them nor on the memory.
package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/arrowschema"
)

const (
	// A row group ends with the row that brings it to this weight.
	rowGroupBytes = 16 << 20
	// Memory is roughly the most that a Writer takes, including spare capacity and the garbage from growing buffers.
	Memory = 3 * rowGroupBytes

	magic = "PAR1"
)

// A Writer writes rows of one type, to one file after another.
type Writer struct {
	root   *schemaField
	schema []pqformat.SchemaElement

	buffer       *bufio.Writer
	chunks       chunkWriter
	groups       []pqformat.RowGroup
	rows, weight int // the totals of the current row group

	batch []column.Vector // holds one vector, of the root's type
	next  int             // the batch's first row that has not been written
}

// NewWriter returns a Writer with no file begun. The row is a struct.
func NewWriter(row *column.Type, codec Codec) *Writer {
	w := &Writer{buffer: bufio.NewWriter(nil), chunks: chunkWriter{codec: codec}}
	w.root = w.addField(&schemaField{Type: row}, []string{"row"})
	w.schema[0].RepetitionType = thrift.Null[pqformat.FieldRepetitionType]{}
	return w
}

// Reset begins a file.
func (w *Writer) Reset(out io.Writer) {
	w.buffer.Reset(out)
	w.chunks.begin(w.buffer)
	w.groups = nil
}

// CountRows returns how many rows a batch has, or 0 if it is malformed.
func CountRows(batch []byte) int {
	vectors, err := column.Decode(nil, batch)
	if err != nil || len(vectors) != 1 {
		return 0
	}
	return vectors[0].Len
}

// Take sets the batch that WriteRows reads, and returns its number of rows. The batch is one encoded vector of the
// row's type, with no dictionaries.
func (w *Writer) Take(batch []byte) (rows int, err error) {
	w.batch, err = column.Decode(w.batch, batch)
	if err != nil || len(w.batch) != 1 {
		return 0, wire.ErrMalformed
	}
	w.next = 0
	return w.batch[0].Len, nil
}

// WriteRows writes at least one and up to most of the batch's next rows. It stops after the row that brings their weight to the
// limit. A row's weight is roughly its size before it is encoded.
func (w *Writer) WriteRows(most, limit int) (rows, weight int, err error) {
	defer func() {
		if reason := recover(); reason != nil { // the batch came from the plugin, and may be malformed
			err = fmt.Errorf("%w: %v", wire.ErrMalformed, reason)
		}
	}()
	v := &w.batch[0]
	limit, rows = min(limit, rowGroupBytes-w.weight), min(v.Len-w.next, most)
	weightOf := func(rows int) int { return w.root.weight(v, w.next, w.next+rows) }
	if weight = weightOf(rows); weight > limit {
		rows = max(sort.Search(rows, func(n int) bool { return weightOf(n) >= limit }), 1)
		weight = weightOf(rows)
	}
	w.root.shred(v, w.next, w.next+rows, 0)
	w.next, w.rows, w.weight = w.next+rows, w.rows+rows, w.weight+weight
	if w.weight >= rowGroupBytes {
		w.endGroup()
	}
	return rows, weight, w.chunks.err
}

func (w *Writer) endGroup() {
	group := w.chunks.writeGroup(w.root.leaves, int64(w.rows), len(w.groups))
	capacity := 0
	for _, l := range w.root.leaves {
		capacity += l.capacity()
		l.empty()
	}
	w.groups, w.rows, w.weight = append(w.groups, group), 0, 0
	// Each leaf may have been the largest in a different row group, so their buffers are freed if they add up to too much.
	for i := 0; i < len(w.root.leaves) && capacity > 2*rowGroupBytes; i++ {
		w.root.leaves[i].release()
	}
}

// Close ends the file.
func (w *Writer) Close() error {
	if w.rows > 0 {
		w.endGroup()
	}
	footer := &pqformat.FileMetaData{Version: 1, Schema: w.schema, RowGroups: w.groups, CreatedBy: "mrt version 2"}
	if arrowschema.HasDuration(*w.root.Type) {
		footer.KeyValueMetadata = []pqformat.KeyValue{{Key: arrowschema.Key, Value: arrowschema.Encode(w.root.Type)}}
	}
	for range w.root.leaves {
		footer.ColumnOrders = append(footer.ColumnOrders, pqformat.ColumnOrder{Value: new(pqformat.TypeDefinedOrder)})
	}
	return cmp.Or(w.chunks.err, writeFooter(w.buffer, footer), w.buffer.Flush())
}

func writeFooter(out io.Writer, footer *pqformat.FileMetaData) error {
	footer.NumRows = 0
	for _, group := range footer.RowGroups {
		footer.NumRows += group.NumRows
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), footer)
	if err == nil {
		_, err = out.Write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), magic...))
	}
	return err
}
