package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// Key returns the codec whose bytes sort as a type's fields do, in their order. Times come back in UTC.
// Text that ends the key is written as it is, so the bytes of a key that is a string are that string.
func Key(t reflect.Type) (*Codec, error) { return (&keyBuilder{}).codec(t, true) }

type keyBuilder struct {
	open  []reflect.Type
	bytes chunk.Bytes
}

func (k *keyBuilder) codec(t reflect.Type, last bool) (*Codec, error) {
	if slices.Contains(k.open, t) {
		return nil, fmt.Errorf("%s holds itself, so it cannot be a key", t)
	}
	k.open = append(k.open, t)
	c, err := k.build(t, last)
	k.open = k.open[:len(k.open)-1]
	return &c, err
}

func (k *keyBuilder) build(t reflect.Type, last bool) (Codec, error) {
	size := t.Size()
	switch {
	case t == tags.Time:
		return fixed(12, func(o sdk.Order, p unsafe.Pointer) sdk.Order { return o.Time(*(*time.Time)(p)) },
			func(b []byte, p unsafe.Pointer) { *(*time.Time)(p) = sdk.ReadOrder(b).Time() }), nil
	case marshalsItself(t):
		return marshalled(t, k.text(false, last)), nil
	case t.Kind() == reflect.Bool, t.Kind() == reflect.Uint8:
		return oneByte, nil
	case tags.IsSigned(t):
		return fixed(8, func(o sdk.Order, p unsafe.Pointer) sdk.Order { return o.Int(chunk.Int(p, size)) },
			func(b []byte, p unsafe.Pointer) { chunk.SetInt(p, size, uint64(sdk.ReadOrder(b).Int())) }), nil
	case tags.IsUnsigned(t):
		return fixed(8, func(o sdk.Order, p unsafe.Pointer) sdk.Order { return o.Uint(chunk.Uint(p, size)) },
			func(b []byte, p unsafe.Pointer) { chunk.SetInt(p, size, binary.BigEndian.Uint64(b)) }), nil
	case tags.IsFloat(t):
		return fixed(8, func(o sdk.Order, p unsafe.Pointer) sdk.Order { return o.Float(chunk.Float(p, size)) },
			func(b []byte, p unsafe.Pointer) { chunk.SetFloat(p, size, sdk.ReadOrder(b).Float()) }), nil
	case t.Kind() == reflect.String, tags.IsBytes(t):
		return k.text(t.Kind() == reflect.String, last), nil
	case t.Kind() == reflect.Struct:
		return k.record(t, last)
	case t.Kind() != reflect.Pointer && t.Kind() != reflect.Array && t.Kind() != reflect.Slice:
		return Codec{}, fmt.Errorf("%s has no order, so it cannot be in a key: use numbers, strings, times, and structs or slices of those", t)
	}
	element, err := k.codec(t.Elem(), last && t.Kind() == reflect.Pointer)
	switch {
	case err != nil:
		return Codec{}, err
	case t.Kind() == reflect.Pointer:
		return pointer(t, element), nil
	case t.Kind() == reflect.Array:
		return array(t, element), nil
	}
	return list(t, element), nil
}

func fixed(width int, write func(sdk.Order, unsafe.Pointer) sdk.Order, read func([]byte, unsafe.Pointer)) Codec {
	return Codec{
		func(b []byte, p unsafe.Pointer) []byte { return write(b, p) },
		func(b []byte, p unsafe.Pointer) []byte { read(b[:width], p); return b[width:] },
	}
}

// text is the codec of a string, or of a slice of bytes, whose header starts as a string's does.
// As in sdk.Order, a zero byte is followed by 0xff, and the end is a zero and a one.
func (k *keyBuilder) text(isString, last bool) Codec {
	store := func(p unsafe.Pointer, text []byte) {
		if isString {
			*(*string)(p) = k.bytes.String(text)
		} else {
			*(*[]byte)(p) = k.bytes.Copy(text)
		}
	}
	if last {
		return Codec{
			appendLastText,
			func(b []byte, p unsafe.Pointer) []byte { store(p, b); return nil },
		}
	}
	return Codec{
		appendEndedText,
		func(b []byte, p unsafe.Pointer) []byte {
			end := bytes.Index(b, []byte{0, 1})
			text := b[:end]
			if bytes.IndexByte(text, 0) >= 0 {
				text = bytes.ReplaceAll(text, []byte{0, 0xff}, []byte{0})
			}
			store(p, text)
			return b[end+2:]
		},
	}
}

