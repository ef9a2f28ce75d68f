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
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// An Encoder writes rows of one type, for one goroutine.
type Encoder struct {
	// Columns names the fields of a line of text or CSV.
	Columns []string
	Schema  *column.Type // of Parquet, whose rows go through a [Batch]

	// Lines says which rows of JSON Lines are lines already.
	Lines Lines

	planner        planner
	whole, row     *value // with the fields that only name folders, and without
	columns        []textColumn
	folders        []folderColumn
	addRow         adder
	spreadsheet    bool
	format         string
	separator      string
	scanner        jsonscan.Scanner
	cell           []byte
	quotes         bool
	careful        int // how many more rows to check cell by cell, since many have needed quotes
	doubt          int // grows with each row that needs them, and shrinks with each that does not
	masks          []textscan.Masks
	separatesLines bool      // the separator has a line end, so the user has given up lines as rows
	special        [256]byte // 1 for each byte that may need them
}

// Lines says what a pipeline knows of a row that is one text.
type Lines uint8

// The kinds of knowledge.
const (
	NoLines   Lines = iota // it reads no whole records, so text is only text
	TextLines              // it reads some, and a text that is a JSON object is taken for one
	JSONLines              // those are all JSON, so an array is too
)

// A textColumn is a value that is one cell, and the way to it from the row.
type textColumn struct {
	way     []func(unsafe.Pointer) unsafe.Pointer // each returns nil for none
	offset  uintptr                               // after the last of those
	repeats bool                                  // the input had its name twice too
	*value
	direct reflect.Kind // if it is a plain value that lies in the row itself
}

// New returns an encoder for one of the values of output.format. A row that is no struct is one column, "value".
func New(t reflect.Type, f wire.RowFormat) (*Encoder, error) { return newEncoder(t, f, false) }

// NewRevealing is [New] for rows that were not made to be written. It gives their unexported fields too, if those can all be written.
func NewRevealing(t reflect.Type, f wire.RowFormat) (*Encoder, error) {
	if e, err := newEncoder(t, f, true); err == nil {
		return e, nil
	}
	return New(t, f)
}

func newEncoder(t reflect.Type, f wire.RowFormat, reveals bool) (*Encoder, error) {
	format, separator := cmp.Or(f.Format, "text"), f.Separator
	e := &Encoder{format: format, separator: separator, planner: planner{values: map[tags.Form]*value{}, reveals: reveals}}
	e.quotes, e.spreadsheet = format == "csv", format == "csv" && f.Spreadsheet
	e.separatesLines = strings.ContainsAny(separator, "\r\n")
	for _, c := range []byte("\"\r\n" + separator) {
		e.special[c] = 1
	}
	var err error
	if e.whole, err = e.planner.plan(tags.Form{Type: t}); err != nil {
		return nil, err
	}
	if t.Kind() == reflect.Pointer && tags.IsMessage(t.Elem()) {
		e.whole = messageRow(e.whole.inner)
	}
	e.addColumns("", textColumn{value: e.whole}, nil)
	if e.row, err = e.chooseFolders(e.whole, f.Folders); err != nil {
		return nil, err
	}
	if e.row != e.whole && e.row.rests != nil {
		e.planner.open = append(e.planner.open, e.row)
	}
	return e, e.arrange()
}

// messageRow is for a row that points to a message, as Go code has them. In protobuf, a nil one is an empty one.
func messageRow(message *value) *value {
	empty := reflect.New(message.typ).UnsafePointer()
	return &value{typ: message.typ, inner: message, reach: func(p unsafe.Pointer) unsafe.Pointer { return cmp.Or(dereference(p), empty) }}
}

