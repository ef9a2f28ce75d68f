// Package output writes part files, and commits them to the output directory all at once.
package output

import (
	"errors"
	"hash/crc32"
	"time"

	"github.com/mrt/mrt/plugin-sdk/wire"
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

// A Style is the part of spec.Output that decides a part's bytes.
type Style struct {
	Format    spec.OutputFormat
	Separator string
}

// Written describes a finished part.
type Written struct {
	Size    int64
	Records int64
	CRC     uint32
}

// A Writer writes records to one part file.
type Writer struct {
	style   Style
	meter   *meter.Meter
	file    *checkedFile
	pending []byte
	records int64
}

// A checkedFile sums what is written, and sends it to the disk early so that the commit need not wait.
type checkedFile struct {
	*disk.File
	size, sent int64
	crc        uint32
}

func (f *checkedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.crc = crc32.Update(f.crc, Castagnoli, p[:n])
	if f.size += int64(n); f.size-f.sent >= writebackSize {
		f.StartWriteback(f.sent, writebackSize)
		f.sent += writebackSize
	}
	return n, err
}

// Create starts a part at a path that must not exist.
func Create(path string, style Style, m *meter.Meter) (*Writer, error) {
	file, err := disk.Create(path)
	if err != nil {
		return nil, err
	}
	return &Writer{style: style, meter: m, file: &checkedFile{File: file}}, nil
}

// Append adds a batch's records to text, and counts them.
func (s Style) Append(text, batch []byte) ([]byte, int64, error) {
	var records int64
	keys, values := s.Format != spec.Values, s.Format != spec.Keys
	for at := 0; at < len(batch); records++ {
		span := wire.Cut(batch, at)
		if !span.Valid() {
			return nil, 0, wire.ErrMalformed
		}
		if keys {
			text = append(text, batch[span.Key:span.Order]...)
		}
		if keys && values {
			if len(s.Separator) == 1 {
				text = append(text, s.Separator[0])
			} else {
				text = append(text, s.Separator...)
			}
		}
		if values {
			text = append(text, batch[span.Value:span.End]...)
		}
		text, at = append(text, '\n'), span.End
	}
	return text, records, nil
}

// Write adds a batch.
func (w *Writer) Write(batch []byte) error {
	defer w.meter.Since(meter.Writing, time.Now())
	text, records, err := w.style.Append(w.pending, batch)
	w.pending, w.records = text, w.records+records
	if err != nil || len(w.pending) < bufferSize {
		return err
	}
	return w.flush()
}

func (w *Writer) flush() error {
	_, err := w.file.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

// Finish closes the part. It is synced at the commit.
func (w *Writer) Finish() (Written, error) {
	defer w.meter.Since(meter.Writing, time.Now())
	err := w.flush()
	if w.file.sent > 0 {
		w.file.StartWriteback(w.file.sent, 0)
	}
	return Written{w.file.size, w.records, w.file.crc}, errors.Join(err, w.file.Close())
}

// Release frees the Writer, finished or not.
func (w *Writer) Release() { w.file.Release() }
