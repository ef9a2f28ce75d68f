package rowout

import (
	"cmp"
	"fmt"
	"math/big"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
)

// This file has the scalars that have a unit or a scale, and so must refuse a value that does not fit it.

func timeScalar(f tags.Form) (s *scalarPlan) {
	if f.Unit != nil {
		return unixScalar(f.Unit)
	}
	s = textScalar(func(b []byte, p unsafe.Pointer) []byte {
		t := *(*time.Time)(p)
		if f.Layout != "" {
			return t.AppendFormat(b, f.Layout)
		}
		if _, offset := t.Zone(); offset%60 != 0 { // RFC 3339 has no seconds in an offset
			t = t.UTC()
		}
		b, err := t.AppendText(b)
		if err != nil {
			refuse(fmt.Errorf("the time %s has no form in RFC 3339, whose years are 0 to 9999: check the unit that it was made from", t))
		}
		return b
	})
	s.column, s.add = column.Type{Kind: column.WideTime}, func(out *column.Vector, p unsafe.Pointer) {
		t := *(*time.Time)(p)
		wholeCountOf(t, spelling.Microseconds)
		out.AddWideTime(t.Unix(), t.Nanosecond())
	}
	if f.Layout == time.DateOnly {
		s.column, s.add = column.Type{Kind: column.Date}, func(out *column.Vector, p unsafe.Pointer) {
			year, month, day := (*time.Time)(p).Date()
			count, _ := countOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), spelling.Microseconds)
			out.AddWord(uint64(count / (1e6 * column.SecondsPerDay)))
		}
	}
	return s
}

func countOf(t time.Time, unit *spelling.Unit) (count, beyond int64) {
	count, beyond, fits := unit.Count(t)
	switch {
	case fits:
	case unit == spelling.Nanoseconds:
		refuse(fmt.Errorf("the time %s lies outside the years 1678 to 2261, which nanoseconds can count: leave out layout=unixnano, or make the field a pointer that is nil", t))
	default:
		refuse(fmt.Errorf("the time %s is more than 292,000 years from 1970, which %s cannot count: check the unit that it was made from", t, unit.Name))
	}
	return count, beyond
}

// wholeCountOf is countOf for Parquet, which cannot hold a fraction of its unit.
func wholeCountOf(t time.Time, unit *spelling.Unit) int64 {
	count, beyond := countOf(t, unit)
	if beyond != 0 {
		refuse(fmt.Errorf("the time %s has more digits than a column of %s can hold: write it from a field with layout=unixnano, or Truncate it", t.Round(0), unit.Name))
	}
	return count
}

// unixScalar writes a time as a count of units since 1970. In text and JSON, the count may have a fraction.
func unixScalar(unit *spelling.Unit) *scalarPlan {
	stored := &spelling.Units[max(unit.Scale/3, 1)] // Parquet does not count seconds
	return bareScalar(column.Type{Kind: column.Time, Scale: stored.Scale}, func(b []byte, p unsafe.Pointer) []byte {
		count, beyond := countOf(*(*time.Time)(p), unit)
		return unit.Append(b, count, beyond)
	}, func(out *column.Vector, p unsafe.Pointer) {
		out.AddWord(uint64(wholeCountOf(*(*time.Time)(p), stored)))
	})
}

func durationScalar(unit *spelling.Unit) *scalarPlan {
	unit = cmp.Or(unit, spelling.Nanoseconds)
	each := 1e9 / unit.PerSecond
	return bareScalar(column.Type{Kind: column.Int, Bits: 64, Meaning: column.Duration, Scale: unit.Scale}, func(b []byte, p unsafe.Pointer) []byte {
		return unit.Append(b, *(*int64)(p)/each, *(*int64)(p)%each)
	}, func(out *column.Vector, p unsafe.Pointer) {
		if *(*int64)(p)%each != 0 {
			refuse(fmt.Errorf("the duration %s has more digits than a column of %s can hold: write it from a field with no unit, or Round it", *(*time.Duration)(p), unit.Name))
		}
		out.AddWord(uint64(*(*int64)(p) / each))
	})
}

// usualScale is small enough that the product of two such columns still fits the 38 digits that readers compute with.
const usualScale = 9

// decimalScalar writes a decimal. Text and JSON keep its trailing zeros, so that 10.50 stays 10.50.
func decimalScalar(f tags.Form) *scalarPlan {
	t := column.DecimalOf(f.Digits, f.Scale)
	if f.Digits == 0 {
		t = column.DecimalOf(tags.MostDecimalDigits, usualScale)
	}
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Digits)), nil)
	return bareScalar(t, func(b []byte, p unsafe.Pointer) []byte {
		d := (*decimal.Decimal)(p)
		return append(b, d.StringFixed(max(-d.Exponent(), 0))...)
	}, func(out *column.Vector, p unsafe.Pointer) {
		shifted := (*decimal.Decimal)(p).Shift(int32(t.Scale))
		digits := shifted.BigInt()
		if !shifted.IsInteger() || digits.CmpAbs(limit) >= 0 {
			refuse(fmt.Errorf("%s does not fit a column of %d digits, %d of them after the point: Round it, or raise digits and scale in the field's tag, as in digits=38,scale=18",
				*(*decimal.Decimal)(p), t.Digits, t.Scale))
		}
		t.AddDecimal(out, digits)
	})
}
