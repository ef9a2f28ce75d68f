// Package parquet writes typed rows as Parquet, and joins such files.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/mrt/mrt/internal/wire"
)

const (
	// A row group ends after so many bytes of values. It is fixed, so that a part's bytes do not depend on the memory.
	rowGroupBytes = 16 << 20
	pageBuffers   = 4 << 20 // for all columns
	// Memory is about the most that a Writer takes, with the garbage of the row group before.
	Memory = 2*rowGroupBytes + 4*pageBuffers
	// The library gets so many rows at once, or rows of so many bytes.
	chunkRows, chunkBytes = 64, 64 << 10
)

// A Writer writes rows that are laid out as a shape says, to one file after another.
type Writer struct {
	// Rounded names a column in which a time has lost digits, if any has.
	Rounded string

	root    field
	options []parquet.WriterOption
	file    *parquet.GenericWriter[any] // whose rows come as values, and not as a Go type
	pending []byte                      // rows
	count   int
	inGroup int
	columns [][]parquet.Value // of one row
	rows    [chunkRows]parquet.Row
}

// NewWriter returns a Writer with no file begun.
func NewWriter(shape *wire.Shape, codec compress.Codec) *Writer {
	w := new(Writer)
	var node parquet.Node
	w.root, node = w.fieldOf(shape, "", 0, 0)
	w.options = []parquet.WriterOption{
		// Plain values in the first version of pages are what every reader takes.
		parquet.NewSchema("row", node), parquet.Compression(codec), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain),
		parquet.PageBufferSize(min(max(pageBuffers/len(w.columns), 4<<10), 256<<10)), parquet.CreatedBy("mrt", "1", "parquet-go"),
	}
	return w
}

// Reset begins a file.
func (w *Writer) Reset(out io.Writer) {
	w.file, w.inGroup = parquet.NewGenericWriter[any](out, w.options...), 0
}

// WriteRow adds a row.
func (w *Writer) WriteRow(row []byte) error {
	if w.pending, w.count = append(w.pending, row...), w.count+1; w.count < chunkRows && len(w.pending) < chunkBytes {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() (err error) {
	defer func() {
		if reason := recover(); reason != nil { // the plugin gave the bytes
			err = fmt.Errorf("%w: %v", wire.ErrMalformed, reason)
		}
	}()
	rest := w.pending
	for i := range w.count {
		rest, w.rows[i] = w.shred(&w.root, rest, 0), w.rows[i][:0]
		for c, values := range w.columns {
			w.rows[i], w.columns[c] = append(w.rows[i], values...), values[:0]
		}
	}
	_, err = w.file.WriteRows(w.rows[:w.count])
	if w.inGroup += len(w.pending); w.inGroup >= rowGroupBytes {
		err, w.inGroup = errors.Join(err, w.file.Flush()), 0
	}
	w.pending, w.count = w.pending[:0], 0
	return err
}

// Close ends the file.
func (w *Writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Close()
}

// shred adds the value at the start of a row to its columns, and returns the rest of the row.
func (w *Writer) shred(f *field, row []byte, repetition int) []byte {
	var v wire.Value
	if f.Optional {
		if v, row = wire.CutValue(row); v.Kind == wire.NullValue {
			w.addNulls(f, repetition, f.definition-1)
			return row
		}
	}
	switch f.Kind {
	case wire.StructShape:
		for i := range f.parts {
			row = w.shred(&f.parts[i], row, repetition)
		}
	case wire.ListShape, wire.MapShape:
		if v, row = wire.CutValue(row); v.Kind == wire.FalseValue {
			w.addNulls(f, repetition, f.definition)
		}
		for ; v.Kind == wire.TrueValue; v, row = wire.CutValue(row) {
			for i := range f.parts {
				row = w.shred(&f.parts[i], row, repetition)
			}
			repetition = f.repetition + 1
		}
	default:
		v, row = wire.CutValue(row)
		w.columns[f.first] = append(w.columns[f.first], w.scalar(f, v).Level(repetition, f.definition, f.first))
	}
	return row
}

func (w *Writer) addNulls(f *field, repetition, definition int) {
	for c := f.first; c < f.end; c++ {
		w.columns[c] = append(w.columns[c], parquet.NullValue().Level(repetition, definition, c))
	}
}

func (w *Writer) scalar(f *field, v wire.Value) parquet.Value {
	switch f.Kind {
	case wire.BoolShape:
		return parquet.BooleanValue(v.Kind == wire.TrueValue)
	case wire.IntShape, wire.UintShape:
		if f.Bits <= 32 {
			return parquet.Int32Value(int32(v.Word()))
		}
		return parquet.Int64Value(int64(v.Word()))
	case wire.FloatShape:
		if f.Bits == 32 {
			return parquet.FloatValue(float32(math.Float64frombits(v.Word())))
		}
		return parquet.DoubleValue(math.Float64frombits(v.Word()))
	case wire.DateShape:
		return parquet.Int32Value(int32(v.Time().Unix() / (24 * 60 * 60)))
	case wire.MillisShape:
		return parquet.Int64Value(v.Time().UnixMilli())
	case wire.MicrosShape:
		if v.Time().Nanosecond()%int(time.Microsecond) != 0 {
			w.Rounded = f.path
		}
		return parquet.Int64Value(v.Time().UnixMicro())
	case wire.NanosShape:
		return parquet.Int64Value(v.Time().UnixNano())
	}
	return parquet.ByteArrayValue(v.Data)
}
