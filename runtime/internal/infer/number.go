package infer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mrt/mrt/internal/spelling"
)

// parse sets in.number, and returns the number in plain form, as programs write it.
func (in *inferrer) parse(word string, mark spelling.DecimalMark) (plain string, ok bool) {
	if word == "" || word[0] > '9' && word[0] < 0x80 {
		return "", false
	}
	plain, err := spelling.Plain(word, mark, &in.digits)
	return plain, err == nil && in.number.Parse(plain)
}

// isCoded reports whether a number's spelling says more than its value, as in a zip code, a phone number or an IP address.
func (in *inferrer) isCoded(word, plain string) bool {
	digits := strings.TrimPrefix(plain, "-")
	return plain[0] == '+' && in.number.Integral || len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 ||
		in.number.Integral && len(word) > len(plain) && in.Mark != spelling.Comma && strings.ContainsAny(word, ". ")
}

func isNotFinite(word string) bool {
	return slices.Contains([]string{"NaN", "Infinity", "Inf", "inf"}, strings.TrimPrefix(word, "-"))
}

// A numberProfile records what a field's numbers need of their type.
type numberProfile struct {
	fractions, notFinite, notInt, notUint, notFloat bool
	paddedFraction                                  bool // as in 10.50
	leastScale, mostScale                           int
}

// add records a number that has just been parsed.
func (p *numberProfile) add(n *spelling.Number, plain string) {
	const surelyInt, surelyFloat, farFromLimits = 18, 15, 300
	scale := -n.Exponent
	p.leastScale, p.mostScale = min(p.leastScale, scale), max(p.mostScale, scale)
	p.fractions, p.notUint = p.fractions || !n.Integral, p.notUint || n.Negative
	p.paddedFraction = p.paddedFraction || scale > 1 && strings.HasSuffix(plain, "0") && !strings.ContainsAny(plain, "eE")
	if n.Integral && len(n.Digits) > surelyInt {
		_, signed := strconv.ParseInt(plain, 10, 64)
		_, unsigned := strconv.ParseUint(plain, 10, 64)
		p.notInt, p.notUint = p.notInt || signed != nil, p.notUint || unsigned != nil
	}
	if !p.notFloat && (len(n.Digits) > surelyFloat || max(scale, -scale) > farFromLimits) {
		f, _ := strconv.ParseFloat(plain, 64)
		// C prints a float with 17 digits where fewer would do.
		printed := len(n.Digits) >= 17 && strconv.FormatFloat(f, 'g', len(n.Digits), 64) == plain
		p.notFloat = n.Integral && math.Abs(f) > 1<<53 || !printed && !n.Spells(f, 64, false)
	}
}

// looksLikeMoney reports whether all the numbers have two digits after the point, or zeros pad a fraction that is
// too short to be a printed float's.
func (p *numberProfile) looksLikeMoney() bool {
	const mostCurrencyDecimals = 4
	return p.leastScale == 2 && p.mostScale == 2 || p.paddedFraction && (p.mostScale <= mostCurrencyDecimals || p.leastScale < p.mostScale)
}

func (in *inferrer) numberOf(values []sampleValue) (*Type, string) {
	p, isText := numberProfile{leastScale: math.MaxInt}, false
	for _, v := range values {
		word, mark := v.word(), in.Mark
		if v.IsJSON() && !v.isQuoted() {
			mark = spelling.Point
		} else {
			isText = true
		}
		switch plain, ok := in.parse(word, mark); {
		case !ok && isNotFinite(word):
			p.notFinite = true
		case !ok || in.isCoded(word, plain) || in.number.IsHuge():
			return nil, in.whyNoNumber(values, v)
		default:
			p.add(&in.number, plain)
		}
	}
	switch {
	case p.notFinite && p.notFloat:
		return nil, "is a string, since no type of number holds both its digits and what is not finite"
	case p.notFinite:
		return &Type{Kind: Float}, ""
	case p.fractions && (p.notFloat || p.looksLikeMoney()):
		return &Type{Kind: Decimal}, ""
	case p.fractions:
		return &Type{Kind: Float}, ""
	case !p.notInt:
		return &Type{Kind: Int}, ""
	case isText:
		return nil, "is a string, since its numbers are too long for an int64; to compute with them, make it a decimal.Decimal"
	case !p.notUint:
		return &Type{Kind: Uint}, ""
	}
	return &Type{Kind: Decimal}, ""
}

// whyNoNumber returns a note on why a field is not a number. It is empty if the field has few numbers, or if its JSON types
// differ, which another note reports.
func (in *inferrer) whyNoNumber(values []sampleValue, misfit sampleValue) string {
	reads := func(word string, mark spelling.DecimalMark) bool { _, ok := in.parse(word, mark); return ok }
	other, usually := firstMisfit(values, func(word string) bool { return reads(word, spelling.Point) || reads(word, spelling.Comma) })
	_, isMoney := firstMisfit(values, func(word string) bool {
		amount := strings.Join(strings.FieldsFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) }), "")
		return amount != word && (reads(strings.TrimSpace(amount), spelling.Point) || reads(strings.TrimSpace(amount), spelling.Comma))
	})
	switch {
	case misfit.IsJSON():
		return ""
	case isMoney:
		return fmt.Sprintf("is a string, since amounts such as %s have a currency sign; to compute with them, cut it off in a step or in a type's UnmarshalText", misfit)
	case other != nil:
		return mostlyBut("a number", other, usually)
	case reads(misfit.word(), in.Mark):
		return fmt.Sprintf("is a string, since %s would not stay the same as a number", misfit)
	}
	return fmt.Sprintf(`is a string, since the decimal mark of %s is in doubt; say which it is with --set input.decimal=. or --set input.decimal=,`, misfit)
}

// DecimalMark returns the decimal mark of the records' cells. It is unstated if no number is ambiguous, or if the other numbers do
// not show which mark is meant.
func DecimalMark(files []*File, records []Record) spelling.DecimalMark {
	var in inferrer
	var all markEvidence
	for _, s := range topMembers(files, records) {
		own := in.marksOf(s.values)
		all = markEvidence{all.point || own.point, all.comma || own.comma, all.eitherWithPoint || own.eitherWithPoint, all.eitherWithComma || own.eitherWithComma}
	}
	switch {
	case all.comma && !all.point && (all.eitherWithPoint || all.eitherWithComma):
		return spelling.Comma
	case all.point && !all.comma && all.eitherWithComma:
		return spelling.Point
	}
	return spelling.Unstated
}

// markEvidence says whether any number can be read only with a decimal point, only with a comma, or with either, as 1.250 and 1,250 can.
type markEvidence struct{ point, comma, eitherWithPoint, eitherWithComma bool }

// marksOf returns a column's evidence, which is none unless all its cells are numbers.
func (in *inferrer) marksOf(values []sampleValue) (m markEvidence) {
	for _, v := range values {
		if v.Null || v.Notation != Cell || v.isNullWord() {
			continue
		}
		word := v.word()
		_, byPoint := in.parse(word, spelling.Point)
		if byPoint && !strings.ContainsAny(word, ".,") {
			continue
		}
		_, byComma := in.parse(word, spelling.Comma)
		switch hasComma := strings.Contains(word, ","); {
		case !byPoint && !byComma:
			return markEvidence{}
		case byPoint && byComma:
			m.eitherWithComma, m.eitherWithPoint = m.eitherWithComma || hasComma, m.eitherWithPoint || !hasComma
		case byPoint:
			m.point = true
		case hasComma: // points alone may be those of an IP address
			m.comma = true
		}
	}
	return m
}
