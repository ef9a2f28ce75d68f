package rowout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// An adder adds what is at p to a vector, as its next row.
type adder func(out *column.Vector, p unsafe.Pointer)

// columnOfRow is for a whole row, which is a struct however it was given.
func columnOfRow(row *value) (column.Type, adder, error) {
	t, add, err := columnOf(row, nil)
	if t.Kind == column.Struct && !t.Optional {
		return t, add, err
	}
	t.Name = "value"
	return column.Type{Kind: column.Struct, Parts: []column.Type{t}}, func(out *column.Vector, p unsafe.Pointer) {
		add(&out.Parts[0], p)
		out.Len++
	}, err
}

func columnOf(v *value, above []*value) (column.Type, adder, error) {
	if slices.Contains(above, v) {
		return column.Type{}, nil, fmt.Errorf("%s holds itself, which Parquet cannot: write it as JSON Lines", v.typ)
	}
	above = append(above, v)
	switch {
	case v.text != nil:
		t, add := scalarColumn(v)
		return t, add, nil
	case v.inner != nil:
		return optionalColumn(v, above)
	case v.element != nil:
		return listColumn(v, above)
	}
	var members []member
	for i := range v.fields {
		members = nest(members, &v.fields[i], v.fields[i].path)
	}
	return structColumn(members, above)
}

func optionalColumn(v *value, above []*value) (column.Type, adder, error) {
	t, add, err := columnOf(v.inner, above)
	t.Optional = t.Optional || v.nullable
	return t, func(out *column.Vector, p unsafe.Pointer) {
		if target := v.reach(p); target != nil {
			add(out, target)
			return
		}
		addZero(out, &t)
		out.SetNull(out.Len - 1)
	}, err
}

func listColumn(v *value, above []*value) (column.Type, adder, error) {
	element, add, err := columnOf(v.element, above)
	t := column.Type{Kind: column.List, Parts: []column.Type{element}}
	if v.named {
		t = column.Type{Kind: column.Map, Parts: []column.Type{{Kind: column.Text}, element}}
	}
	// One function serves every row, where one that captured the vector would be allocated for each.
	var parts []column.Vector
	addItem := func(name []byte, p unsafe.Pointer) {
		if v.named {
			parts[0].Bytes = append(parts[0].Bytes, name...)
			endUTF8(&parts[0])
		}
		add(&parts[len(parts)-1], p)
	}
	return t, func(out *column.Vector, p unsafe.Pointer) {
		parts = out.Parts
		v.each(p, addItem)
		out.Offsets = append(out.Offsets, uint32(out.Parts[0].Len))
		out.Len++
	}, err
}

func structColumn(members []member, above []*value) (t column.Type, _ adder, err error) {
	if len(members) == 0 {
		return t, nil, errors.New(`a struct with no fields cannot go into Parquet: tag it "-"`)
	}
	t.Kind = column.Struct
	adders, offsets := make([]adder, len(members)), make([]uintptr, len(members))
	for i, m := range members {
		var part column.Type
		if m.field == nil {
			part, adders[i], err = structColumn(m.members, above)
		} else {
			part, adders[i], err = columnOf(m.field.value, above)
			offsets[i] = m.field.offset
		}
		part.Name = m.name
		if slices.ContainsFunc(t.Parts, func(other column.Type) bool { return other.Name == m.name }) {
			err = cmp.Or(err, fmt.Errorf("two fields are named %q: rename one, or give it a tag", m.name))
		}
		if err != nil {
			return t, nil, err
		}
		t.Parts = append(t.Parts, part)
	}
	return t, func(out *column.Vector, p unsafe.Pointer) {
		for i, add := range adders {
			add(&out.Parts[i], unsafe.Add(p, offsets[i]))
		}
		out.Len++
	}, nil
}

func scalarColumn(v *value) (column.Type, adder) {
	t, size := v.typ, v.typ.Size()
	switch bits := 8 * int(size); {
	case t == tags.Time:
		return timeColumn(v.layout)
	case v.kind == quoted:
		return column.Type{Kind: column.Text}, func(out *column.Vector, p unsafe.Pointer) {
			out.Bytes = v.text(out.Bytes, p)
			endUTF8(out)
		}
	case marshalsItself(t):
	case t.Kind() == reflect.Bool:
		return column.Type{Kind: column.Bool}, func(out *column.Vector, p unsafe.Pointer) { addWord(out, uint64(*(*byte)(p))) }
	case tags.IsSigned(t):
		return column.Type{Kind: column.Int, Bits: bits}, func(out *column.Vector, p unsafe.Pointer) { addWord(out, uint64(chunk.Int(p, size))) }
	case tags.IsUnsigned(t):
		return column.Type{Kind: column.Uint, Bits: bits}, func(out *column.Vector, p unsafe.Pointer) { addWord(out, chunk.Uint(p, size)) }
	case tags.IsFloat(t):
		return column.Type{Kind: column.Float, Bits: bits}, func(out *column.Vector, p unsafe.Pointer) { addWord(out, math.Float64bits(chunk.Float(p, size))) }
	}
	kind := column.JSON
	if v.kind == binary {
		kind = column.Bytes
	}
	return column.Type{Kind: kind}, func(out *column.Vector, p unsafe.Pointer) {
		out.Bytes = v.text(out.Bytes, p)
		endText(out)
	}
}

func addWord(out *column.Vector, word uint64) {
	out.Words = append(out.Words, word)
	out.Len++
}

// endText makes a row of what has been appended to Bytes.
func endText(out *column.Vector) {
	out.Offsets = append(out.Offsets, uint32(len(out.Bytes)))
	out.Len++
}

// endUTF8 first mends the text as JSON does, since readers of Parquet refuse a file with any other.
func endUTF8(out *column.Vector) {
	start := out.Offsets[out.Len]
	if text := out.Bytes[start:]; !utf8.Valid(text) {
		call.Garbled.Store(true)
		out.Bytes = append(out.Bytes[:start], string(bytes.Runes(text))...)
	}
	endText(out)
}

// addZero adds the value that stands in the place of a null.
func addZero(out *column.Vector, t *column.Type) {
	switch {
	case t.Kind == column.Struct:
		for i := range t.Parts {
			addZero(&out.Parts[i], &t.Parts[i])
		}
		out.Len++
	case t.Kind == column.WideTime:
		column.AppendWideTime(out, 0, 0)
	case t.HasWords():
		addWord(out, 0)
	default:
		out.Offsets = append(out.Offsets, out.Offsets[out.Len])
		out.Len++
	}
}
