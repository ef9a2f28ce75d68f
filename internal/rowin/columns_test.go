package rowin

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
)

// A typed is a column with its type.
type typed struct {
	column.Type
	column.Vector
}

func words[W int64 | uint64](t column.Type, values ...W) typed {
	c := typed{t, column.Vector{Len: len(values)}}
	for _, v := range values {
		c.Words = append(c.Words, uint64(v))
	}
	return c
}

func ints(values ...int64) typed { return words(column.Type{Kind: column.Int}, values...) }

func texts(kind column.Kind, values ...string) typed {
	c := typed{column.Type{Kind: kind}, column.Vector{Len: len(values), Offsets: []uint32{0}}}
	for _, v := range values {
		c.Bytes = append(c.Bytes, v...)
		c.Offsets = append(c.Offsets, uint32(len(c.Bytes)))
	}
	return c
}

// nested returns a list or a map with some offsets, or a struct with none.
func nested(kind column.Kind, offsets []uint32, parts ...typed) typed {
	c := typed{column.Type{Kind: kind}, column.Vector{Len: len(offsets) - 1, Offsets: offsets}}
	for _, part := range parts {
		c.Type.Parts, c.Vector.Parts = append(c.Type.Parts, part.Type), append(c.Vector.Parts, part.Vector)
	}
	if kind == column.Struct {
		c.Len = parts[0].Len
	}
	return c
}

func (c typed) named(name string) typed { c.Name = name; return c }

func (c typed) valid(flags ...byte) typed { c.Valid = flags; return c }

func (c typed) indexed(indexes ...uint32) typed { c.Len, c.Indexes = len(indexes), indexes; return c }

// filled shows what a column makes of a field, or why not, for each of its rows.
func filled[T any](t *testing.T, c typed) string {
	b := binderOf(t, reflect.TypeFor[struct{ V T }]())
	layout := &wire.Layout{Fields: b.FieldNames(), Types: []column.Type{c.Type}, Columns: []string{"w"}}
	rows, errs := bind[struct{ V T }](b, wire.Source{Layout: layout}, wire.Columns, column.Append(nil, []column.Vector{c.Vector}))
	var shown []string
	for i, row := range rows {
		if errs[i] != nil {
			shown = append(shown, errs[i].Error())
		} else {
			shown = append(shown, fmt.Sprint(reflect.Indirect(reflect.ValueOf(&row.V).Elem())))
		}
	}
	return strings.Join(shown, " | ")
}

