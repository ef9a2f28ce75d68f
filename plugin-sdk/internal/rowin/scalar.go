package rowin

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A setter stores at p the value that some text spells. Its error says what the text is not, as in "an integer".
type setter func(p unsafe.Pointer, text []byte) error

// scalar returns the setter of a type that is one piece of text, or nil.
func (b *Binder) scalar(t reflect.Type, layout string) setter {
	switch {
	case t == tags.Time:
		return timeSetter(layout)
	case tags.Implements[encoding.TextUnmarshaler](t):
		b.callsUserCode = true
		unmarshaler := tags.As[encoding.TextUnmarshaler](t)
		return func(p unsafe.Pointer, text []byte) error {
			if err := b.unmarshal(text, unmarshaler(p).UnmarshalText); err != nil {
				return fmt.Errorf("a %s (%w)", t, err)
			}
			return nil
		}
	case t.Kind() == reflect.String:
		return func(p unsafe.Pointer, text []byte) error { *(*string)(p) = b.bytes.String(text); return nil }
	case tags.IsBytes(t):
		return func(p unsafe.Pointer, text []byte) error { *(*[]byte)(p) = b.bytes.Copy(text); return nil }
	case t.Kind() == reflect.Bool:
		return setBool
	case tags.IsSigned(t), tags.IsUnsigned(t):
		return integerSetter(t, trimmed)
	case t.Kind() == reflect.Float64:
		return setFloat64
	case t.Kind() == reflect.Float32:
		return func(p unsafe.Pointer, text []byte) error { return setFloat(p, text, 4) }
	}
	return nil
}

// unmarshalsItself reports whether a type has a method of its own for text or for JSON.
func unmarshalsItself(t reflect.Type) bool {
	return t != tags.Time && (readsOwnJSON(t) || tags.Implements[encoding.TextUnmarshaler](t))
}

func isPlainString(t reflect.Type) bool { return t.Kind() == reflect.String && !unmarshalsItself(t) }

func setFloat64(p unsafe.Pointer, text []byte) error {
	if f, ok := shortDecimal(text); ok {
		*(*float64)(p) = f
		return nil
	}
	return setFloat(p, text, 8)
}

func setFloat(p unsafe.Pointer, text []byte, size uintptr) error {
	number := trimmed(text)
	f, err := strconv.ParseFloat(number, 8*int(size))
	if err != nil || isGoSyntax(number) {
		return fmt.Errorf("a number that fits float%d", 8*size)
	}
	chunk.SetFloat(p, size, f)
	return nil
}

// isGoSyntax reports whether a number that strconv has read is hexadecimal or has underscores. In data, such text is a code.
func isGoSyntax(number string) bool {
	if number[0] == '-' || number[0] == '+' {
		number = number[1:]
	}
	return len(number) > 1 && (number[1] == 'x' || number[1] == 'X') || strings.IndexByte(number, '_') >= 0
}

// trimmed returns a view of text, which must not be kept.
func trimmed(text []byte) string {
	text = bytes.TrimSpace(text)
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// withoutZeroFraction is [trimmed], and turns 12.00 into 12. Pandas writes a column of integers so if it has gaps.
func withoutZeroFraction(text []byte) string {
	number := trimmed(text)
	if whole, fraction, _ := strings.Cut(number, "."); fraction != "" && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return number
}

func setBool(p unsafe.Pointer, text []byte) (err error) {
	if *(*bool)(p), err = strconv.ParseBool(trimmed(text)); err != nil {
		return errors.New("true or false")
	}
	return nil
}

// integerSetter passes a text through clean, unless it is plain digits.
func integerSetter(t reflect.Type, clean func([]byte) string) setter {
	size, signed := t.Size(), tags.IsSigned(t)
	largest := uint64(math.MaxInt64) >> (64 - 8*size)
	return func(p unsafe.Pointer, text []byte) (err error) {
		n, ok := shortNatural(text)
		switch {
		case ok && n <= largest:
		case signed:
			var i int64
			i, err = strconv.ParseInt(clean(text), 10, 8*int(size))
			n = uint64(i)
		default:
			n, err = strconv.ParseUint(clean(text), 10, 8*int(size))
		}
		if err != nil {
			return fmt.Errorf("an integer that fits %s", t.Kind())
		}
		chunk.SetInt(p, size, n)
		return nil
	}
}
