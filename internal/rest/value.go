package rest

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
)

// A Value is a value of a Rest that is not null, and is about to be written to a column of the output.
type Value struct {
	Body []byte
	from *Column
	to   *column.Type // nil if nothing was surveyed
	same bool         // it has that type already
	*converter
}

// A converter has the memory for converting one value after another.
type converter struct {
	walker walker
	number spelling.Number
	text   []byte
	vector *column.Vector // holds a typed value while it is printed
}

// A Cursor finds the values of some columns in one Rest after another.
type Cursor struct {
	columns []Surveyed
	types   []*column.Type
	shapes  Cache[*binding]
	current Rest
	binding *binding
}

// A binding maps the values of the Rests of one shape to a cursor's columns.
type binding struct {
	values []Value
	at     []int // for each of the cursor's columns, an index in values, or -1
}

// NewCursor returns a cursor for the columns of a survey. If typed is false, they are the columns of one shape, and their values are
// not converted.
func NewCursor(columns []Surveyed, typed bool) *Cursor {
	c := &Cursor{columns: columns, types: make([]*column.Type, len(columns))}
	for i := 0; i < len(columns) && typed; i++ {
		c.types[i] = new(columns[i].Type())
	}
	return c
}

// Find returns a Rest's value in one of the columns, or nil if it has none. That is valid until the cursor is given another Rest.
func (c *Cursor) Find(r *Rest, number int) *Value {
	if c.binding == nil || *r != c.current {
		c.current, c.binding = *r, c.shapes.Get(r.shape, func() *binding { return c.bind(Columns(r.shape)) })
		rest := Values(r)
		for i := range c.binding.values {
			c.binding.values[i].Body, rest = column.CutValue(rest)
		}
	}
	if at := c.binding.at[number]; at >= 0 && c.binding.values[at].Body != nil {
		return &c.binding.values[at]
	}
	return nil
}

func (c *Cursor) bind(columns []Column) *binding {
	b := &binding{at: slices.Repeat([]int{-1}, len(c.columns))}
	for i, repeat := range Repeats(columns) {
		from := &columns[i]
		if from.Origin == Taken {
			continue
		}
		v := Value{from: from, converter: new(converter)}
		if number := slices.IndexFunc(c.columns, func(s Surveyed) bool { return s.Is(from, repeat) }); number >= 0 {
			v.to, b.at[number] = c.types[number], len(b.values)
			v.same = v.to != nil && from.Origin == Typed && reflect.DeepEqual(*v.to, from.Type)
		}
		b.values = append(b.values, v)
	}
	return b
}

// IsText reports whether the value is text, which a spreadsheet might take for a formula.
func (v *Value) IsText() bool {
	switch v.from.Origin {
	case Cell:
		_, isNumber := spelling.AsJSON(spelling.View(v.Body), v.from.Mark, &v.text)
		return !isNumber
	case JSON:
		return v.Body[0] == '"'
	default:
		return v.from.Type.Kind == column.Text || v.from.Type.Kind == column.Bytes || v.from.Type.Kind == column.JSON
	}
}

// AppendText appends the value as a cell.
func (v *Value) AppendText(out []byte) []byte {
	kind := v.from.Type.Kind
	switch {
	case v.from.Origin == Cell, kind == column.Text, kind == column.Bytes, kind == column.JSON:
		return append(out, v.Body...)
	case v.from.Origin == JSON:
		return unquote(out, v.Body)
	}
	v.text = v.print(v.text[:0])
	return unquote(out, v.text)
}

// AppendJSON appends the value, unless JSON has no way to write it.
func (v *Value) AppendJSON(out []byte) ([]byte, error) {
	start := len(out)
	out = v.appendJSON(out)
	if v.from.Origin == Typed && hasNonFinite(&v.from.Type, v.vector) {
		return out, fmt.Errorf("JSON has no way to write %.60s, in the column %q: name that column in a field and filter such rows out, or write another format", out[start:], v.from.Path[0])
	}
	return out, nil
}

func (v *Value) appendJSON(out []byte) []byte {
	switch {
	case v.from.Origin == JSON:
		return append(out, v.Body...)
	case v.from.Origin == Typed:
		return v.print(out)
	case v.to != nil && v.to.Kind == column.Bool:
		return append(out, bytes.ToLower(v.Body)...)
	case v.isNumber():
		return append(out, v.cell()...)
	}
	return column.AppendString(out, v.Body, 0)
}

func (v *Value) isNumber() bool {
	return v.to != nil && (v.to.Kind == column.Int || v.to.Kind == column.Float || v.to.IsDecimal())
}

// cell returns the text of a Cell. A number with a decimal comma is rewritten with a point.
func (v *Value) cell() []byte {
	if v.from.Mark != spelling.Comma || !v.isNumber() {
		return v.Body
	}
	number, _ := spelling.AsJSON(spelling.View(v.Body), v.from.Mark, &v.text)
	return view(number)
}

// print appends a typed value as JSON.
func (v *Value) print(out []byte) []byte {
	t := &v.from.Type
	if v.vector == nil {
		v.vector = new(t.NewVector())
	}
	v.vector.Truncate(0)
	t.AddBody(v.vector, v.Body)
	v.vector.Complete()
	start := len(out)
	out = t.AppendJSON(out, v.vector, 0, column.Base64Bytes|column.ISODurations|column.LocalTimes)
	// The point tells a later reader that the column is not one of integers.
	if _, err := strconv.ParseInt(spelling.View(out[start:]), 10, 64); t.Kind == column.Float && err == nil {
		out = append(out, ".0"...)
	}
	return out
}

func hasNonFinite(t *column.Type, v *column.Vector) bool {
	for i := range t.Parts {
		if hasNonFinite(&t.Parts[i], &v.Parts[i]) {
			return true
		}
	}
	return t.Kind == column.Float && slices.ContainsFunc(v.Words, func(word uint64) bool {
		f := math.Float64frombits(word)
		return math.IsNaN(f) || math.IsInf(f, 0)
	})
}

// AddTo adds the value to its column.
func (v *Value) AddTo(out *column.Vector) error {
	switch {
	case v.same && hasNanoseconds(v.to, v.Body):
		return errNanoseconds
	case v.same:
		v.to.AddBody(out, v.Body)
		return nil
	case v.from.Origin == JSON:
		return v.addJSON(v.to, out, v.Body)
	case v.from.Origin == Cell && v.to.Kind != column.JSON:
		return v.addText(v.to, out, v.cell())
	}
	return v.addJSON(v.to, out, v.appendJSON(nil))
}