// arrange lists the columns, and checks that the format can tell them apart.
func (e *Encoder) arrange() (err error) {
	e.Columns, e.columns = nil, nil
	e.addColumns("", textColumn{value: e.row}, nil)
	seen := map[string]bool{}
	for i, name := range e.Columns {
		if e.format != "text" && seen[name] && !e.columns[i].repeats {
			return fmt.Errorf("%s has two fields named %q: rename one, or give it a tag", e.row.typ, name)
		}
		seen[name] = true
	}
	for i := 0; i < len(e.row.fields) && e.format == "jsonl"; i++ {
		c := &e.row.fields[i]
		leadsOn := func(other field) bool {
			return len(other.path) > len(c.path) && slices.Equal(other.path[:len(c.path)], c.path)
		}
		if !c.passed && slices.ContainsFunc(e.row.fields, leadsOn) {
			return fmt.Errorf("%s has a field named %q, and another inside that: rename one", e.row.typ, c.name())
		}
	}
	if e.format == "parquet" {
		e.Schema = new(column.Type)
		*e.Schema, e.addRow, err = columnOfRow(e.row)
	}
	return err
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
		e.addColumns(name, textColumn{append(slices.Clip(c.way), step), 0, c.repeats, c.inner, 0}, above)
	case c.fields != nil:
		for _, f := range c.fields {
			inner := f.name()
			if name != "" {
				inner = name + "." + inner
			}
			e.addColumns(inner, textColumn{c.way, c.offset + f.offset, f.repeat > 0, f.value, 0}, append(above, c.value))
		}
	default:
		if len(above) == 0 {
			name = "value"
		}
		if c.scalar != nil && c.way == nil {
			c.direct = c.plain
		}
		e.Columns, e.columns = append(e.Columns, name), append(e.columns, c)
	}
}

// Header returns the line above the rows, or nothing if the format has none.
func (e *Encoder) Header() (line []byte) {
	if e.format != "csv" {
		return nil
	}
	for i, name := range e.Columns {
		line = e.appendCell(line, i, func(b []byte, _ unsafe.Pointer) []byte { return append(b, name...) }, unsafe.Pointer(e), always)
	}
	return line
}

// Append appends the row at p as text, without a line end.
func (e *Encoder) Append(line []byte, p unsafe.Pointer) []byte {
	if e.format == "jsonl" {
		if text, isLine := e.asLine(p); isLine {
			return append(line, text...)
		}
		return e.row.appendJSON(line, p)
	}
	start := len(line)
	e.careful--
	if e.careful < 0 && len(e.separator) == 1 && len(e.columns) > 1 && !e.spreadsheet {
		bare, fits := e.appendBare(line, p)
		e.noteFit(fits)
		if fits {
			return bare
		}
	}
	for i := range e.columns {
		line = e.appendColumn(line, i, p)
	}
	if !e.quotes && !e.isOneRow(line[start:]) {
		refuse(e.whyNotOneRow(p))
	}
	return line
}

func (e *Encoder) appendColumn(line []byte, i int, row unsafe.Pointer) []byte {
	c := &e.columns[i]
	if c.scalar != nil {
		return e.appendCell(line, i, c.text, c.find(row), c.isText)
	}
	return e.appendCell(line, i, c.appendJSON, c.find(row), nil)
}

// asLine returns the text of a row that is one raw line of JSON: a string, or a struct of one field that is tagged "raw".
func (e *Encoder) asLine(p unsafe.Pointer) (text []byte, isLine bool) {
	v, isRaw := e.row, len(e.row.fields) == 1 && e.row.fields[0].isRaw && e.row.rests == nil
	if isRaw {
		v, p = v.fields[0].value, unsafe.Add(p, v.fields[0].offset)
	}
	if e.Lines == NoLines && !isRaw || v.scalar == nil || v.typ.Kind() != reflect.String && !tags.IsBytes(v.typ) || v.column.Kind == column.JSON && !isRaw {
		return nil, false
	}
	e.cell = v.text(e.cell[:0], p)
	start := bytes.TrimLeft(e.cell, " \t")
	mayBe := bytes.HasPrefix(start, []byte("{")) || e.Lines == JSONLines && (isRaw || bytes.HasPrefix(start, []byte("[")))
	return e.cell, mayBe && isJSONLine(&e.scanner, e.cell)
}

// appendCell writes a cell in its place, and again in quotes if it turns out to need them. With no p it is null, which is empty and has none.
func (e *Encoder) appendCell(line []byte, i int, text appender, p unsafe.Pointer, isText func(unsafe.Pointer) bool) []byte {
	if i > 0 && len(e.separator) == 1 {
		line = append(line, e.separator[0])
	} else if i > 0 {
		line = append(line, e.separator...)
	}
	if p == nil {
		return line
	}
	start := len(line)
	line = text(line, p)
	if e.spreadsheet && isText != nil && isText(p) && isFormula(line[start:]) {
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
	// An empty cell would be read as null, and a blank line as no row at all.
	return len(cell) == 0 || special != 0 && (bytes.ContainsAny(cell, "\"\r\n") || bytes.Contains(cell, []byte(e.separator))) ||
		len(e.columns) == 1 && len(bytes.TrimSpace(cell)) == 0
}

// isFormula reports whether some spreadsheet would run a cell's text.
func isFormula(cell []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeft(cell, " "))
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}
