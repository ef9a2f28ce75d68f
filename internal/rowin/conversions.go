package rowin

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
)

// This file has the rules of conversion that docs/values.md lists. The scalars of every format arrive here as a kind and a text. The
// fast paths of the formats bypass it only for the plainest values, and must give the same results.

// A valueKind is the type that a format gives a value. All of CSV is text.
type valueKind uint8

const (
	textKind   valueKind = iota
	numberKind           // spelt as in JSON
	boolKind
)

// A setter stores a value at p, if that can be done without loss or doubt. Its error says what the value is not, as in "an integer".
type setter func(p unsafe.Pointer, k valueKind, text []byte) error

// errNull is what a setter returns for a null. The setter has then left the value at p zero.
var errNull = errors.New("null")

// scalar returns the setter of a type that is one value, or nil.
func (b *Binder) scalar(f tags.Form) setter {
	convert := b.conversion(f)
	if convert == nil {
		return nil
	}
	return func(p unsafe.Pointer, k valueKind, text []byte) error {
		if b.isListedNull(text) {
			return errNull
		}
		err := convert(p, k, text)
		if err == nil {
			return nil
		}
		// A word such as NA is null only where it cannot be the value itself.
		if _, panicked := errors.AsType[*call.Panic](err); !panicked && spelling.IsNull(spelling.View(text)) {
			reflect.NewAt(f.Type, p).Elem().SetZero()
			return errNull
		}
		return err
	}
}

// isListedNull reports whether input.null has a text.
func (b *Binder) isListedNull(text []byte) bool {
	return len(b.nulls) > 0 && slices.Contains(b.nulls, spelling.View(text))
}

func (b *Binder) conversion(f tags.Form) setter {
	switch t, known := f.Type, tags.Underlying(f.Type); {
	case unmarshalsText(t):
		return b.byMethod(t)
	case known == tags.Time:
		return b.timeSetter(f)
	case known == tags.Decimal:
		return b.setDecimal
	case known == tags.BigInt:
		return b.setBigInt
	case t == tags.JSONNumber:
		return b.setJSONNumber
	case t == tags.Duration:
		return b.durationSetter(f.Unit)
	case t.Kind() == reflect.String:
		return func(p unsafe.Pointer, _ valueKind, text []byte) error {
			*(*string)(p) = b.bytes.String(text)
			return nil
		}
	case tags.IsBytes(t):
		return func(p unsafe.Pointer, _ valueKind, text []byte) error { *(*[]byte)(p) = b.bytes.Copy(text); return nil }
	case t.Kind() == reflect.Bool:
		return func(p unsafe.Pointer, _ valueKind, text []byte) (err error) {
			*(*bool)(p), err = spelling.Bool(spelling.View(text))
			return err
		}
	case tags.IsSigned(t), tags.IsUnsigned(t):
		return b.integerSetter(t)
	case tags.IsFloat(t):
		return b.floatSetter(t.Size())
	}
	return nil
}

func unmarshalsText(t reflect.Type) bool {
	return !tags.IsKnown(t) && tags.Has[encoding.TextUnmarshaler](t)
}

// unmarshalsItself reports whether a type has a method of its own for text or for JSON.
func unmarshalsItself(t reflect.Type) bool { return readsOwnJSON(t) || unmarshalsText(t) }

func isPlainString(t reflect.Type) bool {
	return t.Kind() == reflect.String && t != tags.JSONNumber && !unmarshalsItself(t)
}

func (b *Binder) byMethod(t reflect.Type) setter {
	b.callsUserCode = true
	unmarshaler := tags.As[encoding.TextUnmarshaler](t)
	return func(p unsafe.Pointer, _ valueKind, text []byte) error {
		if err := b.unmarshal(t, text, unmarshaler(p).UnmarshalText); err != nil {
			return fmt.Errorf("a %s (%w)", t, err)
		}
		return nil
	}
}

