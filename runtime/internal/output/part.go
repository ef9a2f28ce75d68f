// Package output writes part files, names their folders, and decides what of an earlier output they replace.
package output

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/output/parquet"
	"github.com/mrt/mrt/runtime/spec"
)

const (
	bufferSize    = 256 << 10
	writebackSize = 4 << 20
	copyChunk     = 256 << 10

	// With Style.PieceRows, the records of a piece total between these sizes, whatever their number. A smaller piece would
	// compress badly, and a larger one would take long to cut.
	leastPiece, mostPiece = 1 << 20, 32 << 20
)

// Castagnoli is the table of a part's checksum, CRC-32C.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Written describes a finished file.
type Written struct {
	Path    string
	Size    int64
	Records int64
	CRC     uint32
	Index   int64 // how much of its size is an index, which goes into no part
}

// RowFormat says what the records of one output are, beyond the job's style.
type RowFormat struct {
	Head   string       // what each of its parts starts with
	Schema *column.Type // if they are Parquet. Each record then holds a batch of rows, as columns.
	Found  bool         // the columns were found in the rows, so only the task knows them
}

// Count returns how many rows a record's value holds.
func (r RowFormat) Count(value []byte) int64 {
	if r.Schema == nil {
		return 1
	}
	return int64(parquet.CountRows(value))
}

// RowsOf returns the RowFormat of a pipeline's output. The heading is nil unless the pipeline has found its columns in the rows.
func RowsOf(n *wire.Node, formats wire.Formats, found *wire.Heading) (rows RowFormat) {
	if format := formats.Of(n.Output); format.Spreadsheet && format.Format == string(spec.CSVRows) {
		rows.Head = textscan.UTF8Mark
	}
	heading := cmp.Or(found, &wire.Heading{Header: n.Header, Schema: n.Schema})
	rows.Schema, rows.Found = heading.Schema, found != nil
	if len(heading.Header) > 0 {
		rows.Head += string(heading.Header) + "\n"
	}
	return rows
}

// A Writer writes records to one part after another. If the commit is to join them, it writes each as pieces, with no head.
type Writer struct {
	files disk.FS
	style desc.OutputStyle
	rows  RowFormat
	meter *meter.Meter

	path    string
	done    []Written // the part's earlier pieces
	file    *checkedFile
	encoder encoder
	parquet *parquet.Writer
	pending []byte
	lengths []byte // the records' lengths, for the piece's index
	records int64
	// A piece's end is decided by the uncompressed size of its records, since an encoder buffers some of its output.
	raw, rawLimit int64
}

// A checkedFile computes the checksum of what is written, and starts writing it to the disk early so that the commit need not
// wait. Bytes that have reached the disk are dropped from the page cache, where they would evict runs that are still to be read.
type checkedFile struct {
	*disk.File
	size, sent int64
	crc        uint32
	temporary  bool // it is only a piece, and need not reach the disk
}

func (f *checkedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.crc = crc32.Update(f.crc, Castagnoli, p[:n])
	f.size += int64(n)
	if f.size-f.sent >= writebackSize && !f.temporary {
		f.Uncache(f.sent)
		f.StartWriteback(f.sent, writebackSize)
		f.sent += writebackSize
	}
	return n, err
}

func (f *checkedFile) finish(records int64) (Written, error) {
	if f.sent > 0 {
		f.StartWriteback(f.sent, 0)
	}
	return Written{Path: f.Name(), Size: f.size, Records: records, CRC: f.crc}, f.Close()
}

// NewWriter returns a Writer that has no part open.
func NewWriter(files disk.FS, style desc.OutputStyle, rows RowFormat, m *meter.Meter) *Writer {
	w := &Writer{files: files, style: style, rows: rows, meter: m}
	if rows.Schema != nil {
		w.parquet = parquet.NewWriter(rows.Schema, pageCodec(style))
	}
	return w
}

// Begin starts a part at a path that must not exist.
func (w *Writer) Begin(path string) (err error) {
	if w.encoder == nil && w.parquet == nil {
		if w.encoder, err = newEncoder(w.style); err != nil {
			return err
		}
	}
	w.path, w.done, w.rawLimit = path, nil, w.style.PieceSize
	if !w.style.Joined {
		w.pending = append(w.pending, w.rows.Head...)
	}
	return w.beginFile(path)
}

func (w *Writer) beginFile(path string) error {
	file, err := w.files.Create(path)
	if err != nil {
		return err
	}
	w.file, w.records, w.raw = &checkedFile{File: file, temporary: w.style.Joined}, 0, 0
	if w.parquet != nil {
		w.parquet.Reset(w.file)
	} else {
		w.encoder.Reset(w.file)
	}
	return nil
}

