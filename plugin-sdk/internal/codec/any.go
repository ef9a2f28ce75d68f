package codec

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/wire"
)

// The value in an `any` is encoded after its type. A type is one byte that is its index in this list, or else one of
// the constants below followed by the types that it is made of. The indexes are stored, so a new type goes at the end.
var inAny = []reflect.Type{
	nil, reflect.TypeFor[any](), reflect.TypeFor[bool](), reflect.TypeFor[string](), reflect.TypeFor[float64](), reflect.TypeFor[float32](),
	reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
	reflect.TypeFor[uint](), reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
	reflect.TypeFor[map[string]any](), reflect.TypeFor[[]any](), reflect.TypeFor[json.Number](), reflect.TypeFor[json.RawMessage](),
	reflect.TypeFor[time.Time](), reflect.TypeFor[time.Duration](), reflect.TypeFor[decimal.Decimal](), reflect.TypeFor[big.Int](), reflect.TypeFor[netip.Addr](),
}

const (
	pointerTo = 0xfd
	sliceOf   = 0xfe
	mapOf     = 0xff
)

func appendType(b []byte, t reflect.Type) []byte {
	if at := slices.Index(inAny, t); at >= 0 {
		return append(b, byte(at))
	}
	switch kind := t.Kind(); {
	case t.Name() != "":
	case kind == reflect.Pointer:
		return appendType(append(b, pointerTo), t.Elem())
	case kind == reflect.Slice:
		return appendType(append(b, sliceOf), t.Elem())
	case kind == reflect.Map:
		return appendType(appendType(append(b, mapOf), t.Key()), t.Elem())
	}
	panic(wire.Lasting(fmt.Errorf("an `any` holds a %s, which another process could not tell from its bytes: give it a field of its own type, "+
		"or put only numbers, strings, times, and slices and maps of those there", t)))
}

func readType(b []byte) (t reflect.Type, rest []byte) {
	if int(b[0]) < len(inAny) {
		return inAny[b[0]], b[1:]
	}
	first, rest := readType(b[1:])
	switch b[0] {
	case pointerTo:
		return reflect.PointerTo(first), rest
	case sliceOf:
		return reflect.SliceOf(first), rest
	}
	second, rest := readType(rest)
	return reflect.MapOf(first, second), rest
}

func (v *valueBuilder) anyCodec() Codec {
	codecOf := func(t reflect.Type) *Codec {
		c, _ := v.codec(t) // every type that appendType accepts has a codec
		return c
	}
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			held := reflect.ValueOf(*(*any)(p))
			if !held.IsValid() {
				return appendType(b, nil)
			}
			b = appendType(b, held.Type())
			place := reflect.New(held.Type())
			place.Elem().Set(held)
			return codecOf(held.Type()).Append(b, place.UnsafePointer())
		},
		func(b []byte, p unsafe.Pointer) []byte {
			t, b := readType(b)
			if t != nil {
				place := reflect.New(t)
				b = codecOf(t).Read(b, place.UnsafePointer())
				*(*any)(p) = place.Elem().Interface()
			}
			return b
		},
	)
}
