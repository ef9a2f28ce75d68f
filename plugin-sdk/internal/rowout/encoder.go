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
	Schema  *column.Type // set only for Parquet, whose rows go through a [Batch]

	// Lines says which rows are passed to JSON Lines unchanged.
	Lines Lines

	plans          planBuilder
	whole, row     *valuePlan // the row's type with and without the fields that only name folders
	columns        []textColumn
	folders        []folderColumn
	addRow         adder
	spreadsheet    bool
	format         string
	separator      string
	scanner        jsonscan.Scanner
	cell           []byte
	quotes         bool
	quotedRows     int // how many more rows skip appendUnquoted, since many have needed quotes
	quoteScore     int // grows with each row that needs quotes, and shrinks with each that does not
	masks          []textscan.Masks
	separatesLines bool      // the separator holds a line end, so a row is not expected to be one line
	special        [256]byte // 1 for each byte that may need quotes
}

// Lines says whether a row that is a single text may be a raw line of JSON. That depends on what the pipeline reads.
type Lines uint8

// The values of Lines.
const (
	NoLines   Lines = iota // the pipeline reads no whole records, so a text is never a raw line
	TextLines              // it reads some, so a text that is a JSON object is a raw line
	JSONLines              // its inputs are all JSON, so a text that is an array is one too
)

// A textColumn is a value that is written as one cell, and how to find it in the row.
type textColumn struct {
	hops    []func(unsafe.Pointer) unsafe.Pointer // each follows a pointer, and returns nil for a null
	offset  uintptr                               // applies after the last hop
	repeats bool                                  // the input had its name twice too
	*valuePlan
	direct reflect.Kind // set if it is a plain value that lies in the row itself
}

// New returns an encoder for one of the values of output.format. A row that is no struct is one column, "value".
func New(t reflect.Type, f wire.RowFormat) (*Encoder, error) { return newEncoder(t, f, false) }

// NewWithUnexported is like [New], for rows that were not designed to be written. It writes their unexported fields
// too, if all of those can be written.
func NewWithUnexported(t reflect.Type, f wire.RowFormat) (*Encoder, error) {
	if e, err := newEncoder(t, f, true); err == nil {
		return e, nil
	}
	return New(t, f)
}

func newEncoder(t reflect.Type, f wire.RowFormat, withUnexported bool) (*Encoder, error) {
	format, separator := cmp.Or(f.Format, "text"), f.Separator
	e := &Encoder{format: format, separator: separator, plans: planBuilder{values: map[tags.Form]*valuePlan{}, withUnexported: withUnexported}}
	e.quotes, e.spreadsheet = format == "csv", format == "csv" && f.Spreadsheet
	e.separatesLines = strings.ContainsAny(separator, "\r\n")
	for _, c := range []byte("\"\r\n" + separator) {
		e.special[c] = 1
	}
	var err error
	if e.whole, err = e.plans.plan(tags.Form{Type: t}); err != nil {
		return nil, err
	}
	if t.Kind() == reflect.Pointer && tags.IsMessage(t.Elem()) {
		e.whole = messageRow(e.whole.inner)
	}
	e.addColumns("", textColumn{valuePlan: e.whole}, nil)
	if e.row, err = e.chooseFolders(e.whole, f.Folders); err != nil {
		return nil, err
	}
	if e.row != e.whole && e.row.rests != nil {
		e.plans.withRests = append(e.plans.withRests, e.row)
	}
	return e, e.layOutColumns()
}

// messageRow returns the plan of a row that is a pointer to a protobuf message. As usual in protobuf, nil counts as an
// empty message.
func messageRow(message *valuePlan) *valuePlan {
	empty := reflect.New(message.typ).UnsafePointer()
	return &valuePlan{typ: message.typ, inner: message, reach: func(p unsafe.Pointer) unsafe.Pointer { return cmp.Or(dereference(p), empty) }}
}

// layOutColumns lists the columns, and checks that the format can tell them apart.
func (e *Encoder) layOutColumns() (err error) {
	e.Columns, e.columns = nil, nil
	e.addColumns("", textColumn{valuePlan: e.row}, nil)
	seen := map[string]bool{}
	for i, name := range e.Columns {
		if e.format != "text" && seen[name] && !e.columns[i].repeats {
			return fmt.Errorf("%s has two fields named %q: rename one, or give it a tag", e.row.typ, name)
		}
		seen[name] = true
	}
	for i := 0; i < len(e.row.fields) && e.format == "jsonl"; i++ {
		c := &e.row.fields[i]
		leadsOn := func(other fieldPlan) bool {
			return len(other.path) > len(c.path) && slices.Equal(other.path[:len(c.path)], c.path)
		}
		if !c.fromRest && slices.ContainsFunc(e.row.fields, leadsOn) {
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
	for _, hop := range c.hops {
		if p = hop(p); p == nil {
			return nil
		}
	}
	return unsafe.Add(p, c.offset)
}

// addColumns gives each field of a struct a column of its own, unless the struct holds itself.
func (e *Encoder) addColumns(name string, c textColumn, above []*valuePlan) {
	switch {
	case c.inner != nil && !slices.Contains(above, c.inner):
		hop := func(p unsafe.Pointer) unsafe.Pointer { return c.reach(unsafe.Add(p, c.offset)) }
		e.addColumns(name, textColumn{append(slices.Clip(c.hops), hop), 0, c.repeats, c.inner, 0}, above)
	case c.fields != nil:
		for _, f := range c.fields {
			inner := f.name()
			if name != "" {
				inner = name + "." + inner
			}
			e.addColumns(inner, textColumn{c.hops, c.offset + f.offset, f.repeat > 0, f.valuePlan, 0}, append(above, c.valuePlan))
		}
	default:
		if len(above) == 0 {
			name = "value"
		}
		if c.scalarPlan != nil && c.hops == nil {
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
	e.quotedRows--
	if e.quotedRows < 0 && len(e.separator) == 1 && len(e.columns) > 1 && !e.spreadsheet {
		bare, fits := e.appendUnquoted(line, p)
		e.noteUnquoted(fits)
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
	if c.scalarPlan != nil {
		return e.appendCell(line, i, c.text, c.find(row), c.isText)
	}
	return e.appendCell(line, i, c.appendJSON, c.find(row), nil)
}

// asLine returns the text of a row that is one raw line of JSON: a string, or a struct of one field that is tagged "raw".
func (e *Encoder) asLine(p unsafe.Pointer) (text []byte, isLine bool) {
	v, isRaw := e.row, len(e.row.fields) == 1 && e.row.fields[0].isRaw && e.row.rests == nil
	if isRaw {
		v, p = v.fields[0].valuePlan, unsafe.Add(p, v.fields[0].offset)
	}
	if e.Lines == NoLines && !isRaw || v.scalarPlan == nil || v.typ.Kind() != reflect.String && !tags.IsBytes(v.typ) || v.column.Kind == column.JSON && !isRaw {
		return nil, false
	}
	e.cell = v.text(e.cell[:0], p)
	start := bytes.TrimLeft(e.cell, " \t")
	mayBe := bytes.HasPrefix(start, []byte("{")) || e.Lines == JSONLines && (isRaw || bytes.HasPrefix(start, []byte("[")))
	return e.cell, mayBe && isJSONLine(&e.scanner, e.cell)
}

// appendCell appends the ith cell, and rewrites it in quotes if it turns out to need them. If p is nil the cell is
// null, which is empty and unquoted.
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