// plain rewrites a number into the form that programs use. In a field for whole numbers, 2.000 is ambiguous, since it is as likely
// to mean 2000 as 2.
func (b *Binder) plain(k valueKind, text []byte, whole bool) (string, error) {
	mark := b.mark
	if k == numberKind {
		return spelling.View(text), nil
	} else if whole && mark == spelling.Unstated {
		mark = spelling.Doubtful
	}
	plain, err := spelling.Plain(spelling.View(text), mark, &b.digits)
	if errors.Is(err, spelling.ErrTwoReadings) { // the record is sound, and the spec lacks input.decimal
		err = call.Blameless(err)
	}
	return plain, err
}

// parse sets b.number.
func (b *Binder) parse(k valueKind, text []byte, whole bool) error {
	plain, err := b.plain(k, text, whole)
	if err == nil && !b.number.Parse(plain) {
		return spelling.ErrNotNumber
	}
	return err
}

var (
	errFraction = errors.New("a whole number: to keep its fraction, make the field a float64 or a decimal.Decimal")
	errRounded  = errors.New("an integer with all its digits: it has been rounded, as a float or a spreadsheet does; export it as an integer or as text, or make the field a float64")
	errHuge     = fmt.Errorf("a number of at most %d digits", spelling.MostDigits)
)

// parseWhole sets b.number to an integer. An exponent may stand for zeros, but not for digits that a float has lost.
func (b *Binder) parseWhole(k valueKind, text []byte) error {
	const surelyHeld = 15  // a float64 always keeps this many digits
	const shownInFull = 11 // a spreadsheet shows this many digits, and saves 123456789012 as 1.23457E+11
	if err := b.parse(k, text, true); errors.Is(err, spelling.ErrNotNumber) {
		return errors.New("an integer" + spelling.OtherRemedies)
	} else if err != nil {
		return err
	}
	n := &b.number
	padded := n.Exponent > 0
	n.Trim()
	switch {
	case n.Exponent < 0:
		return errFraction
	case n.IsHuge():
		return errHuge
	case padded && len(n.Digits) > 1 && k == textKind && len(n.Digits)+n.Exponent > shownInFull && bytes.Contains(text, []byte("E+")):
		return errRounded
	case padded && len(n.Digits) > 1 && len(n.Digits)+n.Exponent > surelyHeld:
		if f, _ := strconv.ParseFloat(fmt.Sprintf("%se%d", n.Digits, n.Exponent), 64); !n.Spells(f, 64, true) {
			return errRounded
		}
	}
	return nil
}

func (b *Binder) integerSetter(t reflect.Type) setter {
	size, most, mostNegative := t.Size(), uint64(math.MaxUint64)>>(64-8*t.Size()), uint64(0)
	if tags.IsSigned(t) {
		most, mostNegative = most/2, most/2+1
	}
	misfit := fmt.Errorf("an integer that fits %s: use a wider type, such as big.Int, or a string", t.Kind())
	return func(p unsafe.Pointer, k valueKind, text []byte) error {
		negative, digits := false, text
		if len(text) > 0 && text[0] == '-' {
			negative, digits = true, text[1:]
		}
		n, fits := shortNatural(digits)
		if !fits {
			if err := b.parseWhole(k, text); err != nil {
				return err
			}
			n, _, _, fits = b.number.Split(0)
			negative = b.number.Negative
		}
		if !fits || !negative && n > most || negative && n > mostNegative {
			return misfit
		}
		if negative {
			n = -n
		}
		chunk.SetInt(p, size, n)
		return nil
	}
}

func (b *Binder) setBigInt(p unsafe.Pointer, k valueKind, text []byte) error {
	err := b.parseWhole(k, text)
	if err == nil {
		n, _ := b.number.Scaled(0)
		*(*big.Int)(p) = *n
	}
	return err
}

func (b *Binder) setDecimal(p unsafe.Pointer, k valueKind, text []byte) error {
	n := &b.number
	switch err := b.parse(k, text, false); {
	case err != nil:
		return err
	case n.IsHuge():
		return errHuge
	case len(n.Digits) > 18:
		*(*decimal.Decimal)(p) = decimal.NewFromBigInt(n.Coefficient(), int32(n.Exponent))
		return nil
	}
	digits, _ := shortNatural(n.Digits)
	if n.Negative {
		digits = -digits
	}
	*(*decimal.Decimal)(p) = decimal.New(int64(digits), int32(n.Exponent))
	return nil
}

