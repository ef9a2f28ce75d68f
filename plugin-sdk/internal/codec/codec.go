// Package codec gives Go values the two binary forms in which they cross a shuffle: a compact one
// for rows and aggregates, and for keys one whose bytes sort as the fields do. Reflection is used once, to make a Codec.
//
// Results in these forms are stored. A change to either must change [Describe] too, which is part of their keys.
package codec

import (
	"encoding"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/tags"
)

// A Codec is for one type, and one goroutine. Read takes a zero value, returns the bytes that are left, and panics on bytes that Append did not make.
type Codec struct {
	Append func(b []byte, p unsafe.Pointer) []byte
	Read   func(b []byte, p unsafe.Pointer) []byte

	form    form
	members []member // if it is a sequence
}

func byCalls(appendTo, read func(b []byte, p unsafe.Pointer) []byte) Codec {
	return Codec{Append: appendTo, Read: read}
}

// as says that a codec's bytes are those of a form.
func (c Codec) as(f form) Codec {
	c.form = f
	return c
}

func array(t reflect.Type, element *Codec, texts *chunk.Bytes) Codec {
	if n := t.Len(); t.Elem() == reflect.TypeFor[byte]() { // such as a digest
		return byCalls(
			func(b []byte, p unsafe.Pointer) []byte { return append(b, unsafe.Slice((*byte)(p), n)...) },
			func(b []byte, p unsafe.Pointer) []byte { return b[copy(unsafe.Slice((*byte)(p), n), b[:n]):] },
		)
	}
	members := make([]member, t.Len())
	for i := range members {
		members[i] = member{offset: uintptr(i) * t.Elem().Size(), Codec: element}
	}
	return sequence(members, texts)
}

// pointer sorts nil first.
func pointer(t reflect.Type, target *Codec) Codec {
	values := chunk.Values{Type: t.Elem()}
	return byCalls(
		func(b []byte, p unsafe.Pointer) []byte {
			if to := *(*unsafe.Pointer)(p); to != nil {
				return target.Append(append(b, 1), to)
			}
			return append(b, 0)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			if b[0] == 0 {
				return b[1:]
			}
			*(*unsafe.Pointer)(p) = values.Take(1)
			return target.Read(b[1:], *(*unsafe.Pointer)(p))
		},
	).as(nilOrPointer)
}

var oneByte = byCalls(
	func(b []byte, p unsafe.Pointer) []byte { return append(b, *(*byte)(p)) },
	func(b []byte, p unsafe.Pointer) []byte { *(*byte)(p) = b[0]; return b[1:] },
).as(raw8)

func marshalsItself(t reflect.Type) bool {
	// A struct that only inherits the methods has other fields to keep.
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if f := t.Field(i); f.Anonymous && tags.Implements[encoding.BinaryMarshaler](f.Type) {
			return false
		}
	}
	return tags.Implements[encoding.BinaryMarshaler](t) && tags.Implements[encoding.BinaryUnmarshaler](t)
}

// marshalled is the codec of a type that makes its own bytes, which are then written by a codec of []byte.
func marshalled(t reflect.Type, raw Codec) Codec {
	marshaler, unmarshaler := tags.As[encoding.BinaryMarshaler](t), tags.As[encoding.BinaryUnmarshaler](t)
	data, given := []byte{}, []byte(nil)
	marshal := func(p unsafe.Pointer) ([]byte, error) { return marshaler(p).MarshalBinary() }
	if tags.Has[encoding.BinaryAppender](t) { // which gives the same bytes, without allocating
		appender := tags.As[encoding.BinaryAppender](t)
		marshal = func(p unsafe.Pointer) ([]byte, error) { return appender(p).AppendBinary(data[:0]) }
	}
	return byCalls(
		func(b []byte, p unsafe.Pointer) []byte {
			var err error
			if data, err = marshal(p); err != nil {
				panic(fmt.Errorf("MarshalBinary of %s: %w", t, err))
			}
			return raw.Append(b, unsafe.Pointer(&data))
		},
		func(b []byte, p unsafe.Pointer) []byte {
			given = nil
			b = raw.Read(b, unsafe.Pointer(&given))
			if err := unmarshaler(p).UnmarshalBinary(given); err != nil {
				panic(fmt.Errorf("UnmarshalBinary of %s: %w", t, err))
			}
			return b
		},
	)
}

// Describe spells a type out. Two types with one description have the same binary forms, and mean the same by them.
func Describe(t reflect.Type) string { return describe(t, map[reflect.Type]bool{}) }

func describe(t reflect.Type, open map[reflect.Type]bool) string {
	switch {
	case tags.Underlying(t) == tags.Time:
		return tags.Time.String()
	case tags.IsMessage(t):
		return "message " + t.String()
	case open[t] || marshalsItself(t):
		return t.String()
	}
	open[t] = true
	defer delete(open, t)
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + describe(t.Elem(), open)
	case reflect.Slice:
		return "[]" + describe(t.Elem(), open)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), describe(t.Elem(), open))
	case reflect.Map:
		return fmt.Sprintf("map[%s]%s", describe(t.Key(), open), describe(t.Elem(), open))
	case reflect.Struct:
		return describeStruct(t, open)
	}
	return t.Kind().String()
}

func describeStruct(t reflect.Type, open map[reflect.Type]bool) string {
	var fields []string
	for f := range stored(t) {
		field := f.Name + " " + describe(f.Type, open)
		if isDescending(f) {
			field += " desc"
		}
		fields = append(fields, field)
	}
	name := ""
	if _, merges := tags.Merge(t); merges { // a least and a greatest value have the same fields
		name, _, _ = strings.Cut(t.String(), "[")
	}
	return name + "{" + strings.Join(fields, "; ") + "}"
}

// stored leaves out the fields that are tagged `mrtcodec:"hint"`, which only make their struct quicker.
func stored(t reflect.Type) iter.Seq[reflect.StructField] {
	return func(yield func(reflect.StructField) bool) {
		for f := range t.Fields() {
			if f.Tag.Get("mrtcodec") != "hint" && !yield(f) {
				return
			}
		}
	}
}

func isDescending(f reflect.StructField) bool {
	parsed, _ := tags.Parse(f, f.Tag.Get("mrt")) // Key reports a bad tag
	return parsed.Descending
}
