package rowin

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// Functions that return a hot closure are marked noinline, since Go inlines nothing into the closure of a function that it has inlined.

func isText(t *column.Type) bool { return t.Kind == column.Text || t.Kind == column.Bytes }

// appendText appends a scalar as its JSON has it, without quotes or escapes.
func appendText(text []byte, t *column.Type, v *column.Vector, row int) []byte {
	if isText(t) {
		return append(text, v.Text(row)...)
	}
	start := len(text)
	text = t.AppendJSON(text, v, row, true)
	if t.Kind == column.JSON && !json.Valid(v.Text(row)) {
		return append(text[:start], v.Text(row)...)
	}
	if t.Kind == column.JSON {
		return text
	}
	return append(text[:start], bytes.Trim(text[start:], `"`)...)
}

// scalarFiller returns nil for a kind of value that the type does not take as it is.
func (b *Binder) scalarFiller(f tags.Field, from *column.Type) filler {
	t := f.Type
	takesText := isPlainString(t) || tags.IsBytes(t) && !unmarshalsItself(t)
	switch kind := from.Kind; {
	case isText(from) && isPlainString(t):
		return b.stringFiller()
	case isText(from) && (takesText || t == tags.Time || unmarshalsItself(t)):
		set := b.scalar(t, f.Layout)
		return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error { return set(p, v.Text(row)) })
	case takesText && slices.Contains([]column.Kind{column.JSON, column.Decimal, column.WideDecimal, column.Date, column.Time, column.WideTime}, kind):
		var text []byte
		set := b.scalar(t, "")
		return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
			text = appendText(text[:0], from, v, row)
			return set(p, text)
		})
	case kind == column.WideTime && t == tags.Time:
		return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
			*(*time.Time)(p) = from.TimeOf(v, row)
			return nil
		})
	}
	convert := wordConversion(f, from)
	if convert == nil {
		return nil
	}
	var picked []uint64
	explain, gather := b.asJSON(f, from), b.gatherer(t, convert)
	return func(v *column.Vector, row int, to target) (int, error) {
		if len(v.Indexes) > 0 && gather(v, row, to) {
			return to.n, nil
		}
		var words []uint64
		if len(v.Indexes) == 0 {
			words = v.Words[row:][:to.n]
		} else {
			picked = slices.Grow(picked[:0], to.n)[:to.n]
			words = pick(picked, v.Words, v.Indexes[row:][:to.n])
		}
		for i := convert(words, to); i < to.n; {
			if _, err := explain(v, row+i, to.part(i, 1)); err != nil {
				return i, err
			}
			if i++; i < to.n {
				i += convert(words[i:], to.part(i, to.n-i))
			}
		}
		return to.n, nil
	}
}

// gatherer converts a dictionary once, and copies from it. Its result reports false if some word needs more care.
func (b *Binder) gatherer(t reflect.Type, convert conversion) func(v *column.Vector, row int, to target) bool {
	switch {
	case t == tags.Time:
		return gathererOf[time.Time](b, convert)
	case t.Size() == 8:
		return gathererOf[uint64](b, convert)
	case t.Size() == 4:
		return gathererOf[uint32](b, convert)
	case t.Size() == 2:
		return gathererOf[uint16](b, convert)
	}
	return gathererOf[uint8](b, convert)
}

//go:noinline
func gathererOf[V uint8 | uint16 | uint32 | uint64 | time.Time](b *Binder, convert conversion) func(*column.Vector, int, target) bool {
	var values []V
	serial, whole := -1, false
	return func(v *column.Vector, row int, to target) bool {
		if n := len(v.Words); serial != b.cutter.Serial {
			values, serial = slices.Grow(values[:0], n)[:n], b.cutter.Serial
			whole = convert(v.Words, target{unsafe.Pointer(unsafe.SliceData(values)), unsafe.Sizeof(*new(V)), n}) == n
		}
		if whole {
			gather(values, v.Indexes[row:][:to.n], to.first, to.stride)
		}
		return whole
	}
}

// gather is kept apart from its callers, so that its loop has the registers to itself.
//
//go:noinline
func gather[V any](values []V, indexes []uint32, first unsafe.Pointer, stride uintptr) {
	for i, index := range indexes {
		*(*V)(unsafe.Add(first, uintptr(i)*stride)) = values[index]
	}
}