func TestColumnsFillFields(t *testing.T) {
	cents := func(values ...int64) typed { return words(column.Type{Kind: column.Decimal, Scale: 2}, values...) }
	floats := func(bits int, values ...float64) typed {
		c := words[uint64](column.Type{Kind: column.Float, Bits: bits})
		for _, v := range values {
			c.Len, c.Words = c.Len+1, append(c.Words, math.Float64bits(v))
		}
		return c
	}
	type point struct {
		X   int
		Tag *string `mrt:"extra.tag"`
	}
	noon := words(column.Type{Kind: column.Time, Scale: 9}, time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC).UnixNano())
	points := nested(column.Struct, nil, ints(1, 2, 3).valid(1, 1, 0).named("x"))
	const wider = ": use a wider type, such as big.Int, or a string"
	for _, c := range [][2]string{
		{filled[int8](t, ints(-128, 128, 127)), `-128 | field V ("v") is 128, which is not an integer that fits int8` + wider + " | 127"},
		{filled[uint8](t, ints(200)), "200"},
		{filled[uint](t, ints(-1)), "not an integer that fits uint" + wider},
		{filled[int64](t, ints(math.MinInt64, math.MaxInt64)), "-9223372036854775808 | 9223372036854775807"},
		{filled[uint64](t, words(column.Type{Kind: column.Uint}, uint64(math.MaxUint64))), "18446744073709551615"},
		{filled[int64](t, words(column.Type{Kind: column.Uint}, uint64(1<<63))), "not an integer that fits int64" + wider},
		{filled[*float64](t, ints(3, 0, 4).valid(1, 0, 1)), "3 | <invalid reflect.Value> | 4"},
		{filled[float32](t, floats(64, math.Inf(-1), 1e300)), `-Inf | field V ("v") is 1e+300, which is not a number that fits float32`},
		{filled[float64](t, cents(150, -1, 1234567890123456789).indexed(2, 0, 1)), "1.2345678901234568e+16 | 1.5 | -0.01"},
		{filled[string](t, cents(150, -1)), "1.50 | -0.01"},
		{filled[string](t, ints(3)), "3"},
		{filled[string](t, texts(column.Text, "a", "", "b").indexed(2, 2, 1, 0)), "b | b |  | a"},
		{filled[[]byte](t, texts(column.Bytes, "\xff")), "[255]"},
		{filled[string](t, texts(column.JSON, `{"a": 1}`, "{")), `{"a":1} | {`},
		{filled[string](t, typed{column.Type{Kind: column.JSON, Excerpt: true}, texts(column.JSON, `"a\u0062"`).Vector}), "ab"},
		{filled[map[string]int](t, texts(column.JSON, `{"a": 1}`)), "map[a:1]"},
		{filled[time.Time](t, noon), "2026-03-01 12:00:00.000000005 +0000 UTC"},
		{filled[time.Time](t, words(column.Type{Kind: column.Time, Scale: 3}, int64(-1))), "1969-12-31 23:59:59.999 +0000 UTC"},
		{filled[time.Time](t, words(column.Type{Kind: column.Date}, int64(1), -1).indexed(1, 0, 0, 1)),
			"1969-12-31 00:00:00 +0000 UTC | 1970-01-02 00:00:00 +0000 UTC | 1970-01-02 00:00:00 +0000 UTC | 1969-12-31 00:00:00 +0000 UTC"},
		{filled[time.Time](t, words(column.Type{Kind: column.Time, Scale: 3}, int64(1000), 1).indexed(0, 0, 0, 1)),
			"1970-01-01 00:00:01 +0000 UTC | 1970-01-01 00:00:00.001 +0000 UTC"},
		{filled[string](t, noon), "2026-03-01T12:00:00.000000005Z"},
		{filled[string](t, words(column.Type{Kind: column.Date}, int64(1))), "1970-01-02"},
		{filled[bool](t, words(column.Type{Kind: column.Bool}, int64(1), 0)), "true | false"},
		{filled[[][]byte](t, nested(column.List, []uint32{0, 1}, texts(column.Bytes, "\xff\n"))), "[[255 10]]"},
		{filled[[]float64](t, nested(column.List, []uint32{0, 1}, floats(32, float64(float32(0.3))))), "[0.30000001192092896]"},
		{filled[[]int8](t, nested(column.List, []uint32{0, 0, 0, 2}, ints(1, 300)).valid(0, 1, 1)), `[] | [] | in field V ("v"): element 1 is 300, which is not an integer that fits int8` + wider},
		{filled[[1]int](t, nested(column.List, []uint32{0, 2}, ints(7, 8))), "not a list of 1: it has 2, so make the field a slice"},
		{filled[[]point](t, nested(column.List, []uint32{0, 2, 3}, points)), `[{1 <nil>} {2 <nil>}] | in field V ("v"): in element 0: field X ("x") is null: if it may be, make it a pointer or tag it "optional"`},
		{filled[map[int]string](t, nested(column.Map, []uint32{0, 2}, ints(5, 6), texts(column.Text, "a", "b"))), "map[5:a 6:b]"},
		{filled[map[string]int](t, points), `map[x:1] | map[x:2] | in field V ("v"): the value of "x" is null: if some may be, make them pointers, as in []*float64`},
		{filled[int](t, ints(0).valid(0)), `is null: if it may be, make it a pointer or tag it "optional"`},
		{filled[int](t, typed{column.Type{Kind: column.Absent}, column.Vector{Len: 1}}), `columns ["w"]: if it may be, make it a pointer or tag it "optional"`},
	} {
		if !strings.HasSuffix(c[0], c[1]) {
			t.Errorf("got %s\nwant %s", c[0], c[1])
		}
	}
}

func TestRawRecordAmongColumns(t *testing.T) {
	type row struct {
		N   int
		Raw string `mrt:",raw"`
	}
	b, n, raw := binderOf(t, reflect.TypeFor[row]()), ints(1), texts(column.Text, `{"n":1,"m":2}`)
	source := wire.Source{Layout: &wire.Layout{Fields: b.FieldNames(), Types: []column.Type{n.Type, raw.Type}}}
	encoded := column.Append(nil, []column.Vector{n.Vector, raw.Vector})
	for form, content := range map[wire.BlockForm][]byte{wire.Columns: encoded, wire.Framed: wire.AppendInput(nil, nil, nil, encoded, 0)} {
		if rows, errs := bind[row](b, source, form, content); errs[0] != nil || rows[0] != (row{1, `{"n":1,"m":2}`}) {
			t.Errorf("got %+v, %v", rows, errs)
		}
	}
}
