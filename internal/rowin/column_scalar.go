package rowin

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/tags"
)

// Functions that return a hot closure are marked noinline, since Go inlines nothing into the closure of a function that it has inlined.

func isText(t *column.Type) bool { return t.Kind == column.Text || t.Kind == column.Bytes }

func isPlainTime(t reflect.Type) bool { return tags.Underlying(t) == tags.Time && !unmarshalsItself(t) }

// appendText appends a scalar as its JSON has it, without quotes or escapes.
func appendText(text []byte, t *column.Type, v *column.Vector, row int) []byte {
	if isText(t) || t.Kind == column.JSON && !json.Valid(v.Text(row)) {
		return append(text, v.Text(row)...)
	}
	if t.Kind == column.Float {
		// The shortest form of a large float may end in zeros that the integer which it equals does not have, so all digits are written.
		if f := math.Float64frombits(v.Word(row)); math.Abs(f) >= 1<<24 && math.Abs(f) < 1e21 && f == math.Trunc(f) {
			return strconv.AppendFloat(text, f, 'f', 0, 64)
		}
	}
	start := len(text)
	text = t.AppendJSON(text, v, row, column.ISODurations)
	if t.Kind == column.JSON {
		return text
	}
	return append(text[:start], bytes.Trim(text[start:], `"`)...)
}

// byConversion returns a filler that prints each value, and converts the text by the rules in conversions.go.
func (b *Binder) byConversion(f tags.Form, from column.Type) filler {
	set, k := b.scalar(f), numberKind
	switch {
	case from.Meaning == column.Duration && f.Type != tags.Duration && !isPlainString(f.Type):
		from.Meaning = "" // a numeric field takes the count of the duration's units
	case from.Kind == column.Bool:
		k = boolKind
	case isText(&from), from.IsTime(), from.Kind == column.JSON, from.Meaning == column.Duration:
		k = textKind
	}
	return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
		b.printed = appendText(b.printed[:0], &from, v, row)
		return set(p, k, b.printed)
	})
}

func fillFromInterval(v *column.Vector, row int, p unsafe.Pointer) error {
	months, days, milliseconds := v.Parts[0].Word(row), v.Parts[1].Word(row), v.Parts[2].Word(row)
	const mostDays = 100_000
	if months > 0 || days > mostDays {
		return errors.New("a duration of a fixed length under 273 years: make the field a struct of Months, Days and Milliseconds")
	}
	*(*time.Duration)(p) = time.Duration(days)*24*time.Hour + time.Duration(milliseconds)*time.Millisecond
	return nil
}

// scalarFiller returns nil if the Go type is not a scalar, or if the column is JSON and the type does not take text.
func (b *Binder) scalarFiller(f tags.Form, from *column.Type) filler {
	t := f.Type
	listed := b.mayListAs(t) && !from.IsTime()
	switch takesText := isPlainString(t) || tags.IsBytes(t) && !unmarshalsItself(t); {
	case b.conversion(f) == nil, from.Kind == column.JSON && !takesText:
		return nil
	case isText(from) && isPlainString(t) && !listed:
		return b.stringFiller()
	case from.Kind == column.WideTime && isPlainTime(t):
		return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
			*(*time.Time)(p) = from.TimeOf(v, row)
			return nil
		})
	}
	convert := wordConversion(f, from)
	if convert == nil || listed {
		return b.byConversion(f, *from)
	}
	var picked []uint64
	explain, gather := b.byConversion(f, *from), b.gatherer(t, convert)
	return func(v *column.Vector, row int, to destination) (int, error) {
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
			i++
			if i < to.n {
				i += convert(words[i:], to.part(i, to.n-i))
			}
		}
		return to.n, nil
	}
}

// gatherer returns a function that converts a dictionary once, and then copies each row's value from it. That function reports false
// if some word of the dictionary needs the general conversion.
func (b *Binder) gatherer(t reflect.Type, convert conversion) func(v *column.Vector, row int, to destination) bool {
	switch {
	case isPlainTime(t):
		return b.timeGatherer(convert)
	case tags.Underlying(t) == tags.Decimal:
		return gathererOf[decimal.Decimal](b, convert)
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
func gathererOf[V uint8 | uint16 | uint32 | uint64 | time.Time | decimal.Decimal](b *Binder, convert conversion) func(*column.Vector, int, destination) bool {
	var values []V
	serial, whole := -1, false
	return func(v *column.Vector, row int, to destination) bool {
		if serial != b.cutter.Serial {
			n := len(v.Words)
			values, serial = slices.Grow(values[:0], n)[:n], b.cutter.Serial
			whole = convert(v.Words, destination{unsafe.Pointer(unsafe.SliceData(values)), unsafe.Sizeof(*new(V)), n}) == n
		}
		if whole {
			gather(values, v.Indexes[row:][:to.n], to.first, to.stride)
		}
		return whole
	}
}

// timeWords are the three words of a time.Time. A time of whole seconds in UTC has only the middle one set.
type timeWords [3]uint64

var _ [unsafe.Sizeof(time.Time{})]byte = [unsafe.Sizeof(timeWords{})]byte{}

// timeGatherer copies only the middle word where it can, as for dates, since the target is already zero. The converted dictionary is
// then a third of the size, and holds no pointer.
//
//go:noinline
func (b *Binder) timeGatherer(convert conversion) func(*column.Vector, int, destination) bool {
	var times []time.Time
	var seconds []uint64
	serial, others, gatherWhole := -1, uint64(0), gathererOf[time.Time](b, convert)
	return func(v *column.Vector, row int, to destination) bool {
		if serial != b.cutter.Serial {
			n := len(v.Words)
			times, seconds, serial = slices.Grow(times[:0], n)[:n], seconds[:0], b.cutter.Serial
			others = uint64(n - convert(v.Words, destination{unsafe.Pointer(unsafe.SliceData(times)), unsafe.Sizeof(time.Time{}), n}))
			for i := range times {
				words := (*timeWords)(unsafe.Pointer(&times[i]))
				seconds, others = append(seconds, words[1]), others|words[0]|words[2]
			}
		}
		if others != 0 {
			return gatherWhole(v, row, to)
		}
		gather(seconds, v.Indexes[row:][:to.n], unsafe.Add(to.first, 8), to.stride)
		return true
	}
}

// gather is not inlined, so that its loop has all the registers to itself.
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

// stringFiller returns the filler of strings. It allocates each string of a dictionary only once.
//
//go:noinline
func (b *Binder) stringFiller() filler {
	var made []string
	serial := -1
	return func(v *column.Vector, row int, to destination) (int, error) {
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

// copyStrings copies neighbouring strings in one move, as many as fit in a chunk.
func (b *Binder) copyStrings(texts []byte, offsets []uint32, to destination) {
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
