package sdk

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true}

// AppendCSV appends the fields to row as CSV, with commas between them and no line ending.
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

// Rows reads a CSV side file, and yields each row under its header for [Record.Field] to read.
// The separator is whichever of comma, semicolon and tab the header has. An error ends the rows.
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
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return err
	}
	header, _, _ := bytes.Cut(bytes.TrimLeft(text, ",; \t\r\n"), []byte("\n"))
	table := &wire.Table{Separator: slices.MaxFunc([]byte(",;\t"), func(a, b byte) int {
		return bytes.Count(header, []byte{a}) - bytes.Count(header, []byte{b})
	})}
	rows := csv.NewReader(bytes.NewReader(text))
	rows.Comma, rows.FieldsPerRecord = rune(table.Separator), -1
	r := t.state().NewRecord()
	r.SetSource(wire.Source{File: []byte(path), Table: table})
	for t.state().Err() == nil {
		start := rows.InputOffset()
		fields, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && table.Columns == nil:
			return errors.New("it is empty, and needs a header at least")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf(`%w; inside quotes, write a quote as ""`, err)
		case strings.TrimSpace(strings.Join(fields, "")) == "":
		case table.Columns == nil:
			for _, column := range fields {
				table.Columns = append(table.Columns, strings.TrimSpace(column))
			}
		case len(fields) != len(table.Columns):
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d has %d fields, and the header %q has %d: mend that line, or remove what stands above the header", line, len(fields), table.Columns, len(table.Columns))
		default:
			r.Set(nil, bytes.Trim(text[start:rows.InputOffset()], "\r\n"), start)
			if !yield((*Record)(r)) {
				return nil
			}
		}
	}
	return t.state().Err()
}
