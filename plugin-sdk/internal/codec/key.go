package codec

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
)

// A KeyCodec gives equal values the same bytes, which sort as the values do. A struct sorts by its fields in turn. Text
// that ends the key is written unchanged, so the bytes of a key that is a string are that string.
type KeyCodec struct {
	*Codec
	Description string
	// NeedsSpelling says that equal keys may still differ, as times do in their zones and decimals in their trailing
	// zeros. The bytes then cannot be decoded, and Read must not be called.
	NeedsSpelling bool
	// Unordered, if set, is the error for sorting by this key, whose bytes tell keys apart but are not in their order.
	Unordered error
	// AllInts says that the key is all int64s or all int32s, as its alignment tells, and that its bytes are the
	// [SortedInt64] of each in turn.
	AllInts bool
	// IsNull, if set, reports whether a key is nil or has a field that is.
	IsNull func(p unsafe.Pointer) bool
}

// Key returns a type's codec as a key.
func Key(t reflect.Type) (*KeyCodec, error) { return newKey(t, true) }

// LeadingKey is like [Key], but ends every text with a terminator, so that one value's bytes are never a prefix of
// another's.
func LeadingKey(t reflect.Type) (*KeyCodec, error) { return newKey(t, false) }

func newKey(t reflect.Type, last bool) (_ *KeyCodec, err error) {
	k := new(keyBuilder)
	k.Codec, err = k.codec(t, last)
	k.Description = Describe(t)
	if k.byValue {
		k.Description += " by value"
	}
	if err != nil {
		return &k.KeyCodec, err
	}
	if k.form != otherForm {
		k.Codec = new(sequence([]memberCodec{{Codec: k.Codec}}, &k.bytes))
	}
	width := uintptr(t.Align())
	k.IsNull, k.AllInts = nullTest(t), len(k.members) > 0 && width >= 4 && width*uintptr(len(k.members)) == t.Size()
	for i, m := range k.members {
		k.AllInts = k.AllInts && m.form == bySize(width, sorted64, sorted32) && m.offset == width*uintptr(i)
	}
	return &k.KeyCodec, err
}

type keyBuilder struct {
	KeyCodec
	byValue bool // some part is encoded by its value and not by its fields, which the description must say
	open    []reflect.Type
	bytes   chunk.Bytes
}

func nullTest(t reflect.Type) func(unsafe.Pointer) bool {
	var tests []func(unsafe.Pointer) bool
	add := func(part reflect.Type, offset uintptr) {
		if test := nullTest(part); test != nil {
			tests = append(tests, func(p unsafe.Pointer) bool { return test(unsafe.Add(p, offset)) })
		}
	}
	switch {
	case t.Kind() == reflect.Pointer:
		inner := nullTest(t.Elem())
		return func(p unsafe.Pointer) bool {
			p = *(*unsafe.Pointer)(p)
			return p == nil || inner != nil && inner(p)
		}
	case tags.StandsForNull(t):
		return tags.NullTest(t)
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			add(t.Elem(), uintptr(i)*t.Elem().Size())
		}
	case t.Kind() == reflect.Struct && valueKey(t) == nil && !isOpaque(t):
		for f := range t.Fields() {
			add(f.Type, f.Offset)
		}
	}
	if tests == nil {
		return nil
	}
	return func(p unsafe.Pointer) bool {
		return slices.ContainsFunc(tests, func(test func(unsafe.Pointer) bool) bool { return test(p) })
	}
}

func hasHiddenField(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !f.IsExported() && !f.Anonymous })
}

// isOpaque reports whether a type hides its fields behind methods that marshal or compare it, so that its order is not
// known. The types of package netip are exempt, since they sort as their fields do.
func isOpaque(t reflect.Type) bool {
	_, compares := reflect.PointerTo(t).MethodByName("Compare")
	_, less := reflect.PointerTo(t).MethodByName("Less")
	speaks := compares || less || marshalsItself(t) || tags.Has[encoding.TextMarshaler](t) || tags.Has[json.Marshaler](t)
	return t == tags.Rest || hasHiddenField(t) && speaks && t.PkgPath() != "net/netip"
}