// appendLastText copies 8 to 32 bytes as four words that may overlap, so that no branch depends on the length. BenchmarkRoutes measures it.
func appendLastText(b []byte, p unsafe.Pointer) []byte {
	text, at := *(*string)(p), len(b)
	n := len(text)
	if n < 8 || n > min(32, cap(b)-at) {
		return append(b, text...)
	}
	b = b[:at+n]
	to, from, inner := unsafe.Pointer(&b[at]), unsafe.Pointer(unsafe.StringData(text)), (n+16)>>5<<3
	move := func(at int) { *(*uint64)(unsafe.Add(to, at)) = *(*uint64)(unsafe.Add(from, at)) }
	move(0)
	move(inner)
	move(n - 8 - inner)
	move(n - 8)
	return b
}

// appendEndedText looks for zeros in a short text a word at a time, and copies it without a call.
func appendEndedText(b []byte, p unsafe.Pointer) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	text, at := *(*string)(p), len(b)
	n, from := len(text), unsafe.Pointer(unsafe.StringData(text))
	if wire.IsMovable(n) && n+2 <= cap(b)-at {
		word := func(at int) uint64 { return uint64(*(*uint32)(unsafe.Add(from, at))) }
		inner := (n + 8) >> 4 << 2
		if head, tail := word(0)<<32|word(inner), word(n-4-inner)<<32|word(n-4); ((head-ones)&^head|(tail-ones)&^tail)&highs == 0 {
			b = b[:at+n+2]
			wire.Move(unsafe.Pointer(&b[at]), from, n)
			b[at+n], b[at+n+1] = 0, 1
			return b
		}
	}
	return sdk.Order(b).Text(text)
}

func (k *keyBuilder) record(t reflect.Type, last bool) (Codec, error) {
	if _, isAggregate := tags.Value(t); isAggregate {
		return Codec{}, fmt.Errorf("%s is an aggregate, so it cannot be in a key: call its Value", t)
	}
	var members []member
	for i := range t.NumField() {
		f := t.Field(i)
		parsed, err := tags.Parse(f, f.Tag.Get("mrt"))
		var c *Codec
		if err == nil {
			c, err = k.codec(f.Type, last && i == t.NumField()-1 && !parsed.Descending)
		}
		if err != nil {
			return Codec{}, fmt.Errorf("field %s of %s: %w", f.Name, t, err)
		}
		if parsed.Descending {
			c = reversed(c)
		}
		members = append(members, member{f.Offset, c})
	}
	return sequence(members), nil
}

func reversed(c *Codec) *Codec {
	var upright []byte
	return &Codec{
		func(b []byte, p unsafe.Pointer) []byte {
			start := len(b)
			b = c.Append(b, p)
			invert(b[start:])
			return b
		},
		func(b []byte, p unsafe.Pointer) []byte {
			upright = append(upright[:0], b...)
			invert(upright)
			return b[len(b)-len(c.Read(upright, p)):]
		},
	}
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// list puts a one before each element and a zero after the last, so that a prefix sorts first.
func list(t reflect.Type, element *Codec) Codec {
	values, size := chunk.Values{Type: t.Elem()}, t.Elem().Size()
	return Codec{
		func(b []byte, p unsafe.Pointer) []byte {
			s := *(*chunk.Slice)(p)
			for i := range s.Len {
				b = element.Append(append(b, 1), s.At(i, size))
			}
			return append(b, 0)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n := 0
			for rest := b; rest[0] != 0; n++ {
				rest = element.Read(rest[1:], values.Take(1))
			}
			s := values.Slice(n)
			*(*chunk.Slice)(p) = s
			for i := range n {
				b = element.Read(b[1:], s.At(i, size))
			}
			return b[1:]
		},
	}
}
