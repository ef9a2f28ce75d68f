package agg

import (
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

// DecimalSum is the exact sum of decimals. It has as many digits after its point as the value with the most.
type DecimalSum struct {
	// Values of up to 18 digits that share one exponent are summed as integers, since adding a decimal.Decimal
	// allocates.
	short    Sum[int64]
	exponent int32
	hasShort bool
	others   decimal.Decimal
}

// Add adds a value.
func (s *DecimalSum) Add(v decimal.Decimal) {
	const mostInWord = 18
	if s.hasShort && v.Exponent() != s.exponent || v.NumDigits() > mostInWord {
		s.others = s.others.Add(v)
		return
	}
	s.short.Add(v.CoefficientInt64())
	s.exponent, s.hasShort = v.Exponent(), true
}

// Merge adds other's values.
func (s *DecimalSum) Merge(other *DecimalSum) { s.others = s.others.Add(other.total()) }

func (s *DecimalSum) total() decimal.Decimal {
	return s.others.Add(decimal.NewFromBigInt(s.short.integer(), s.exponent))
}

// Value returns the sum, which is 0 if nothing was added.
func (s *DecimalSum) Value() decimal.Decimal {
	partial.CheckRead(unsafe.Pointer(s))
	return s.total()
}
