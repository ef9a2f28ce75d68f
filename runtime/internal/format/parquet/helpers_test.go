package parquet

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

//go:embed testdata/write.py
var writeTables string

type wholeFile struct {
	format.Content
	content *io.SectionReader
}

func (f wholeFile) Random() (*io.SectionReader, error) { return f.content, nil }
func (wholeFile) Expect(...blob.Span)                  {}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

func open(content []byte, o desc.ReadOptions) (format.Reader, *wire.Layout, error) {
	f := &format.File{
		Content: wholeFile{content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))},
		Text:    &textscan.Window{MaxRecord: int(cmp.Or(o.MaxRecord, 1<<20))}, End: textscan.NoLimit,
	}
	r, err := Format{}.Open(f, o)
	return r, f.Layout, err
}

func fieldsAt(paths ...string) (o desc.ReadOptions) {
	for _, path := range paths {
		o.Fields = append(o.Fields, names.Name{Path: strings.FieldsFunc(path, func(r rune) bool { return r == '.' })})
	}
	return o
}

// readRecords returns a file's rows as lines of JSON, one record at a time.
func readRecords(content []byte, o desc.ReadOptions) (lines []byte, err error) {
	r, layout, err := open(content, o)
	for record := new(format.Record); err == nil; {
		err = r.Next(record)
		if err == nil && layout != nil {
			record.Value = layout.Text(record.Value)
		}
		if err == nil {
			lines = append(append(lines, record.Value...), '\n')
		}
	}
	return lines, unlessEOF(err)
}

// readColumns returns the same from batches, and checks what the interface promises of each.
func readColumns(content []byte, o desc.ReadOptions, room int) (lines []byte, err error) {
	r, layout, err := open(content, o)
	if err != nil {
		return nil, err
	}
	for next := int64(0); ; {
		first, rows, columns, err := r.(format.ColumnReader).NextColumns(room)
		if err != nil {
			return lines, unlessEOF(err)
		}
		if size := column.Size(columns); first != next || rows < 1 || rows > 1 && size > room {
			return nil, fmt.Errorf("after %d rows came %d from row %d on, in %d bytes", next, rows, first, size)
		}
		next += int64(rows)
		columns, err = column.Decode(nil, column.Append(nil, columns))
		if err != nil {
			return nil, err
		}
		for row := range rows {
			lines = append(column.AppendObject(lines, layout.Types, columns, row, column.SpeltBytes), '\n')
		}
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func wantLines(t *testing.T, how string, got []byte, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", how, err)
	}
	if string(got) == want {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-60, 0)
	t.Fatalf("%s: row %d differs\n got %.120s\nwant %.120s", how, bytes.Count(got[:same], []byte("\n")), got[from:], want[from:])
}

// wantRows reads some fields both as records and as batches.
func wantRows(t *testing.T, content []byte, o desc.ReadOptions, want string) {
	t.Helper()
	got, err := readRecords(content, o)
	wantLines(t, "records", got, err, want)
	for _, room := range []int{1, 9 << 10, 1 << 20} {
		got, err = readColumns(content, o, room)
		wantLines(t, fmt.Sprint("batches of ", room), got, err, want)
	}
}