func (b *Binder) setJSONNumber(p unsafe.Pointer, k valueKind, text []byte) error {
	plain, err := b.plain(k, text, false)
	if err != nil {
		return err
	}
	if !b.number.Parse(plain) || !b.scanner.Scan([]byte(plain), nil) {
		return errors.New("a number as JSON spells it")
	}
	*(*string)(p) = strings.Clone(plain)
	return nil
}

// floatSetter rounds a fraction, as any float must. It refuses an integer that would lose digits, since that is most likely an id or a count.
func (b *Binder) floatSetter(size uintptr) setter {
	bits, allHeld := 8*int(size), float64(1<<53)
	if size == 4 {
		allHeld = 1 << 24
	}
	return func(p unsafe.Pointer, k valueKind, text []byte) error {
		if f, ok := plainDecimal(text); ok && size == 8 && (k == numberKind || b.takesPoints()) {
			*(*float64)(p) = f
			return nil
		}
		plain, err := b.plain(k, text, false)
		if err != nil {
			return err
		}
		f, err := strconv.ParseFloat(plain, bits)
		switch n := &b.number; {
		case errors.Is(err, strconv.ErrRange):
			return fmt.Errorf("a number that fits float%d", bits)
		case err != nil || isGoSyntax(plain):
			return spelling.ErrNotNumber
		case math.Abs(f) >= allHeld && n.Parse(plain) && n.Integral && !n.Spells(f, bits, false) && !n.Spells(f, bits, true):
			return fmt.Errorf("a number whose digits a float%d can hold: make the field an int64, a decimal.Decimal or a string", bits)
		}
		chunk.SetFloat(p, size, f)
		return nil
	}
}

// takesPoints reports whether a text such as 1.250 has only its usual reading as a float.
func (b *Binder) takesPoints() bool { return b.mark == spelling.Unstated || b.mark == spelling.Point }

// isGoSyntax reports whether a number that strconv has read is hexadecimal or has underscores. In data, such text is a code.
func isGoSyntax(number string) bool {
	if number[0] == '-' || number[0] == '+' {
		number = number[1:]
	}
	return len(number) > 1 && (number[1] == 'x' || number[1] == 'X') || strings.IndexByte(number, '_') >= 0
}

func (b *Binder) timeSetter(f tags.Form) setter {
	return func(p unsafe.Pointer, k valueKind, text []byte) (err error) {
		var t spelling.Moment
		switch {
		case f.Layout != "":
			t.Time, err = spelling.TimeIn(f.Layout, spelling.View(text))
		case f.Unit != nil && b.parse(k, text, false) == nil:
			t.Time, err = f.Unit.TimeOf(&b.number)
		default:
			if t, err = spelling.Time(spelling.View(text)); err == nil || f.Unit == nil {
				break
			}
			if err = b.parse(k, text, false); !errors.Is(err, spelling.ErrTwoReadings) {
				err = fmt.Errorf("a count of %s since 1970, as layout=%s asks", f.Unit.Name, f.Unit.Layout)
			}
		}
		*(*time.Time)(p) = t.Time
		return err
	}
}

// durationSetter takes a bare number as nanoseconds if the tag gives no unit, since encoding/json writes a duration so.
func (b *Binder) durationSetter(unit *spelling.Unit) setter {
	return func(p unsafe.Pointer, k valueKind, text []byte) (err error) {
		d := (*time.Duration)(p)
		switch err = b.parse(k, text, false); {
		case errors.Is(err, spelling.ErrNotNumber):
			*d, err = spelling.Duration(spelling.View(text))
		case err != nil:
		case unit != nil:
			*d, err = unit.Duration(&b.number)
		case b.number.Exponent < 0:
			err = spelling.ErrNotDuration
		default:
			*d, err = spelling.Nanoseconds.Duration(&b.number)
		}
		return err
	}
}
