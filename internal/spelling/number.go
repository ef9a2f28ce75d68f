package spelling

import (
	"errors"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"
)

// OtherRemedies is the advice at the end of the error for a text that does not resemble its field's type at all.
const OtherRemedies = ": if it stands for a missing value, list it in input.null; to parse it yourself, make the field a string"

// ErrNotNumber is the error for a text that has no reading as a number.
var ErrNotNumber = errors.New("a number" + OtherRemedies)

// MostDigits bounds a number that is held exactly, so that a short text with a huge exponent cannot fill the memory.
const MostDigits = 10_000

// A Number is a decimal number, digit for digit. Its value is Digits times ten to the power of Exponent.
type Number struct {
	Negative bool
	Digits   []byte // with no zeros in front, and so empty for zero
	Exponent int
	// Integral says that it was written with neither a point nor an exponent.
	Integral bool
}

// Parse reads a number as programs write it: with a point, an exponent, or neither.
func (n *Number) Parse(text string) bool {
	*n = Number{Digits: n.Digits[:0], Integral: true}
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.Negative, text = text[0] == '-', text[1:]
	}
	hasDigits := false
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9:
			hasDigits = true
			if c != '0' || len(n.Digits) > 0 {
				n.Digits = append(n.Digits, c)
			}
			if !n.Integral {
				n.Exponent--
			}
		case c == '.' && n.Integral:
			n.Integral = false
		case c == 'e' || c == 'E':
			exponent, err := strconv.ParseInt(text[i+1:], 10, 32)
			n.Exponent, n.Integral = n.Exponent+int(exponent), false
			return err == nil && hasDigits
		default:
			return false
		}
	}
	return hasDigits
}

// Trim drops trailing zeros from the digits, without changing the value.
func (n *Number) Trim() {
	for len(n.Digits) > 0 && n.Digits[len(n.Digits)-1] == '0' {
		n.Digits, n.Exponent = n.Digits[:len(n.Digits)-1], n.Exponent+1
	}
	if len(n.Digits) == 0 {
		n.Exponent = 0
	}
}

// Split multiplies the number's absolute value by ten to the power of shift, and returns the whole part and the first nine digits
// after the point. It also reports whether those are all the digits, and whether the whole part is below 2^64.
func (n *Number) Split(shift int) (whole uint64, billionths int64, exact, fits bool) {
	point := len(n.Digits) + n.Exponent + shift
	if len(n.Digits) == 0 || point > 20 {
		return 0, 0, true, len(n.Digits) == 0
	}
	digit := func(i int) uint64 {
		if i < 0 || i >= len(n.Digits) {
			return 0
		}
		return uint64(n.Digits[i] - '0')
	}
	for i := range point {
		high, tens := bits.Mul64(whole, 10)
		if whole = tens + digit(i); high != 0 || whole < tens {
			return 0, 0, false, false
		}
	}
	for i := point; i < point+9; i++ {
		billionths = 10*billionths + int64(digit(i))
	}
	exact = true
	for i := max(point+9, 0); i < len(n.Digits); i++ {
		exact = exact && n.Digits[i] == '0'
	}
	return whole, billionths, exact, true
}

// Coefficient returns the digits, with the sign, as one integer.
func (n *Number) Coefficient() *big.Int {
	c := new(big.Int)
	if len(n.Digits) < 19 {
		var small int64
		for _, digit := range n.Digits {
			small = 10*small + int64(digit-'0')
		}
		c.SetInt64(small)
	} else {
		c.SetString(string(n.Digits), 10)
	}
	if n.Negative {
		c.Neg(c)
	}
	return c
}

// IsHuge reports whether the number has more than [MostDigits] when it is written out.
func (n *Number) IsHuge() bool { return len(n.Digits)+max(n.Exponent, -n.Exponent) > MostDigits }

// Scaled returns the number times ten to the power of scale, if that is whole.
func (n *Number) Scaled(scale int) (*big.Int, bool) {
	n.Trim()
	if n.Exponent+scale < 0 && len(n.Digits) > 0 || n.IsHuge() {
		return nil, false
	}
	c := n.Coefficient()
	if zeros := int64(n.Exponent + scale); zeros > 0 {
		c.Mul(c, new(big.Int).Exp(big.NewInt(10), big.NewInt(zeros), nil))
	}
	return c, true
}

// Spells reports whether the number has the same digits as a float of so many bits. It compares with the float's shortest form, or
// with its exact value if exactly is set.
func (n *Number) Spells(f float64, bits int, exactly bool) bool {
	precision := -1
	n.Trim()
	if exactly {
		precision = max(len(n.Digits)+n.Exponent, len(n.Digits))
	}
	var room, digits [32]byte
	text := strconv.AppendFloat(room[:0], math.Abs(f), 'e', precision, bits)
	written := Number{Digits: digits[:0]}
	if !written.Parse(unsafe.String(&text[0], len(text))) {
		return false
	}
	written.Trim()
	return string(written.Digits) == string(n.Digits) && written.Exponent == n.Exponent
}