// AppendLine adds one record to text.
func (w *Writer) AppendLine(text, key, value []byte) []byte {
	switch s := &w.style; {
	case w.parquet != nil:
		return append(text, value...)
	case s.Format == spec.Keys:
		value = key
	case s.Format == spec.Values:
	case len(s.Separator) == 1:
		text = append(append(text, key...), s.Separator[0])
	default:
		text = append(append(text, key...), s.Separator...)
	}
	return append(append(text, value...), '\n')
}

// Write adds a batch.
func (w *Writer) Write(batch []byte) error {
	defer w.meter.Since(meter.Writing, time.Now())
	if w.parquet != nil || w.rawLimit > 0 || w.style.PieceRows > 0 {
		var line []byte
		return wire.Each(batch, func(key, _, value []byte) error {
			if w.parquet != nil {
				return w.writeColumns(value)
			}
			line = w.AppendLine(line[:0], key, value)
			return w.WriteLine(line)
		})
	}
	text := w.pending
	for at := 0; at < len(batch); w.records++ {
		span := wire.Cut(batch, at)
		if !span.Valid() {
			return wire.ErrMalformed
		}
		text, at = w.AppendLine(text, batch[span.Key:span.Order], batch[span.Value:span.End]), span.End
	}
	w.pending = text
	return w.flush(bufferSize)
}

// WriteLine adds a record that AppendLine made.
func (w *Writer) WriteLine(line []byte) error {
	if w.parquet != nil {
		return w.writeColumns(line)
	}
	if err := w.endFullPiece(); err != nil {
		return err
	}
	w.records, w.raw = w.records+1, w.raw+int64(len(line))
	w.pending = append(w.pending, line...)
	if w.style.PieceRows > 0 {
		w.lengths = binary.AppendUvarint(w.lengths, uint64(len(line)))
	}
	return w.flush(bufferSize)
}

// writeColumns may end a piece at any row of the batch.
func (w *Writer) writeColumns(batch []byte) error {
	left, err := w.parquet.Take(batch)
	for left > 0 && err == nil {
		if err := w.endFullPiece(); err != nil {
			return err
		}
		var rows, weight int
		rows, weight, err = w.parquet.WriteRows(w.room())
		left, w.records, w.raw = left-rows, w.records+int64(rows), w.raw+int64(weight)
	}
	return err
}

// room returns how many more records, and how many bytes of them, the piece may take before it must be checked again. The piece is
// full if no bytes are left.
func (w *Writer) room() (records, bytes int) {
	switch wanted := w.style.PieceRows - w.records; {
	case w.rawLimit > 0:
		return math.MaxInt, int(w.rawLimit - w.raw)
	case w.style.PieceRows == 0:
		return math.MaxInt, math.MaxInt
	case wanted > 0:
		return int(wanted), int(mostPiece - w.raw)
	}
	return math.MaxInt, int(leastPiece - w.raw)
}

// endFullPiece begins the next piece if the current one is full. It expects the next records to compress as well as the last, but
// lets a piece grow at most fourfold.
func (w *Writer) endFullPiece() error {
	if _, bytes := w.room(); bytes > 0 {
		return nil
	}
	if err := w.finishFile(); err != nil {
		return err
	}
	if w.style.PieceSize > 0 {
		const mostGrowth = 4
		last := w.done[len(w.done)-1]
		w.rawLimit = max(min(int64(float64(w.raw)/float64(last.Size)*float64(w.style.PieceSize)), mostGrowth*w.raw), w.style.PieceSize)
	}
	return w.beginFile(fmt.Sprint(w.path, ".", len(w.done)))
}

// flush writes what is pending, if that is at least the given number of bytes.
func (w *Writer) flush(least int) error {
	if len(w.pending) < least {
		return nil
	}
	_, err := w.encoder.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

func (w *Writer) finishFile() (err error) {
	if w.parquet != nil {
		err = w.parquet.Close()
	} else {
		err = errors.Join(w.flush(0), w.encoder.Close())
	}
	content := w.file.size
	if hasIndex(w.style, w.rows) {
		err, w.lengths = errors.Join(err, writeIndex(w.file, w.lengths)), w.lengths[:0]
	}
	written, closeErr := w.file.finish(w.records)
	written.Index = written.Size - content
	w.done = append(w.done, written)
	return errors.Join(err, closeErr)
}

// Finish closes the part, and returns its files. They are synced at the commit.
func (w *Writer) Finish() ([]Written, error) {
	defer w.meter.Since(meter.Writing, time.Now())
	err := w.finishFile()
	return w.done, err
}

// FoundHead returns the head that the commit must put before the part's pieces, if only the task knows that.
func (w *Writer) FoundHead() string {
	if w.rows.Found && w.style.Joined {
		return w.rows.Head
	}
	return ""
}

// Release frees the Writer, finished or not.
func (w *Writer) Release() {
	if w.file != nil {
		w.file.Release()
	}
}
