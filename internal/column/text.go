package column

import (
	"bytes"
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

// AppendWideTime adds a row to a vector of that kind, which has its first offset.
func AppendWideTime(v *Vector, seconds int64, nanoseconds int) {
	v.Bytes = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(v.Bytes, uint64(seconds)), uint32(nanoseconds))
	v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	v.Len++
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

// AppendJSON appends a row's value as JSON. Text that is not UTF-8 stays as it is if exact is set, and is otherwise spelt out, as in \xFF.
func (t *Type) AppendJSON(out []byte, v *Vector, row int, exact bool) []byte {
	if t.Kind == Absent || v.IsNull(row) {
		return append(out, "null"...)
	}
	switch t.Kind {
	case Bool:
		return strconv.AppendBool(out, v.Word(row) != 0)
	case Int:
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
		return append(t.TimeOf(v, row).AppendFormat(append(out, '"'), time.RFC3339Nano), '"')
	case Struct:
		return AppendObject(out, t.Parts, v.Parts, row, exact)
	case List, Map:
		return t.appendItems(out, v, row, exact)
	case JSON:
		if compact := bytes.NewBuffer(out); json.Compact(compact, v.Text(row)) == nil {
			return compact.Bytes()
		}
	}
	return appendString(out, v.Text(row), exact)
}

// AppendObject appends one row of some columns as a JSON object, without those that are absent.
func AppendObject(out []byte, types []Type, vectors []Vector, row int, exact bool) []byte {
	out = append(out, '{')
	start := len(out)
	for i := range types {
		if types[i].Kind == Absent {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = append(appendString(out, []byte(types[i].Name), false), ':')
		out = types[i].AppendJSON(out, &vectors[i], row, exact)
	}
	return append(out, '}')
}

func (t *Type) appendItems(out []byte, v *Vector, row int, exact bool) []byte {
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
		if start := len(out); t.Kind == Map {
			out = t.Parts[0].AppendJSON(out, &v.Parts[0], item, exact)
			if out[start] != '"' {
				out = appendString(out[:start], bytes.Clone(out[start:]), exact)
			}
			out = append(out, ':')
		}
		out = t.Parts[last].AppendJSON(out, &v.Parts[last], item, exact)
	}
	return append(out, brackets[1])
}

// appendFloat writes what is not finite as Python does.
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

// isPlain marks the bytes that a JSON string has as they are, whether or not it is UTF-8.
var isPlain = func() (marks [256]bool) {
	for c := ' '; c <= '~'; c++ {
		marks[c] = c != '"' && c != '\\'
	}
	return marks
}()

func appendString(out, text []byte, exact bool) []byte {
	plain := 0
	for plain < len(text) && isPlain[text[plain]] {
		plain++
	}
	if plain == len(text) {
		return append(append(append(out, '"'), text...), '"')
	}
	const hex = "0123456789ABCDEF"
	spelt := !exact && !utf8.Valid(text)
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