// A DecimalMark is what is known of the decimal separator, which stands between a number's whole part and its fraction.
type DecimalMark byte

// The marks. Point and Comma are the values of input.decimal.
const (
	Unstated DecimalMark = 0
	Point    DecimalMark = '.'
	Comma    DecimalMark = ','
	// Doubtful is for data in which 1.250 may well mean 1250.
	Doubtful DecimalMark = '?'
)

// ErrTwoReadings is the error for a sound number whose value depends on a decimal mark that nobody has stated.
var ErrTwoReadings = errors.New(`a number with only one reading: set input.decimal = "." if 1,250 and 1250.0 are the same, or "," if 1.250 and 1250,0 are`)

var (
	errNotPoint = errors.New(`a number with a decimal point, as input.decimal = "." asks`)
	errNotComma = errors.New(`a number with a decimal comma, as input.decimal = "," asks`)

	// Typesetters and spreadsheets use these for a minus, and between groups of digits.
	toASCII = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
)

// Plain rewrites a number as people write it into the form that [Number.Parse] reads. What has no marks to rewrite stays as it is.
// The result may lie in room.
func Plain(text string, mark DecimalMark, room *[]byte) (string, error) {
	// Accountants write a negative amount as (3.00) or 3.00-. Without a decimal mark, (3) is as likely to refer to a footnote.
	if last := len(text) - 1; last > 2 && (text[last] == '-' || text[last] == ')' && text[0] == '(') && strings.ContainsAny(text, ".,") {
		if text[last] == ')' {
			text, last = text[1:], last-1
		}
		text = "-" + text[:last]
	}
	points, others := 0, false
	for i := range len(text) {
		c := text[i]
		if c == '.' {
			points++
		}
		others = others || c == ',' || c == ' ' || c == '\'' || c > '~'
	}
	if !others && (points == 0 || points == 1 && (mark == Unstated || mark == Point)) {
		return text, nil
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		text = toASCII.Replace(text)
	}
	byPoint, byComma := readsWith(text, '.'), readsWith(text, ',')
	switch {
	case !byPoint && !byComma:
		return "", ErrNotNumber
	case mark == Point && !byPoint:
		return "", errNotPoint
	case mark == Comma && !byComma:
		return "", errNotComma
	case mark == Point, mark == Comma:
	case !byPoint:
		mark = Comma
	case byComma && (strings.Contains(text, ",") || mark == Doubtful && points > 0):
		return "", ErrTwoReadings
	default:
		mark = Point
	}
	plain := (*room)[:0]
	for i := range len(text) {
		if c := text[i]; c == byte(mark) {
			plain = append(plain, '.')
		} else if !strings.ContainsRune(groupMarks, rune(c)) {
			plain = append(plain, c)
		}
	}
	*room = plain
	return unsafe.String(unsafe.SliceData(plain), len(plain)), nil
}

const groupMarks = "., '"

// readsWith reports whether a text is a number with this decimal mark, and any other between its groups of digits.
func readsWith(text string, decimal byte) bool {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	exponent := strings.IndexAny(text, "eE")
	if exponent >= 0 {
		text = text[:exponent]
	}
	whole, fraction, _ := strings.Cut(text, string(decimal))
	at := strings.IndexAny(whole, groupMarks)
	if !allDigits(fraction) || whole+fraction == "" {
		return false
	}
	if at < 0 {
		return allDigits(whole)
	}
	if exponent >= 0 || at == 0 || at > 3 || whole[0] == '0' || !allDigits(whole[:at]) {
		return false
	}
	groups := strings.Split(whole[at+1:], whole[at:at+1])
	for i, group := range groups {
		// In India, the groups before the last have two digits.
		isLakh := len(group) == 2 && i < len(groups)-1 && whole[at] == ',' && at < 3 && len(groups[0]) == 2
		if !allDigits(group) || len(group) != 3 && !isLakh {
			return false
		}
	}
	return true
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// AsJSON returns a cell as a JSON number, if it is one once its decimal mark is rewritten. By that rule 007 and +1 are not numbers.
// The result may lie in room.
func AsJSON(text string, mark DecimalMark, room *[]byte) (number string, ok bool) {
	if mark == Comma {
		plain, err := Plain(text, mark, room)
		if err != nil || strings.Trim(text, "0123456789.,eE+-") != "" || strings.ContainsAny(text, " '") {
			return "", false
		}
		text = plain
	}
	return text, isJSONNumber(text)
}

func isJSONNumber(text string) bool {
	digits := func() bool {
		before := len(text)
		for text != "" && text[0]-'0' <= 9 {
			text = text[1:]
		}
		return len(text) < before
	}
	cut := func(either string) bool {
		found := text != "" && strings.IndexByte(either, text[0]) >= 0
		if found {
			text = text[1:]
		}
		return found
	}
	cut("-")
	if !cut("0") && !digits() || cut(".") && !digits() {
		return false
	}
	if cut("eE") {
		cut("+-")
		return digits() && text == ""
	}
	return text == ""
}
