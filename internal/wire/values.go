package wire

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// A ValueKind is the first byte of a value. The kinds are stored with a failed record.
type ValueKind byte

// The kinds. Those before IntValue have nothing after them, and those from TextValue on have a uvarint length.
const (
	NullValue   ValueKind = iota
	AbsentValue           // the file has no such column
	FalseValue
	TrueValue
	IntValue // this and the next four have 8 bytes
	UintValue
	FloatValue
	Float32Value // as the float64 that is equal to it
	DateValue    // in seconds since 1970
	TimeValue    // the same, and 4 bytes of nanoseconds
	TextValue    // any bytes
	LiteralValue // JSON that may also be read as text, such as a decimal
	NestedValue  // JSON, whose strings may hold any bytes
)

// A Value is one field of a record.
type Value struct {
	Kind ValueKind
	Data []byte
}

// AppendWord appends a value of a kind that has 8 bytes.
func AppendWord(record []byte, kind ValueKind, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(record, byte(kind)), word)
}

// AppendTime appends a TimeValue.
func AppendTime(record []byte, t time.Time) []byte {
	return binary.LittleEndian.AppendUint32(AppendWord(record, TimeValue, uint64(t.Unix())), uint32(t.Nanosecond()))
}

// AppendText appends a value of a kind that has a length.
func AppendText(record []byte, kind ValueKind, text []byte) []byte {
	return append(binary.AppendUvarint(append(record, byte(kind)), uint64(len(text))), text...)
}

// CutValue takes the first value off a record.
func CutValue(record []byte) (v Value, rest []byte) {
	v.Kind, rest = ValueKind(record[0]), record[1:]
	var size int
	switch {
	case v.Kind >= TextValue:
		length, n := binary.Uvarint(rest)
		size, rest = int(length), rest[n:]
	case v.Kind == TimeValue:
		size = 12
	case v.Kind >= IntValue:
		size = 8
	}
	v.Data = rest[:size]
	return v, rest[size:]
}

// Word returns the first 8 bytes.
func (v Value) Word() uint64 { return binary.LittleEndian.Uint64(v.Data) }

// Time returns a date or a time.
func (v Value) Time() time.Time {
	var nanoseconds uint32
	if v.Kind == TimeValue {
		nanoseconds = binary.LittleEndian.Uint32(v.Data[8:])
	}
	return time.Unix(int64(v.Word()), int64(nanoseconds)).UTC()
}

// AppendJSON writes the value as JSON. Text that is not UTF-8 stays as it is if exact is set, and is otherwise spelt out, as in \xFF.
func (v Value) AppendJSON(out []byte, exact bool) []byte {
	switch v.Kind {
	case NullValue, AbsentValue:
		return append(out, "null"...)
	case FalseValue, TrueValue:
		return strconv.AppendBool(out, v.Kind == TrueValue)
	case IntValue:
		return strconv.AppendInt(out, int64(v.Word()), 10)
	case UintValue:
		return strconv.AppendUint(out, v.Word(), 10)
	case FloatValue:
		return appendFloat(out, math.Float64frombits(v.Word()), 64)
	case Float32Value:
		return appendFloat(out, math.Float64frombits(v.Word()), 32)
	case DateValue:
		return append(v.Time().AppendFormat(append(out, '"'), time.DateOnly), '"')
	case TimeValue:
		return append(v.Time().AppendFormat(append(out, '"'), time.RFC3339Nano), '"')
	case TextValue:
		return appendString(out, v.Data, !exact && !utf8.Valid(v.Data))
	}
	return append(out, v.Data...)
}

// appendFloat writes what is not finite as Python does.
func appendFloat(out []byte, f float64, bits int) []byte {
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

func appendString(out, text []byte, binary bool) []byte {
	const hex = "0123456789ABCDEF"
	out = append(out, '"')
	for _, c := range text {
		switch {
		case binary && (c < ' ' || c > '~' || c == '\\' || c == '"' || c == '\''):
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
