// Package codec gives Go values the two binary forms in which they cross a shuffle: a compact one for rows and
// aggregates, and for keys one whose bytes sort as the values do. Reflection is used once, to make a Codec.
//
// Results in these forms are stored. A change to either form must change [Describe] too, since that is a part of the
// results' data keys.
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

// A Codec encodes and decodes one type, on one goroutine. Read must be given a zero value to fill. It returns the bytes
// that are left, and panics on bytes that Append did not make.
type Codec struct {
	Append func(b []byte, p unsafe.Pointer) []byte
	Read   func(b []byte, p unsafe.Pointer) []byte

	form    inlineForm
	members []memberCodec // nil unless it is the codec of a struct or an array
}

func fromFuncs(appendTo, read func(b []byte, p unsafe.Pointer) []byte) Codec {
	return Codec{Append: appendTo, Read: read}
}

// as marks a codec as equivalent to an inline form, which a struct's codec then uses without a call.
func (c Codec) as(f inlineForm) Codec {
	c.form = f
	return c
}

func array(t reflect.Type, element *Codec, texts *chunk.Bytes) Codec {
	if t.Elem() == reflect.TypeFor[byte]() { // such as a digest
		n := t.Len()
		return fromFuncs(
			func(b []byte, p unsafe.Pointer) []byte { return append(b, unsafe.Slice((*byte)(p), n)...) },
			func(b []byte, p unsafe.Pointer) []byte { return b[copy(unsafe.Slice((*byte)(p), n), b[:n]):] },
		)
	}
	members := make([]memberCodec, t.Len())
	for i := range members {
		members[i] = memberCodec{offset: uintptr(i) * t.Elem().Size(), Codec: element}
	}
	return sequence(members, texts)
}

// pointer returns the codec of a pointer: a zero for nil, which thus sorts first, or a one and the value.
func pointer(t reflect.Type, target *Codec) Codec {
	values := chunk.Values{Type: t.Elem()}
	return fromFuncs(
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

var oneByte = fromFuncs(
	func(b []byte, p unsafe.Pointer) []byte { return append(b, *(*byte)(p)) },
	func(b []byte, p unsafe.Pointer) []byte { *(*byte)(p) = b[0]; return b[1:] },
).as(raw8)

func marshalsItself(t reflect.Type) bool {
	// A struct that only inherits the methods from an embedded field has other fields to keep too.
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if f := t.Field(i); f.Anonymous && tags.Implements[encoding.BinaryMarshaler](f.Type) {
			return false
		}
	}
	return tags.Implements[encoding.BinaryMarshaler](t) && tags.Implements[encoding.BinaryUnmarshaler](t)
}

// marshalled returns the codec of a type that has MarshalBinary. The raw codec of []byte frames its bytes.
func marshalled(t reflect.Type, raw Codec) Codec {
	marshaler, unmarshaler := tags.As[encoding.BinaryMarshaler](t), tags.As[encoding.BinaryUnmarshaler](t)
	data, given := []byte{}, []byte(nil)
	marshal := func(p unsafe.Pointer) ([]byte, error) { return marshaler(p).MarshalBinary() }
	if tags.Has[encoding.BinaryAppender](t) { // AppendBinary gives the same bytes, without allocating
		appender := tags.As[encoding.BinaryAppender](t)
		marshal = func(p unsafe.Pointer) ([]byte, error) { return appender(p).AppendBinary(data[:0]) }
	}
	return fromFuncs(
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

// Describe describes a type's structure. Two types with one description have the same binary forms, with the same
// meaning.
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
	if _, merges := tags.Merge(t); merges { // aggregates such as Min and Max differ only in their names
		name, _, _ = strings.Cut(t.String(), "[")
	}
	return name + "{" + strings.Join(fields, "; ") + "}"
}

// stored yields a struct's fields, except those tagged `mrtcodec:"hint"`, which only speed up the struct's methods.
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
