// Package rest holds the columns of a record that no field names, as they were read, and writes them in any format.
package rest

import (
	"encoding/binary"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
)

// A Rest holds the columns of a record that the other fields of its row have not taken. It is immutable, and carries its own
// description, so it crosses a shuffle like any two strings.
type Rest struct {
	shape  string // its columns, encoded; the rows of one file share it
	values string // one for each column that is not taken, as package column lays single values out
}

// New returns the Rest of a shape that [AppendColumn] has built, and of values that [column.AppendBody] has.
func New(shape, values string) Rest { return Rest{shape, values} }

// Shape returns the encoded description of a Rest's columns.
func Shape(r *Rest) string { return r.shape }

// Values returns a view of a Rest's values.
func Values(r *Rest) []byte { return view(r.values) }

func view(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// An Origin says how a column's values are held.
type Origin byte

// The origins.
const (
	Cell  Origin = 'c' // the text of CSV or of a folder's name, which has no type
	JSON  Origin = 'j' // as the record had it
	Typed Origin = 't' // of the column's type
	Taken Origin = 'f' // no value: the column only marks where a field of the row belongs
)

// A Column is a top-level column of the record. If a field takes a member of a column, the column's members are listed in its place.
type Column struct {
	Path   []string
	Origin Origin
	Type   column.Type          // if it is Typed
	Mark   spelling.DecimalMark // the decimal mark, if it is a Cell
	Field  string               // the name of the field that has taken it
}

// AppendColumn adds a column to a shape.
func AppendColumn(shape []byte, c *Column) []byte {
	shape = append(shape, byte(c.Origin), byte(len(c.Path)))
	for _, name := range c.Path {
		shape = appendText(shape, name)
	}
	switch c.Origin {
	case Taken:
		return appendText(shape, c.Field)
	case Typed:
		return appendType(shape, &c.Type, false)
	default:
		return append(shape, byte(c.Mark))
	}
}

func appendText(shape []byte, text string) []byte {
	return append(binary.AppendUvarint(shape, uint64(len(text))), text...)
}

// appendType records every type but a map's key as optional, so that files which differ only in that respect have the same types.
func appendType(shape []byte, t *column.Type, isKey bool) []byte {
	shape = appendText(appendText(shape, string(t.Kind)), string(t.Meaning))
	optional := 1
	if isKey {
		optional = 0
	}
	for _, n := range []int{optional, t.Bits, t.Scale, t.Digits, len(t.Parts)} {
		shape = binary.AppendUvarint(shape, uint64(n))
	}
	for i := range t.Parts {
		name := ""
		if t.Kind == column.Struct {
			name = t.Parts[i].Name
		}
		shape = appendType(appendText(shape, name), &t.Parts[i], t.Kind == column.Map && i == 0)
	}
	return shape
}

// Columns decodes a shape.
func Columns(shape string) (columns []Column) {
	for d := (decoder{shape}); d.rest != ""; {
		c := Column{Origin: Origin(d.rest[0]), Path: make([]string, d.rest[1])}
		d.rest = d.rest[2:]
		for i := range c.Path {
			c.Path[i] = d.text()
		}
		switch c.Origin {
		case Taken:
			c.Field = d.text()
		case Typed:
			c.Type = d.columnType("")
		default:
			c.Mark = spelling.DecimalMark(d.number())
		}
		columns = append(columns, c)
	}
	return columns
}

type decoder struct{ rest string }

func (d *decoder) number() int {
	n, width := binary.Uvarint(view(d.rest))
	d.rest = d.rest[width:]
	return int(n)
}

func (d *decoder) text() (text string) {
	n := d.number()
	text, d.rest = d.rest[:n], d.rest[n:]
	return text
}

func (d *decoder) columnType(name string) column.Type {
	t := column.Type{Name: name, Kind: column.Kind(d.text()), Meaning: column.Meaning(d.text()), Optional: d.number() == 1, Bits: d.number(), Scale: d.number(), Digits: d.number()}
	for range d.number() {
		t.Parts = append(t.Parts, d.columnType(d.text()))
	}
	return t
}

// A Cache keeps a value for each shape. JSON whose names are data has any number of shapes, so the cache is emptied when it is full.
type Cache[T any] struct {
	last  string
	known T
	all   map[string]T
}

// Get returns the value for a shape, and calls build if there is none yet.
func (c *Cache[T]) Get(shape string, build func() T) T {
	const most = 256
	if c.all != nil && shape == c.last {
		return c.known
	}
	known, ok := c.all[shape]
	if !ok {
		known = build()
		if c.all == nil || len(c.all) == most {
			c.all = map[string]T{}
		}
		c.all[shape] = known
	}
	c.last, c.known = shape, known
	return known
}
