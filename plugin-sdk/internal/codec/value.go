package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// Value returns the compact codec of a type. It keeps every field, unexported ones too.
func Value(t reflect.Type) (*Codec, error) {
	return (&valueBuilder{made: map[reflect.Type]*Codec{}}).codec(t)
}

type valueBuilder struct {
	made  map[reflect.Type]*Codec // so that a type may refer to itself
	bytes chunk.Bytes
}

func (v *valueBuilder) codec(t reflect.Type) (c *Codec, err error) {
	if c = v.made[t]; c != nil {
		return c, nil
	}
	c = new(Codec)
	v.made[t] = c
	if *c, err = v.build(t); err != nil {
		delete(v.made, t)
	}
	return c, err
}

func (v *valueBuilder) build(t reflect.Type) (Codec, error) {
	size := t.Size()
	switch {
	case tags.Underlying(t) == tags.Time:
		return timeValue().as(anyTime), nil
	case tags.IsMessage(t):
		return messageValue(t), nil
	case tags.IsAny(t):
		return v.anyCodec(), nil
	case marshalsItself(t):
		return marshalled(t, v.rawBytes()), nil
	case t.Kind() == reflect.Bool:
		return oneByte, nil
	case tags.IsSigned(t):
		return fromFuncs(
			func(b []byte, p unsafe.Pointer) []byte { return binary.AppendVarint(b, chunk.Int(p, size)) },
			func(b []byte, p unsafe.Pointer) []byte {
				n, width := binary.Varint(b)
				chunk.SetInt(p, size, uint64(n))
				return b[width:]
			},
		).as(bySize(size, varint64, varint32)), nil
	case tags.IsUnsigned(t):
		return fromFuncs(
			func(b []byte, p unsafe.Pointer) []byte { return binary.AppendUvarint(b, chunk.Uint(p, size)) },
			func(b []byte, p unsafe.Pointer) []byte {
				n, width := binary.Uvarint(b)
				chunk.SetInt(p, size, n)
				return b[width:]
			},
		).as(bySize(size, uvarint64, otherForm)), nil
	case tags.IsFloat(t): // every system that mrt runs on is little-endian
		return fromFuncs(
			func(b []byte, p unsafe.Pointer) []byte { return append(b, unsafe.Slice((*byte)(p), size)...) },
			func(b []byte, p unsafe.Pointer) []byte { return b[copy(unsafe.Slice((*byte)(p), size), b[:size]):] },
		).as(bySize(size, raw64, otherForm)), nil
	case t.Kind() == reflect.String:
		return v.text().as(countedText), nil
	case tags.IsBytes(t):
		return v.rawBytes(), nil
	case t.Kind() == reflect.Struct:
		return v.record(t)
	}
	return v.container(t)
}

func (v *valueBuilder) text() Codec {
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			s := *(*string)(p)
			return append(binary.AppendUvarint(b, uint64(len(s))), s...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, width := binary.Uvarint(b)
			*(*string)(p) = v.bytes.String(b[width:][:n])
			return b[width:][n:]
		},
	)
}

// appendLength keeps a nil slice or map apart from an empty one.
func appendLength(b []byte, n int, isNil bool) []byte {
	if isNil {
		return append(b, 0)
	}
	return binary.AppendUvarint(b, uint64(n)+1)
}

// readLength returns -1 for nil.
func readLength(b []byte) (n int, rest []byte) {
	length, width := binary.Uvarint(b)
	return int(length) - 1, b[width:]
}

func (v *valueBuilder) rawBytes() Codec {
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			data := *(*[]byte)(p)
			return append(appendLength(b, len(data), data == nil), data...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, b := readLength(b)
			if n < 0 {
				return b
			}
			*(*[]byte)(p) = v.bytes.Copy(b[:n])
			return b[n:]
		},
	)
}

func (v *valueBuilder) record(t reflect.Type) (Codec, error) {
	var members []memberCodec
	for f := range stored(t) {
		c, err := v.codec(f.Type)
		if err != nil {
			err = fmt.Errorf("field %s of %s: %w", f.Name, t, err)
			if !tags.IsIgnored(f) {
				return Codec{}, err
			}
			c = onlyZero(f.Type, err)
		}
		members = append(members, memberCodec{offset: f.Offset, Codec: c})
	}
	return sequence(members, &v.bytes), nil
}

// onlyZero returns the codec of an ignored field whose type cannot be encoded, such as a context or a logger. It writes
// nothing, and fails if the field is not zero.
func onlyZero(t reflect.Type, otherwise error) *Codec {
	return new(fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			if !reflect.NewAt(t, p).Elem().IsZero() {
				panic(wire.Lasting(otherwise))
			}
			return b
		},
		func(b []byte, _ unsafe.Pointer) []byte { return b },
	))
}

func (v *valueBuilder) container(t reflect.Type) (Codec, error) {
	if !slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Array, reflect.Slice, reflect.Map}, t.Kind()) {
		return Codec{}, fmt.Errorf("%s cannot cross a shuffle: use a concrete type, or give the type that holds it MarshalBinary and UnmarshalBinary", t)
	}
	element, err := v.codec(t.Elem())
	switch {
	case err != nil:
		return Codec{}, err
	case t.Kind() == reflect.Pointer:
		return pointer(t, element), nil
	case t.Kind() == reflect.Array:
		return array(t, element, &v.bytes), nil
	case t.Kind() == reflect.Slice:
		return slice(t, element), nil
	}
	key, err := v.codec(t.Key())
	return mapping(t, key, element), err
}

func slice(t reflect.Type, element *Codec) Codec {
	values, size := chunk.Values{Type: t.Elem()}, t.Elem().Size()
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			s := *(*chunk.Slice)(p)
			b = appendLength(b, s.Len, s.Data == nil)
			for i := range s.Len {
				b = element.Append(b, s.At(i, size))
			}
			return b
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, b := readLength(b)
			if n < 0 {
				return b
			}
			s := values.Slice(n)
			*(*chunk.Slice)(p) = s
			for i := range n {
				b = element.Read(b, s.At(i, size))
			}
			return b
		},
	)
}

// mapping returns the codec of a map. It sorts the entries, so that equal maps have equal bytes, and uses reflection,
// the only way to walk a map of any type.
func mapping(t reflect.Type, key, element *Codec) Codec {
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			m, k, e := reflect.NewAt(t, p).Elem(), reflect.New(t.Key()), reflect.New(t.Elem())
			entries := make([][]byte, 0, m.Len())
			for it := m.MapRange(); it.Next(); {
				k.Elem().SetIterKey(it)
				e.Elem().SetIterValue(it)
				entries = append(entries, element.Append(key.Append(nil, k.UnsafePointer()), e.UnsafePointer()))
			}
			slices.SortFunc(entries, bytes.Compare)
			return append(appendLength(b, len(entries), m.IsNil()), slices.Concat(entries...)...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, b := readLength(b)
			if n < 0 {
				return b
			}
			m, k, e := reflect.MakeMapWithSize(t, n), reflect.New(t.Key()), reflect.New(t.Elem())
			for range n {
				k.Elem().SetZero()
				e.Elem().SetZero()
				b = element.Read(key.Read(b, k.UnsafePointer()), e.UnsafePointer())
				m.SetMapIndex(k.Elem(), e.Elem())
			}
			reflect.NewAt(t, p).Elem().Set(m)
			return b
		},
	)
}
