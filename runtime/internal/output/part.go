// Package output writes part files, and commits them to the output directory all at once.
package output

import (
	"errors"
	"hash/crc32"
	"time"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/spec"
)

const (
	bufferSize    = 256 << 10
	writebackSize = 4 << 20
)

// Castagnoli is the table of a part's checksum, CRC-32C.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Written describes a finished part.
type Written struct {
	Size    int64
	Records int64
	CRC     uint32
}

// A Writer writes records to one part file after another.
type Writer struct {
	files   disk.FS
	style   desc.Style
	meter   *meter.Meter
	file    *checkedFile
	encoder encoder
	pending []byte
	records int64
}

// A checkedFile sums what is written, and sends it to the disk early so that the commit need not wait.
// What has arrived there leaves the page cache, where it would push out the runs that are still to be read.
type checkedFile struct {
	*disk.File
	size, sent int64
	crc        uint32
}

func (f *checkedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.crc = crc32.Update(f.crc, Castagnoli, p[:n])
	f.size += int64(n)
	if f.size-f.sent >= writebackSize {
		f.Uncache(f.sent)
		f.StartWriteback(f.sent, writebackSize)
		f.sent += writebackSize
	}
	return n, err
}

// NewWriter returns a Writer that has no part open.
func NewWriter(files disk.FS, style desc.Style, m *meter.Meter) *Writer {
	return &Writer{files: files, style: style, meter: m}
}

// Create returns a Writer with its first part begun.
func Create(files disk.FS, path string, style desc.Style, m *meter.Meter) (*Writer, error) {
	w := NewWriter(files, style, m)
	return w, w.Begin(path)
}

// Begin starts a part at a path that must not exist.
func (w *Writer) Begin(path string) (err error) {
	if w.encoder == nil {
		if w.encoder, err = newEncoder(w.style.Compression); err != nil {
			return err
		}
	}
	file, err := w.files.Create(path)
	if err != nil {
		return err
	}
	w.file, w.records = &checkedFile{File: file}, 0
	w.encoder.Reset(w.file)
	return nil
}

// AppendLine adds one record to text.
func AppendLine(s *desc.Style, text, key, value []byte) []byte {
	switch {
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

// Append adds a batch's records to text, and counts them.
func Append(s *desc.Style, text, batch []byte) ([]byte, int64, error) {
	var records int64
	for at := 0; at < len(batch); records++ {
		span := wire.Cut(batch, at)
		if !span.Valid() {
			return nil, 0, wire.ErrMalformed
		}
		text, at = AppendLine(s, text, batch[span.Key:span.Order], batch[span.Value:span.End]), span.End
	}
	return text, records, nil
}

// Write adds a batch.
func (w *Writer) Write(batch []byte) error {
	defer w.meter.Since(meter.Writing, time.Now())
	text, records, err := Append(&w.style, w.pending, batch)
	w.pending, w.records = text, w.records+records
	if err != nil {
		return err
	}
	return w.flush(bufferSize)
}

// WriteHeader adds a line that is no record, unless it is empty.
func (w *Writer) WriteHeader(line string) {
	if line != "" {
		w.pending = append(append(w.pending, line...), '\n')
	}
}

// WriteLine adds a record that AppendLine made.
func (w *Writer) WriteLine(line []byte) error {
	w.pending, w.records = append(w.pending, line...), w.records+1
	return w.flush(bufferSize)
}

// flush writes what is pending, if that is at least so many bytes.
func (w *Writer) flush(least int) error {
	if len(w.pending) < least {
		return nil
	}
	_, err := w.encoder.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

// Finish closes the part. It is synced at the commit.
func (w *Writer) Finish() (Written, error) {
	defer w.meter.Since(meter.Writing, time.Now())
	err := errors.Join(w.flush(0), w.encoder.Close())
	if w.file.sent > 0 {
		w.file.StartWriteback(w.file.sent, 0)
	}
	return Written{w.file.size, w.records, w.file.crc}, errors.Join(err, w.file.Close())
}

// Release frees the Writer, finished or not.
func (w *Writer) Release() {
	if w.file != nil {
		w.file.Release()
	}
}
