// Package rowout writes rows as lines of text, CSV or JSON. Reflection is used once, to make an Encoder.
package rowout

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// An Encoder writes rows of one type, for one goroutine.
type Encoder struct {
	// Columns names the fields of a line of text or CSV.
	Columns []string

	row       *value
	columns   []column
	format    string
	separator string
	json      jsonWriter
	cell      []byte
}

// A column is a value that is one cell, and the way to it from the row.
type column struct {
	way []func(unsafe.Pointer) unsafe.Pointer // each returns nil for none
	*value
}

// New returns an encoder for one of the values of output.format. A row that is no struct is one column, "value".
func New(t reflect.Type, format, separator string) (*Encoder, error) {
	row, err := planner{}.plan(t, "")
	if err != nil {
		return nil, err
	}
	e := &Encoder{row: row, format: format, separator: separator, json: jsonWriter{objects: map[*value][]member{}}}
	e.addColumns("", column{value: row}, nil)
	for i, name := range e.Columns {
		if format != "text" && slices.Contains(e.Columns[:i], name) {
			return nil, fmt.Errorf("%s has two fields named %q: rename one, or give it a tag", t, name)
		}
	}
	return e, nil
}

// addColumns gives each field of a struct a column of its own, unless the struct holds itself.
func (e *Encoder) addColumns(name string, c column, above []*value) {
	switch way := slices.Clip(c.way); {
	case c.inner != nil && !slices.Contains(above, c.inner):
		e.addColumns(name, column{append(way, c.reach), c.inner}, above)
	case c.fields != nil:
		for _, f := range c.fields {
			inner := strings.TrimPrefix(name+"."+strings.Join(f.path, "."), ".")
			step := func(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, f.offset) }
			e.addColumns(inner, column{append(way, step), f.value}, append(above, c.value))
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
		line = e.appendCell(line, i, []byte(name))
	}
	return line
}

// Append appends the row at p, without a line end.
func (e *Encoder) Append(line []byte, p unsafe.Pointer) []byte {
	if e.format == "jsonl" {
		return e.json.append(line, e.row, p)
	}
	for i, c := range e.columns {
		at := p
		for j := 0; j < len(c.way) && at != nil; j++ {
			at = c.way[j](at)
		}
		switch {
		case at == nil:
			e.cell = e.cell[:0]
		case c.text != nil:
			e.cell = c.text(e.cell[:0], at)
		default:
			e.cell = e.json.append(e.cell[:0], c.value, at)
		}
		line = e.appendCell(line, i, e.cell)
	}
	return line
}

func (e *Encoder) appendCell(line []byte, i int, cell []byte) []byte {
	if i > 0 {
		line = append(line, e.separator...)
	}
	// A blank line would be passed over as no row at all.
	lone := len(e.columns) == 1 && len(bytes.TrimSpace(cell)) == 0
	if e.format != "csv" || !lone && !bytes.ContainsAny(cell, "\"\r\n") && !bytes.Contains(cell, []byte(e.separator)) {
		return append(line, cell...)
	}
	return append(append(append(line, '"'), bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...), '"')
}
