package column

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// SecondsPerDay is the length of a Date's unit.
const SecondsPerDay = 24 * 60 * 60

// TimeOf returns a row's value, of a Date, a Time or a WideTime, in UTC.
func (t *Type) TimeOf(v *Vector, row int) time.Time {
	switch {
	case t.Kind == Date:
		return time.Unix(int64(v.Word(row))*SecondsPerDay, 0).UTC()
	case t.Kind == WideTime:
		b := v.Text(row)
		return time.Unix(int64(binary.LittleEndian.Uint64(b)), int64(binary.LittleEndian.Uint32(b[8:]))).UTC()
	case t.Scale == 3:
		return time.UnixMilli(int64(v.Word(row))).UTC()
	case t.Scale == 6:
		return time.UnixMicro(int64(v.Word(row))).UTC()
	}
	return time.Unix(0, int64(v.Word(row))).UTC()
}

// AppendDigits appends a row's value, of a Decimal or a WideDecimal, with all its digits.
func (t *Type) AppendDigits(out []byte, v *Vector, row int) []byte {
	start := len(out)
	if t.Kind == Decimal {
		out = strconv.AppendInt(out, int64(v.Word(row)), 10)
	} else {
		b := v.Text(row)
		n := new(big.Int).SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		out = n.Append(out, 10)
	}
	if out[start] == '-' {
		start++
	}
	if zeros := t.Scale + 1 - (len(out) - start); zeros > 0 {
		out = slices.Insert(out, start, bytes.Repeat([]byte{'0'}, zeros)...)
	}
	if t.Scale > 0 {
		out = slices.Insert(out, len(out)-t.Scale, '.')
	}
	return out
}

// A JSONStyle says how [Type.AppendJSON] writes values that JSON has no form for. With the zero style, text and bytes are written as
// they are, UTF-8 or not.
type JSONStyle uint8

// The parts of a style.
const (
	SpeltBytes   JSONStyle = 1 << iota // what is not UTF-8 is spelt out, as in \xFF
	Base64Bytes                        // a column of Bytes is in base64
	ISODurations                       // a duration is written in ISO 8601, as in PT90S, and not as a number
	LocalTimes                         // a time that was stored with no zone is written with none
)

// AppendJSON appends a row's value as JSON.
func (t *Type) AppendJSON(out []byte, v *Vector, row int, style JSONStyle) []byte {
	if t.Kind == Absent || v.IsNull(row) {
		return append(out, "null"...)
	}
	switch t.Kind {
	case Bool:
		return strconv.AppendBool(out, v.Word(row) != 0)
	case Int:
		if t.Meaning == Duration && style&ISODurations != 0 {
			return t.appendDuration(out, v, row)
		}
		return strconv.AppendInt(out, int64(v.Word(row)), 10)
	case Uint:
		return strconv.AppendUint(out, v.Word(row), 10)
	case Float:
		return appendFloat(out, math.Float64frombits(v.Word(row)), t.Bits)
	case Decimal, WideDecimal:
		return t.AppendDigits(out, v, row)
	case Date:
		return append(t.TimeOf(v, row).AppendFormat(append(out, '"'), time.DateOnly), '"')
	case Time, WideTime:
		layout := time.RFC3339Nano
		if t.Meaning == Local && style&LocalTimes != 0 {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return append(t.TimeOf(v, row).AppendFormat(append(out, '"'), layout), '"')
	case Bytes:
		if style&Base64Bytes != 0 {
			return append(base64.StdEncoding.AppendEncode(append(out, '"'), v.Text(row)), '"')
		}
	case Struct:
		return AppendObject(out, t.Parts, v.Parts, row, style)
	case List, Map:
		return t.appendItems(out, v, row, style)
	case JSON:
		if compact := bytes.NewBuffer(out); json.Compact(compact, v.Text(row)) == nil {
			return compact.Bytes()
		}
	}
	return AppendString(out, v.Text(row), style)
}

func (t *Type) appendDuration(out []byte, v *Vector, row int) []byte {
	seconds := Type{Kind: Decimal, Scale: t.Scale}
	digits, negative := bytes.CutPrefix(seconds.AppendDigits(nil, v, row), []byte("-"))
	if t.Scale > 0 {
		digits = bytes.TrimSuffix(bytes.TrimRight(digits, "0"), []byte("."))
	}
	out = append(out, '"')
	if negative {
		out = append(out, '-')
	}
	return append(append(append(out, "PT"...), digits...), `S"`...)
}

// AppendObject appends one row of some columns as a JSON object, without those that are absent.
func AppendObject(out []byte, types []Type, vectors []Vector, row int, style JSONStyle) []byte {
	out = append(out, '{')
	start := len(out)
	for i := range types {
		if types[i].Kind == Absent {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = append(AppendString(out, []byte(types[i].Name), SpeltBytes), ':')
		out = types[i].AppendJSON(out, &vectors[i], row, style)
	}
	return append(out, '}')
}

func (t *Type) appendItems(out []byte, v *Vector, row int, style JSONStyle) []byte {
	brackets, last := "[]", len(t.Parts)-1
	if t.Kind == Map {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	from, to := v.Span(row)
	for item := from; item < to; item++ {
		if item > from {
			out = append(out, ',')
		}
		if t.Kind == Map {
			start := len(out)
			out = t.Parts[0].AppendJSON(out, &v.Parts[0], item, style)
			if out[start] != '"' {
				out = AppendString(out[:start], bytes.Clone(out[start:]), style)
			}
			out = append(out, ':')
		}
		out = t.Parts[last].AppendJSON(out, &v.Parts[last], item, style)
	}
	return append(out, brackets[1])
}

// appendFloat writes NaN and the infinities as Python's json module does.
func appendFloat(out []byte, f float64, bits int) []byte {
	if bits != 64 {
		bits = 32
	}
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
}

// isPlain marks the bytes that never need an escape in a JSON string.
var isPlain = func() (marks [256]bool) {
	for c := ' '; c <= '~'; c++ {
		marks[c] = c != '"' && c != '\\'
	}
	return marks
}()

// AppendString appends a text in quotes.
func AppendString(out, text []byte, style JSONStyle) []byte {
	plain := 0
	for plain < len(text) && isPlain[text[plain]] {
		plain++
	}
	if plain == len(text) {
		return append(append(append(out, '"'), text...), '"')
	}
	const hex = "0123456789ABCDEF"
	spelt := style&SpeltBytes != 0 && !utf8.Valid(text)
	out = append(out, '"')
	for _, c := range text {
		switch {
		case spelt && (c < ' ' || c > '~' || c == '\\' || c == '"' || c == '\''):
			out = append(out, '\\', '\\', 'x', hex[c>>4], hex[c&15])
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
