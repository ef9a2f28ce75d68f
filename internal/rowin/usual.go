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

// A usualType is one of the few that most fields have. Their plain values are stored without a setter, which takes several calls.
type usualType uint8

const (
	unusual usualType = iota
	usualString
	usualInt64
	usualInt32
	usualFloat
)

func (b *Binder) usualTypeOf(f *tags.Field) usualType {
	switch t := f.Type; {
	case unmarshalsItself(t), t == tags.JSONNumber, f.Unit != nil, f.Via != nil, b.mayListAs(t):
	case t.Kind() == reflect.String:
		return usualString
	case tags.IsSigned(t) && t.Size() == 8:
		return usualInt64
	case tags.IsSigned(t) && t.Size() == 4:
		return usualInt32
	case t.Kind() == reflect.Float64:
		return usualFloat
	}
	return unusual
}

// mayListAs reports whether input.null has a word that would otherwise pass as a value of a type.
func (b *Binder) mayListAs(t reflect.Type) bool {
	if t.Kind() == reflect.String || tags.IsBytes(t) {
		return len(b.nulls) > 0
	}
	return slices.ContainsFunc(b.nulls, func(word string) bool { return strings.ContainsAny(word, "0123456789") })
}

// fill stores the values of some spans of a text, up to the first that needs a setter, and returns how many that is.
func (u usualType) fill(strings *chunk.Bytes, text []byte, spans []block.Span, to target) int {
	switch u {
	case usualString:
		for i, s := range spans {
			*(*string)(to.at(i)) = strings.String(text[s.Start:s.End])
		}
	case usualInt64:
		return fillIntegers[int64](text, spans, to)
	case usualInt32:
		return fillIntegers[int32](text, spans, to)
	case usualFloat:
		for i, s := range spans {
			f, ok := shortDecimal(text[s.Start:s.End])
			if !ok {
				if f, ok = plainDecimal(text[s.Start:s.End]); !ok {
					return i
				}
			}
			*(*float64)(to.at(i)) = f
		}
	case unusual:
		return 0
	}
	return len(spans)
}

func fillIntegers[N int32 | int64](text []byte, spans []block.Span, to target) int {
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
