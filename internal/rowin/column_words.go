package rowin

import (
	"math"
	"reflect"
	"time"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
)

// These are the fast paths from the words of a column to the types that usually take them. Any value that they leave goes through
// conversions.go.

// A conversion fills a target with words, up to the first that needs the general conversion, and returns how many it has filled.
type conversion func(words []uint64, to destination) int

// wordConversion returns nil if the column has no words, or if the type cannot take them without going through text.
func wordConversion(f tags.Form, from *column.Type) conversion {
	t, kind := f.Type, from.Kind
	if kind == column.Decimal && from.Scale == 0 {
		kind = column.Int
	}
	switch {
	case unmarshalsItself(t):
	case isPlainTime(t):
		return timeConversion(kind, from.Scale, f.Unit)
	case t == tags.Duration && from.Meaning == column.Duration:
		return scaledConversion(int64(math.Pow10(9-from.Scale)), 1)
	case t == tags.Duration && f.Unit != nil:
	case tags.Underlying(t) == tags.Decimal && (kind == column.Int || kind == column.Decimal):
		return toDecimal(decimalScale(from))
	case tags.IsSigned(t) && t.Size() == 8 && t != tags.Duration && kind == column.Decimal && from.Scale <= 18:
		return scaledConversion(1, int64(math.Pow10(from.Scale)))
	case t.Kind() == reflect.Bool && kind == column.Bool:
		return integerConversion(1, 0, 1)
	case tags.IsSigned(t) && (kind == column.Int || kind == column.Uint):
		most := int64(math.MaxInt64) >> (64 - 8*t.Size())
		if kind == column.Uint {
			return integerConversion(t.Size(), 0, uint64(most))
		}
		return integerConversion(t.Size(), uint64(-most-1), 2*uint64(most)+1)
	case tags.IsUnsigned(t) && kind == column.Int:
		return integerConversion(t.Size(), 0, min(uint64(math.MaxUint64)>>(64-8*t.Size()), math.MaxInt64))
	case tags.IsUnsigned(t) && kind == column.Uint:
		return integerConversion(t.Size(), 0, uint64(math.MaxUint64)>>(64-8*t.Size()))
	case t.Kind() == reflect.Float64 && kind == column.Float:
		return integerConversion(8, 0, math.MaxUint64) // the bits are the same
	case t.Kind() == reflect.Float32 && kind == column.Float:
		return toFloat32
	case tags.IsFloat(t) && (kind == column.Int || kind == column.Decimal):
		return decimalConversion(t.Size(), decimalScale(from))
	}
	return nil
}

// decimalScale returns a column's scale. It is 0 for a duration, since a numeric field takes the count of its units.
func decimalScale(t *column.Type) int {
	if t.Kind == column.Int {
		return 0
	}
	return t.Scale
}

// scaledConversion multiplies each word by times and divides it by over. It stops at a word whose result is not an exact int64.
func scaledConversion(times, over int64) conversion {
	most := math.MaxInt64 / times
	return func(words []uint64, to destination) int {
		for i, word := range words {
			n := int64(word)
			if n > most || n < -most || n%over != 0 {
				return i
			}
			*(*int64)(to.at(i)) = n / over * times
		}
		return len(words)
	}
}

func toDecimal(scale int) conversion {
	return func(words []uint64, to destination) int {
		for i, word := range words {
			*(*decimal.Decimal)(to.at(i)) = decimal.New(int64(word), int32(-scale))
		}
		return len(words)
	}
}

// integerConversion copies the words from least to least+span, and stops at any other.
func integerConversion(size uintptr, least, span uint64) conversion {
	switch size {
	case 8:
		return integerConversionTo[uint64](least, span)
	case 4:
		return integerConversionTo[uint32](least, span)
	case 2:
		return integerConversionTo[uint16](least, span)
	}
	return integerConversionTo[uint8](least, span)
}

//go:noinline
func integerConversionTo[V uint8 | uint16 | uint32 | uint64](least, span uint64) conversion {
	return func(words []uint64, to destination) int {
		for i, word := range words {
			if word-least > span {
				return i
			}
			*(*V)(to.at(i)) = V(word)
		}
		return len(words)
	}
}

func toFloat32(words []uint64, to destination) int {
	for i, word := range words {
		f := math.Float64frombits(word)
		if math.Abs(f) > math.MaxFloat32 {
			return i
		}
		*(*float32)(to.at(i)) = float32(f)
	}
	return len(words)
}

// decimalConversion converts decimals to floats, as long as the digits and the power of ten are both exact in the float. Their
// quotient is then correctly rounded.
func decimalConversion(size uintptr, scale int) conversion {
	limit, mostScale := uint64(1<<53), 22
	if size == 4 {
		limit, mostScale = 1<<24, 10
	}
	if scale > mostScale {
		return nil
	}
	power := math.Pow10(scale)
	return func(words []uint64, to destination) int {
		for i, word := range words {
			if word+limit > 2*limit {
				return i
			}
			chunk.SetFloat(to.at(i), size, float64(int64(word))/power)
		}
		return len(words)
	}
}

func timeConversion(kind column.Kind, scale int, unit *spelling.Unit) conversion {
	switch {
	case kind == column.Date:
		return func(words []uint64, to destination) int {
			for i, days := range words {
				*(*time.Time)(to.at(i)) = time.Unix(int64(days)*column.SecondsPerDay, 0).UTC()
			}
			return len(words)
		}
	case kind == column.Time:
		perSecond := spelling.Units[scale/3].PerSecond
		return func(words []uint64, to destination) int {
			for i, n := range words {
				*(*time.Time)(to.at(i)) = time.Unix(int64(n)/perSecond, int64(n)%perSecond*(1e9/perSecond)).UTC()
			}
			return len(words)
		}
	case kind != column.Int || unit == nil:
		return nil
	}
	return func(words []uint64, to destination) int {
		for i, n := range words {
			t, err := unit.Time(int64(n))
			if err != nil {
				return i
			}
			*(*time.Time)(to.at(i)) = t
		}
		return len(words)
	}
}
