package sdk

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mrt/mrt/internal/csvscan"
	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true}

// AppendCSV appends the fields to row as one CSV row, with commas between them and no line ending. It quotes a field
// that holds a comma, a quote or a line end.
func AppendCSV(row []byte, fields ...[]byte) []byte {
	for i, field := range fields {
		if i > 0 {
			row = append(row, ',')
		}
		row = appendField(row, field)
	}
	return row
}

func appendField(row, field []byte) []byte {
	for _, c := range field {
		if needsQuotes[c] {
			row = append(row, '"')
			for piece := range bytes.SplitSeq(field, []byte(`"`)) {
				row = append(append(row, piece...), `""`...)
			}
			return row[:len(row)-1]
		}
	}
	return append(row, field...)
}

// Rows reads the side file of this name (see [Task.Open]) as CSV with a header, and yields each row as a record, whose
// columns [Record.Field] finds by name. The file is read like a CSV input that has no settings, and may be compressed
// with gzip. A record is valid only until the next one. After an error, no further row is yielded.
func (t *Task) Rows(name string) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		if err := t.eachRow(name, func(r *Record) bool { return yield(r, nil) }); err != nil {
			yield(nil, fmt.Errorf("reading the rows of %q: %w", name, err))
		}
	}
}

func (t *Task) eachRow(name string, yield func(*Record) bool) error {
	path, err := t.Path(name)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // the file was only read
	text, err := decodeSideFile(file)
	if err != nil {
		return err
	}
	record, stopped := t.state().NewRecord(), false
	rows, err := csvscan.Each(text, csvscan.Options{Header: true, NoSettings: true}, func(rows *csvscan.Reader) bool {
		if record.Table() == nil {
			record.SetSource(wire.Source{File: []byte(path), Table: rows.Table})
		}
		record.Set(nil, rows.Row, rows.Offset)
		stopped = !yield((*Record)(record))
		return !stopped && t.state().Err() == nil
	})
	if fault, isFault := errors.AsType[*textscan.Fault](err); isFault {
		err = wire.Lasting(withLine(fault, file))
	}
	switch {
	case stopped:
		return nil
	case err != nil:
		return fmt.Errorf("%w (a side file takes no such settings: mend it, and remove what stands above the header; or read it as an input, or with Task.Open)", err)
	case rows.Table.Columns == nil:
		return wire.Lasting(errors.New("it is empty, and needs a header at least"))
	}
	return t.state().Err()
}

// withLine reads a side file a second time, to turn the offset of a fault into a line number.
func withLine(fault *textscan.Fault, file *os.File) error {
	text, err := decodeSideFile(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return fault
	}
	return fault.WithLine(text)
}

// decodeSideFile returns the text of a side file, decompressed and in UTF-8.
func decodeSideFile(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	head, _ := buffered.Peek(filetype.HeadSize) // a read error shows again in the first Read
	switch kind := filetype.Of("", head); kind {
	case filetype.Plain:
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
	case filetype.Gzip:
		unpacked, err := gzip.NewReader(buffered)
		return transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)), err
	default:
		return nil, wire.Lasting(fmt.Errorf("it holds %s data: store it as text, or compress it with gzip", kind))
	}
}