func pick(picked, dictionary []uint64, indexes []uint32) []uint64 {
	picked = picked[:len(indexes)]
	for i, index := range indexes {
		picked[i] = dictionary[index]
	}
	return picked
}

// stringFiller makes each string of a dictionary once.
//
//go:noinline
func (b *Binder) stringFiller() filler {
	var made []string
	serial := -1
	return func(v *column.Vector, row int, to target) (int, error) {
		if len(v.Indexes) == 0 {
			b.copyStrings(v.Bytes, v.Offsets[row:][:to.n+1], to)
			return to.n, nil
		}
		if serial != b.cutter.Serial {
			clear(made)
			made, serial = made[:0], b.cutter.Serial
			for i := 1; i < len(v.Offsets); i++ {
				made = append(made, b.bytes.String(v.Bytes[v.Offsets[i-1]:v.Offsets[i]]))
			}
		}
		gather(made, v.Indexes[row:][:to.n], to.first, to.stride)
		return to.n, nil
	}
}

// copyStrings copies as many neighbours at once as a chunk takes.
func (b *Binder) copyStrings(texts []byte, offsets []uint32, to target) {
	for i := 0; i < to.n; {
		first, end := offsets[i], i+1
		for end < to.n && offsets[end+1]-first <= chunk.Longest {
			end++
		}
		for all := b.bytes.String(texts[first:offsets[end]]); i < end; i++ {
			*(*string)(to.at(i)) = all[offsets[i]-first : offsets[i+1]-first]
		}
	}
}

// A conversion fills a target with words, up to the first that needs more care, and returns how many that is.
type conversion func(words []uint64, to target) int

// wordConversion returns nil if a kind has no words, or none that the type takes as they are.
func wordConversion(f tags.Field, from *column.Type) conversion {
	t, kind := f.Type, from.Kind
	if kind == column.Decimal && from.Scale == 0 {
		kind = column.Int
	}
	switch {
	case t == tags.Time:
		return timeConversion(kind, from.Scale, f.Layout)
	case unmarshalsItself(t):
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
		return decimalConversion(t.Size(), from.Scale)
	}
	return nil
}

// integerConversion takes the words that lie at most a span above the least.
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
	return func(words []uint64, to target) int {
		for i, word := range words {
			if word-least > span {
				return i
			}
			*(*V)(to.at(i)) = V(word)
		}
		return len(words)
	}
}

func toFloat32(words []uint64, to target) int {
	for i, word := range words {
		f := math.Float64frombits(word)
		if math.Abs(f) > math.MaxFloat32 {
			return i
		}
		*(*float32)(to.at(i)) = float32(f)
	}
	return len(words)
}

// decimalConversion takes the numbers whose digits and power of ten are both exact in the float. Their quotient is then correctly rounded.
func decimalConversion(size uintptr, scale int) conversion {
	limit, mostScale := uint64(1<<53), 22
	if size == 4 {
		limit, mostScale = 1<<24, 10
	}
	if scale > mostScale {
		return nil
	}
	power := math.Pow10(scale)
	return func(words []uint64, to target) int {
		for i, word := range words {
			if word+limit > 2*limit {
				return i
			}
			chunk.SetFloat(to.at(i), size, float64(int64(word))/power)
		}
		return len(words)
	}
}

func timeConversion(kind column.Kind, scale int, layout string) conversion {
	unit, isUnix := tags.UnixUnits[layout]
	switch {
	case kind == column.Date:
		return func(words []uint64, to target) int {
			for i, days := range words {
				*(*time.Time)(to.at(i)) = time.Unix(int64(days)*column.SecondsPerDay, 0).UTC()
			}
			return len(words)
		}
	case kind == column.Time:
		unit = time.Duration(math.Pow10(9 - scale))
	case kind != column.Int || !isUnix:
		return nil
	}
	return func(words []uint64, to target) int {
		for i, n := range words {
			*(*time.Time)(to.at(i)) = unixTime(int64(n), unit, 0)
		}
		return len(words)
	}
}