// hasOwnEquality reports whether two values of a type may be equal though their hidden fields differ, as 1.0 and 1.00 are.
func hasOwnEquality(t reflect.Type) bool {
	_, compares := reflect.PointerTo(t).MethodByName("Cmp")
	_, equals := reflect.PointerTo(t).MethodByName("Equal")
	embeds := t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Anonymous })
	return hasHiddenField(t) && (compares || equals) && !embeds
}

const keyTypes = "make the key of numbers, strings, times, big.Int or decimal.Decimal"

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
	if appendKey := valueKey(t); appendKey != nil {
		k.NeedsSpelling, k.byValue = true, k.byValue || tags.Underlying(t) != tags.Time
		return Codec{Append: appendKey}, nil
	}
	opaque := isOpaque(t) || t.Kind() == reflect.Map
	if opaque {
		k.Unordered = fmt.Errorf("mrt cannot know the order of %s, so it cannot sort by that key: %s", t, keyTypes)
	}
	k.byValue = k.byValue || marshalsItself(t) && !opaque
	switch {
	case hasOwnEquality(t):
		return Codec{}, fmt.Errorf("%s has its own way to compare, which mrt cannot know, so it cannot be in a key: %s", t, keyTypes)
	case marshalsItself(t) && opaque:
		return marshalled(t, k.text(false, last)), nil
	case t.Kind() == reflect.Bool, t.Kind() == reflect.Uint8:
		return oneByte, nil
	case tags.IsSigned(t):
		return fixed(8, func(o sdk.Order, p unsafe.Pointer) sdk.Order { return o.Int(chunk.Int(p, size)) },
			func(b []byte, p unsafe.Pointer) { chunk.SetInt(p, size, uint64(sdk.ReadOrder(b).Int())) }).as(bySize(size, sorted64, sorted32)), nil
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
		return array(t, element, &k.bytes), nil
	}
	return list(t, element), nil
}

func fixed(width int, write func(sdk.Order, unsafe.Pointer) sdk.Order, read func([]byte, unsafe.Pointer)) Codec {
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte { return write(b, p) },
		func(b []byte, p unsafe.Pointer) []byte { read(b[:width], p); return b[width:] },
	)
}

// text returns the codec of a string or of a []byte, whose header starts as a string's does. Unless it is the last part
// of the key, it is escaped as in sdk.Order: a zero byte is followed by 0xff, and the end is a zero and a one.
func (k *keyBuilder) text(isString, last bool) Codec {
	store := func(p unsafe.Pointer, text []byte) {
		if isString {
			*(*string)(p) = k.bytes.String(text)
		} else {
			*(*[]byte)(p) = k.bytes.Copy(text)
		}
	}
	if last {
		return fromFuncs(
			appendLastText,
			func(b []byte, p unsafe.Pointer) []byte { store(p, b); return nil },
		)
	}
	return fromFuncs(
		appendEndedText,
		func(b []byte, p unsafe.Pointer) []byte {
			end := bytes.IndexByte(b, 0)
			text := b[:end]
			if b[end+1] != 1 {
				end = bytes.Index(b, []byte{0, 1})
				text = bytes.ReplaceAll(b[:end], []byte{0, 0xff}, []byte{0})
			}
			store(p, text)
			return b[end+2:]
		},
	)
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
	var members []memberCodec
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
		members = append(members, memberCodec{offset: f.Offset, Codec: c})
	}
	return sequence(members, &k.bytes), nil
}

func reversed(c *Codec) *Codec {
	var upright []byte
	return new(fromFuncs(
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
	))
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// list puts a one before each element and a zero after the last, so that a prefix sorts first.
func list(t reflect.Type, element *Codec) Codec {
	values, size := chunk.Values{Type: t.Elem()}, t.Elem().Size()
	return fromFuncs(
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
	)
}
