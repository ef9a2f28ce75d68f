package rowin

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A setter stores at p the value that some text spells. Its error says what the text is not, as in "an integer".
type setter func(p unsafe.Pointer, text []byte) error

// scalar returns the setter of a type that is one piece of text, or nil.
func (d *Decoder) scalar(t reflect.Type, layout string) setter {
	size := t.Size()
	switch {
	case t == tags.Time:
		return timeSetter(layout)
	case tags.Implements[encoding.TextUnmarshaler](t):
		unmarshaler := tags.As[encoding.TextUnmarshaler](t)
		return func(p unsafe.Pointer, text []byte) error {
			if err := unmarshaler(p).UnmarshalText(text); err != nil {
				return fmt.Errorf("a %s (%w)", t, err)
			}
			return nil
		}
	case t.Kind() == reflect.String:
		return func(p unsafe.Pointer, text []byte) error { *(*string)(p) = d.bytes.String(text); return nil }
	case tags.IsBytes(t):
		return func(p unsafe.Pointer, text []byte) error { *(*[]byte)(p) = d.bytes.Copy(text); return nil }
	case t.Kind() == reflect.Bool:
		return setBool
	case tags.IsSigned(t), tags.IsUnsigned(t):
		return integerSetter(t)
	case tags.IsFloat(t):
		return func(p unsafe.Pointer, text []byte) (err error) {
			f, ok := shortDecimal(text)
			if !ok || size == 4 {
				if f, err = strconv.ParseFloat(trimmed(text), 8*int(size)); err != nil {
					return fmt.Errorf("a number that fits %s", t.Kind())
				}
			}
			chunk.SetFloat(p, size, f)
			return nil
		}
	}
	return nil
}

// trimmed returns a view of text, which must not be kept.
func trimmed(text []byte) string {
	text = bytes.TrimSpace(text)
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func setBool(p unsafe.Pointer, text []byte) (err error) {
	if *(*bool)(p), err = strconv.ParseBool(trimmed(text)); err != nil {
		return errors.New("true or false")
	}
	return nil
}

func integerSetter(t reflect.Type) setter {
	size, signed := t.Size(), tags.IsSigned(t)
	largest := uint64(math.MaxInt64) >> (64 - 8*size)
	return func(p unsafe.Pointer, text []byte) (err error) {
		n, ok := shortNatural(text)
		switch {
		case ok && n <= largest:
		case signed:
			var i int64
			i, err = strconv.ParseInt(trimmed(text), 10, 8*int(size))
			n = uint64(i)
		default:
			n, err = strconv.ParseUint(trimmed(text), 10, 8*int(size))
		}
		if err != nil {
			return fmt.Errorf("an integer that fits %s", t.Kind())
		}
		chunk.SetInt(p, size, n)
		return nil
	}
}

// shortNatural reads up to 18 digits.
func shortNatural(text []byte) (n uint64, ok bool) {
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, uint(len(text)-1) < 18
}

var powersOfTen = [16]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// shortDecimal reads a decimal of up to 15 digits. Both those and the power of ten are then exact,
// so their quotient is what strconv gives. BenchmarkDecode measures it.
func shortDecimal(text []byte) (f float64, ok bool) {
	if uint(len(text)-1) >= 15 {
		return 0, false
	}
	var sign, n uint64
	if text[0] == '-' {
		sign = 1
	}
	text = text[sign:]
	places, digits := 0, len(text)
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			n = n*10 + uint64(c-'0')
		case c == '.' && digits == len(text):
			places, digits = len(text)-1-i, digits-1
		default:
			return 0, false
		}
	}
	return math.Float64frombits(math.Float64bits(float64(int64(n))/powersOfTen[places&15]) | sign<<63), digits > 0
}

// unixUnits are the layouts that count from 1970.
var unixUnits = map[string]time.Duration{"unix": time.Second, "unixmilli": time.Millisecond, "unixmicro": time.Microsecond, "unixnano": time.Nanosecond}

func timeSetter(layout string) setter {
	if unit, ok := unixUnits[layout]; ok {
		return func(p unsafe.Pointer, text []byte) error {
			whole, fraction, _ := bytes.Cut(bytes.TrimSpace(text), []byte("."))
			n, err := strconv.ParseInt(trimmed(whole), 10, 64)
			billionths, ok := shortNatural(append(fraction[:len(fraction):len(fraction)], "000000000"...)[:9])
			if err != nil || !ok {
				return fmt.Errorf("a time in the layout %s", layout)
			}
			rest := int64(billionths) * int64(unit) / 1e9
			if whole[0] == '-' {
				rest = -rest
			}
			perSecond := int64(time.Second / unit)
			*(*time.Time)(p) = time.Unix(n/perSecond, n%perSecond*int64(unit)+rest).UTC()
			return nil
		}
	}
	layout = cmp.Or(layout, time.RFC3339)
	return func(p unsafe.Pointer, text []byte) (err error) {
		// In UTC, so that the machine's zone cannot change a result.
		if *(*time.Time)(p), err = time.ParseInLocation(layout, trimmed(text), time.UTC); err != nil {
			return fmt.Errorf("a time in the layout %s", layout)
		}
		return nil
	}
}
