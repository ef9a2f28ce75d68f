package rowout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// An appender writes what is at p as [wire.Shape] lays it out.
type appender func(b []byte, p unsafe.Pointer) []byte

// binaryRow is for a whole row, which is a struct however it was given.
func binaryRow(row *value) (wire.Shape, appender, error) {
	shape, write, err := binaryOf(row, nil)
	if shape.Kind != wire.StructShape || shape.Optional {
		shape.Name = "value"
		shape = wire.Shape{Kind: wire.StructShape, Parts: []wire.Shape{shape}}
	}
	return shape, write, err
}

func binaryOf(v *value, above []*value) (wire.Shape, appender, error) {
	if slices.Contains(above, v) {
		return wire.Shape{}, nil, fmt.Errorf("%s holds itself, which Parquet cannot: write it as JSON Lines", v.typ)
	}
	above = append(above, v)
	switch {
	case v.text != nil:
		shape, write := binaryScalar(v)
		return shape, write, nil
	case v.inner != nil:
		return binaryOptional(v, above)
	case v.element != nil:
		element, write, err := binaryOf(v.element, above)
		shape := wire.Shape{Kind: wire.ListShape, Parts: []wire.Shape{element}}
		if v.named {
			shape.Kind = wire.MapShape
		}
		return shape, func(b []byte, p unsafe.Pointer) []byte {
			v.each(p, func(name []byte, p unsafe.Pointer) {
				if b = append(b, byte(wire.TrueValue)); v.named {
					b = appendUTF8(b, name)
				}
				b = write(b, p)
			})
			return append(b, byte(wire.FalseValue))
		}, err
	}
	var members []member
	for i := range v.fields {
		members = nest(members, &v.fields[i], v.fields[i].path)
	}
	return binaryStruct(members, above)
}

func binaryOptional(v *value, above []*value) (wire.Shape, appender, error) {
	shape, write, err := binaryOf(v.inner, above)
	wasOptional := shape.Optional
	shape.Optional = wasOptional || v.nullable
	return shape, func(b []byte, p unsafe.Pointer) []byte {
		if p = v.reach(p); p == nil {
			return append(b, byte(wire.NullValue))
		}
		if v.nullable && !wasOptional {
			b = append(b, byte(wire.TrueValue))
		}
		return write(b, p)
	}, err
}

func binaryStruct(members []member, above []*value) (shape wire.Shape, _ appender, err error) {
	if len(members) == 0 {
		return shape, nil, errors.New(`a struct with no fields cannot go into Parquet: tag it "-"`)
	}
	shape.Kind = wire.StructShape
	writes, offsets := make([]appender, len(members)), make([]uintptr, len(members))
	for i, m := range members {
		var part wire.Shape
		if m.field == nil {
			part, writes[i], err = binaryStruct(m.members, above)
		} else {
			part, writes[i], err = binaryOf(m.field.value, above)
			offsets[i] = m.field.offset
		}
		if part.Name = m.name; slices.ContainsFunc(shape.Parts, func(other wire.Shape) bool { return other.Name == m.name }) {
			err = cmp.Or(err, fmt.Errorf("two fields are named %q: rename one, or give it a tag", m.name))
		}
		if err != nil {
			return shape, nil, err
		}
		shape.Parts = append(shape.Parts, part)
	}
	return shape, func(b []byte, p unsafe.Pointer) []byte {
		for i, write := range writes {
			b = write(b, unsafe.Add(p, offsets[i]))
		}
		return b
	}, nil
}

func binaryScalar(v *value) (wire.Shape, appender) {
	t, size := v.typ, v.typ.Size()
	number := func(kind wire.ShapeKind, value wire.ValueKind, word func(unsafe.Pointer) uint64) (wire.Shape, appender) {
		return wire.Shape{Kind: kind, Bits: 8 * int(size)}, func(b []byte, p unsafe.Pointer) []byte { return wire.AppendWord(b, value, word(p)) }
	}
	var text []byte
	switch {
	case t == tags.Time:
		return binaryTime(v.layout)
	case v.kind == quoted:
		return wire.Shape{Kind: wire.StringShape}, func(b []byte, p unsafe.Pointer) []byte {
			text = v.text(text[:0], p)
			return appendUTF8(b, text)
		}
	case marshalsItself(t):
	case t.Kind() == reflect.Bool:
		return wire.Shape{Kind: wire.BoolShape}, func(b []byte, p unsafe.Pointer) []byte {
			if *(*bool)(p) {
				return append(b, byte(wire.TrueValue))
			}
			return append(b, byte(wire.FalseValue))
		}
	case tags.IsSigned(t):
		return number(wire.IntShape, wire.IntValue, func(p unsafe.Pointer) uint64 { return uint64(chunk.Int(p, size)) })
	case tags.IsUnsigned(t):
		return number(wire.UintShape, wire.UintValue, func(p unsafe.Pointer) uint64 { return chunk.Uint(p, size) })
	case tags.IsFloat(t):
		return number(wire.FloatShape, wire.FloatValue, func(p unsafe.Pointer) uint64 { return math.Float64bits(chunk.Float(p, size)) })
	}
	shape := wire.Shape{Kind: wire.JSONShape}
	if v.kind == binary {
		shape.Kind = wire.BytesShape
	}
	return shape, func(b []byte, p unsafe.Pointer) []byte {
		text = v.text(text[:0], p)
		return wire.AppendText(b, wire.TextValue, text)
	}
}

func binaryTime(layout string) (wire.Shape, appender) {
	kind := map[string]wire.ShapeKind{time.DateOnly: wire.DateShape, "unix": wire.MillisShape, "unixmilli": wire.MillisShape, "unixnano": wire.NanosShape}[layout]
	return wire.Shape{Kind: cmp.Or(kind, wire.MicrosShape)}, func(b []byte, p unsafe.Pointer) []byte {
		t := *(*time.Time)(p)
		if kind == wire.DateShape {
			t = time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
		} else if kind == wire.NanosShape && !time.Unix(0, t.UnixNano()).Equal(t) {
			panic(call.Abort{Err: fmt.Errorf("the time %s lies outside the years 1678 to 2261, which nanoseconds in Parquet can count: leave out layout=unixnano, or make the field a pointer that is nil", t)})
		}
		return wire.AppendTime(b, t)
	}
}

// appendUTF8 mends a string as JSON does, since readers of Parquet refuse a file with any other.
func appendUTF8(b, text []byte) []byte {
	if !utf8.Valid(text) {
		call.Garbled.Store(true)
		text = []byte(string(bytes.Runes(text)))
	}
	return wire.AppendText(b, wire.TextValue, text)
}
