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
	quotes    bool
	special   [256]byte // 1 for each byte that may need them
}

// A column is a value that is one cell, and the way to it from the row.
type column struct {
	way    []func(unsafe.Pointer) unsafe.Pointer // each returns nil for none
	offset uintptr                               // after the last of those
	*value
}

// New returns an encoder for one of the values of output.format. A row that is no struct is one column, "value".
func New(t reflect.Type, format, separator string) (*Encoder, error) {
	row, err := planner{}.plan(t, "")
	if err != nil {
		return nil, err
	}
	e := &Encoder{row: row, format: format, separator: separator, json: jsonWriter{objects: map[*value][]member{}}}
	e.quotes = format == "csv"
	for _, c := range []byte("\"\r\n" + separator) {
		e.special[c] = 1
	}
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
	switch {
	case c.inner != nil && !slices.Contains(above, c.inner):
		step := func(p unsafe.Pointer) unsafe.Pointer { return c.reach(unsafe.Add(p, c.offset)) }
		e.addColumns(name, column{append(slices.Clip(c.way), step), 0, c.inner}, above)
	case c.fields != nil:
		for _, f := range c.fields {
			inner := strings.TrimPrefix(name+"."+strings.Join(f.path, "."), ".")
			e.addColumns(inner, column{c.way, c.offset + f.offset, f.value}, append(above, c.value))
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
		line = e.appendCell(line, i, func(b []byte, _ unsafe.Pointer) []byte { return append(b, name...) }, nil)
	}
	return line
}

// Append appends the row at p, without a line end.
func (e *Encoder) Append(line []byte, p unsafe.Pointer) []byte {
	if e.format == "jsonl" {
		return e.json.append(line, e.row, p)
	}
	for i := range e.columns {
		c, at := &e.columns[i], p
		for j := 0; j < len(c.way) && at != nil; j++ {
			at = c.way[j](at)
		}
		switch {
		case at == nil:
			line = e.appendCell(line, i, func(b []byte, _ unsafe.Pointer) []byte { return b }, nil)
		case c.text != nil:
			line = e.appendCell(line, i, c.text, unsafe.Add(at, c.offset))
		default:
			line = e.appendCell(line, i, func(b []byte, p unsafe.Pointer) []byte { return e.json.append(b, c.value, p) }, unsafe.Add(at, c.offset))
		}
	}
	return line
}

// appendCell writes a cell in its place, and again in quotes if it turns out to need them.
func (e *Encoder) appendCell(line []byte, i int, text func([]byte, unsafe.Pointer) []byte, p unsafe.Pointer) []byte {
	if i > 0 && len(e.separator) == 1 {
		line = append(line, e.separator[0])
	} else if i > 0 {
		line = append(line, e.separator...)
	}
	start := len(line)
	if line = text(line, p); !e.quotes || !e.needsQuotes(line[start:]) {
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
