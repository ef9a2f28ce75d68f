package rowin

import (
	"reflect"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/textscan"
)

// A fastType is one of the few types that most fields have. Their plain values are stored directly, since a setter costs several calls.
type fastType uint8

const (
	notFast fastType = iota
	fastString
	fastInt64
	fastInt32
	fastFloat
)

func (b *Binder) fastTypeOf(f *tags.Field) fastType {
	switch t := f.Type; {
	case unmarshalsItself(t), t == tags.JSONNumber, f.Unit != nil, f.Via != nil, b.mayListAs(t):
	case t.Kind() == reflect.String:
		return fastString
	case tags.IsSigned(t) && t.Size() == 8:
		return fastInt64
	case tags.IsSigned(t) && t.Size() == 4:
		return fastInt32
	case t.Kind() == reflect.Float64:
		return fastFloat
	}
	return notFast
}

// mayListAs reports whether input.null has a word that would otherwise be read as a valid value of a type.
func (b *Binder) mayListAs(t reflect.Type) bool {
	if t.Kind() == reflect.String || tags.IsBytes(t) {
		return len(b.nulls) > 0
	}
	return slices.ContainsFunc(b.nulls, func(word string) bool { return strings.ContainsAny(word, "0123456789") })
}

// fill stores the values of some spans of a text, up to the first that needs a setter, and returns how many that is.
func (u fastType) fill(strings *chunk.Bytes, text []byte, spans []block.Span, to destination) int {
	switch u {
	case fastString:
		for i, s := range spans {
			*(*string)(to.at(i)) = strings.String(text[s.Start:s.End])
		}
	case fastInt64:
		return fillIntegers[int64](text, spans, to)
	case fastInt32:
		return fillIntegers[int32](text, spans, to)
	case fastFloat:
		for i, s := range spans {
			f, ok := shortDecimal(text[s.Start:s.End])
			if !ok {
				if f, ok = plainDecimal(text[s.Start:s.End]); !ok {
					return i
				}
			}
			*(*float64)(to.at(i)) = f
		}
	case notFast:
		return 0
	}
	return len(spans)
}

func fillIntegers[N int32 | int64](text []byte, spans []block.Span, to destination) int {
	for i, s := range spans {
		w, short := textscan.DigitWord(text[s.Start:s.End])
		n := int64(textscan.JoinDigits(w))
		if !short || textscan.NonDigits(w) != 0 {
			var ok bool
			if n, ok = plainInteger(text[s.Start:s.End]); !ok || int64(N(n)) != n {
				return i
			}
		}
		*(*N)(to.at(i)) = N(n)
	}
	return len(spans)
}
