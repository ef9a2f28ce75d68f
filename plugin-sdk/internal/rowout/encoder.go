// Package rowout writes rows as lines of text, CSV or JSON, or as columns for Parquet. Reflection is used once, to make an Encoder.
package rowout

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
)

// An Encoder writes rows of one type, for one goroutine.
type Encoder struct {
	// Columns names the fields of a line of text or CSV.
	Columns []string
	Schema  *column.Type // of Parquet, whose rows go through a [Batch]

	row         *value
	columns     []textColumn
	folders     []textColumn
	addRow      adder
	spreadsheet bool
	format      string
	separator   string
	json        jsonWriter
	cell        []byte
	quotes      bool
	special     [256]byte // 1 for each byte that may need them
}

// A textColumn is a value that is one cell, and the way to it from the row.
type textColumn struct {
	way    []func(unsafe.Pointer) unsafe.Pointer // each returns nil for none
	offset uintptr                               // after the last of those
	*value
}

// New returns an encoder for one of the values of output.format. A row that is no struct is one column, "value".
func New(t reflect.Type, f wire.RowFormat) (*Encoder, error) {
	format, separator := cmp.Or(f.Format, "text"), f.Separator
	row, err := planner{}.plan(t, "")
	if err != nil {
		return nil, err
	}
	e := &Encoder{row: row, format: format, separator: separator, json: jsonWriter{objects: map[*value][]member{}}}
	e.quotes, e.spreadsheet = format == "csv", format == "csv" && f.Spreadsheet
	for _, c := range []byte("\"\r\n" + separator) {
		e.special[c] = 1
	}
	e.addColumns("", textColumn{value: row}, nil)
	if e.row, err = e.chooseFolders(row, f.Folders); err != nil {
		return nil, err
	}
	e.Columns, e.columns = nil, nil
	e.addColumns("", textColumn{value: e.row}, nil)
	for i, name := range e.Columns {
		if format != "text" && slices.Contains(e.Columns[:i], name) {
			return nil, fmt.Errorf("%s has two fields named %q: rename one, or give it a tag", t, name)
		}
	}
	for _, c := range e.row.fields {
		leadsOn := func(other field) bool {
			return len(other.path) > len(c.path) && slices.Equal(other.path[:len(c.path)], c.path)
		}
		if format == "jsonl" && slices.ContainsFunc(e.row.fields, leadsOn) {
			return nil, fmt.Errorf("%s has a field named %q, and another inside that: rename one", t, strings.Join(c.path, "."))
		}
	}
	if format == "parquet" {
		e.Schema = new(column.Type)
		*e.Schema, e.addRow, err = columnOfRow(e.row)
	}
	return e, err
}

// find returns where the column's value lies in a row, or nil if it has none.
func (c *textColumn) find(p unsafe.Pointer) unsafe.Pointer {
	for _, step := range c.way {
		if p = step(p); p == nil {
			return nil
		}
	}
	return unsafe.Add(p, c.offset)
}

// addColumns gives each field of a struct a column of its own, unless the struct holds itself.
func (e *Encoder) addColumns(name string, c textColumn, above []*value) {
	switch {
	case c.inner != nil && !slices.Contains(above, c.inner):
		step := func(p unsafe.Pointer) unsafe.Pointer { return c.reach(unsafe.Add(p, c.offset)) }
		e.addColumns(name, textColumn{append(slices.Clip(c.way), step), 0, c.inner}, above)
	case c.fields != nil:
		for _, f := range c.fields {
			inner := strings.TrimPrefix(name+"."+strings.Join(f.path, "."), ".")
			e.addColumns(inner, textColumn{c.way, c.offset + f.offset, f.value}, append(above, c.value))
		}
	default:
		e.Columns, e.columns = append(e.Columns, cmp.Or(name, "value")), append(e.columns, c)
	}
}

// Header returns the line above the rows, or nothing if the format has none.
func (e *Encoder) Header() (line []byte) {
	if e.format != "csv" {
		return nil
	}
	for i, name := range e.Columns {
		line = e.appendCell(line, i, func(b []byte, _ unsafe.Pointer) []byte { return append(b, name...) }, unsafe.Pointer(e), true)
	}
	return line
}

// Append appends the row at p as text, without a line end.
func (e *Encoder) Append(line []byte, p unsafe.Pointer) []byte {
	if e.format == "jsonl" {
		return e.json.append(line, e.row, p)
	}
	for i := range e.columns {
		switch c := &e.columns[i]; {
		case c.text != nil:
			line = e.appendCell(line, i, c.text, c.find(p), c.kind >= quoted)
		default:
			line = e.appendCell(line, i, func(b []byte, p unsafe.Pointer) []byte { return e.json.append(b, c.value, p) }, c.find(p), false)
		}
	}
	return line
}

// appendCell writes a cell in its place, and again in quotes if it turns out to need them. With no p it is empty.
func (e *Encoder) appendCell(line []byte, i int, text func([]byte, unsafe.Pointer) []byte, p unsafe.Pointer, isText bool) []byte {
	if i > 0 && len(e.separator) == 1 {
		line = append(line, e.separator[0])
	} else if i > 0 {
		line = append(line, e.separator...)
	}
	start := len(line)
	if p != nil {
		line = text(line, p)
	}
	if e.spreadsheet && isText && isFormula(line[start:]) {
		line = slices.Insert(line, start, '\'')
	}
	if !e.quotes || !e.needsQuotes(line[start:]) {
		return line
	}
	e.cell = append(e.cell[:0], line[start:]...)
	line = append(line[:start], '"')
	for part := range bytes.SplitAfterSeq(e.cell, []byte{'"'}) {
		line = append(append(line, part...), '"')
	}
	return line
}

func (e *Encoder) needsQuotes(cell []byte) bool {
	var special byte
	for _, c := range cell {
		special |= e.special[c]
	}
	// A blank line would be passed over as no row at all.
	return special != 0 && (bytes.ContainsAny(cell, "\"\r\n") || bytes.Contains(cell, []byte(e.separator))) ||
		len(e.columns) == 1 && len(bytes.TrimSpace(cell)) == 0
}

// isFormula reports whether some spreadsheet would run a cell's text.
func isFormula(cell []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeft(cell, " "))
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}
