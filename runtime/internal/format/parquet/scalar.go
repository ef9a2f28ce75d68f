package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/parquet-go/parquet-go/deprecated"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
)

// A scalar says how the values that a leaf stores become those of a column.
type scalar struct {
	column.Type
	stored pqformat.Type
	width  int // the size of a stored value; 0 for a boolean, and where it varies
	// add converts values in the PLAIN encoding. It takes any number of values of a fixed width, or else the bytes of a single value.
	add func(v *column.Vector, plain []byte)
}

const (
	intervalSize = 12
	wideTimeSize = 12
	mostDigits   = 1000
)

func scalarOf(n *schemaNode) *scalar {
	s := storedScalar(n)
	if !s.annotate(n) {
		panic(damage("the column %q is stored as %s, which does not suit its logical type", n.Name, s.stored))
	}
	if n.duration != nil && s.Kind == column.Int {
		s.Meaning, s.Scale = column.Duration, *n.duration
	}
	return s
}

func storedScalar(n *schemaNode) *scalar {
	s := &scalar{stored: n.Type.V}
	switch s.stored {
	case pqformat.Boolean:
		s.Kind = column.Bool
	case pqformat.Int32:
		s.Kind, s.Bits, s.width, s.add = column.Int, 32, 4, addInt32s
	case pqformat.Int64:
		s.Kind, s.Bits, s.width, s.add = column.Int, 64, 8, addWholeWords
	case pqformat.Int96:
		s.Kind, s.Meaning, s.width, s.add = column.WideTime, column.Local, 12, textsOf(12, appendInt96)
	case pqformat.Float:
		s.Kind, s.Bits, s.width, s.add = column.Float, 32, 4, wordsOf(4, float32Word)
	case pqformat.Double:
		s.Kind, s.Bits, s.width, s.add = column.Float, 64, 8, addWholeWords
	case pqformat.ByteArray:
		s.Kind, s.add = column.Bytes, addText
	case pqformat.FixedLenByteArray:
		s.Kind, s.width = column.Bytes, int(n.TypeLength.V)
		require(s.width > 0, "a column's fixed length is not positive")
		s.add = textsOf(s.width, func(out, value []byte) []byte { return append(out, value...) })
	default:
		panic(damage("the column %q is of no known type", n.Name))
	}
	return s
}

// annotate applies a leaf's logical type, and reports whether that suits how it is stored.
func (s *scalar) annotate(n *schemaNode) bool {
	isInteger, isBytes := s.Kind == column.Int, s.Kind == column.Bytes
	switch t := logicalType(n).(type) {
	case *pqformat.StringType, *pqformat.EnumType:
		s.Kind = column.Text
		return isBytes
	case *pqformat.JsonType:
		s.Kind = column.JSON
		return isBytes
	case *pqformat.DecimalType:
		s.Kind, s.Bits, s.Scale, s.Digits = column.Decimal, 0, int(t.Scale), int(t.Precision)
		if isBytes && s.width > 0 && s.width <= 8 {
			s.add = wordsOf(s.width, bigEndianWord)
		} else if isBytes {
			s.Kind = column.WideDecimal
		}
		return (isInteger || isBytes) && s.Scale >= 0 && s.Scale <= mostDigits
	case *pqformat.DateType:
		s.Kind, s.Bits = column.Date, 0
		return s.stored == pqformat.Int32
	case *pqformat.TimestampType:
		s.Kind, s.Bits, s.Scale = column.Time, 0, scaleOf(t.Unit)
		if !t.IsAdjustedToUTC {
			s.Meaning = column.Local
		}
		return s.stored == pqformat.Int64
	case *pqformat.TimeType:
		s.Type = column.Type{Kind: column.Text, Meaning: column.Clock, Scale: scaleOf(t.Unit)}
		s.add = textsOf(s.width, timeOfDay(s.Scale))
		if t.IsAdjustedToUTC {
			s.Meaning = column.UTCClock
		}
		return isInteger
	case *pqformat.NullType:
		s.Meaning = column.Null
	case *pqformat.IntType:
		if t.BitWidth == 8 || t.BitWidth == 16 {
			s.Bits = int(t.BitWidth)
		}
		if !t.IsSigned {
			s.Kind = column.Uint
		}
		if !t.IsSigned && s.width == 4 {
			s.add = wordsOf(4, func(b []byte) uint64 { return uint64(binary.LittleEndian.Uint32(b)) })
		}
		return isInteger && !n.isInterval()
	case *pqformat.UUIDType:
		s.Kind, s.Meaning, s.add = column.Text, column.UUID, textsOf(16, appendUUID)
		return isBytes && s.width == 16
	case *pqformat.Float16Type:
		s.Kind, s.Bits, s.add = column.Float, 16, wordsOf(2, float16Word)
		return isBytes && s.width == 2
	}
	return !n.isInterval() || isBytes && s.width == intervalSize
}

func (n *schemaNode) isInterval() bool { return n.converted(deprecated.Interval) }

func scaleOf(unit pqformat.TimeUnit) int {
	switch unit.Value.(type) {
	case *pqformat.MilliSeconds:
		return 3
	case *pqformat.MicroSeconds:
		return 6
	}
	return 9
}

// addWords lengthens a vector, and returns the new words for the caller to set.
func addWords(v *column.Vector, n int) []uint64 {
	v.Len += n
	v.Words = slices.Grow(v.Words, n)[:v.Len]
	return v.Words[v.Len-n:]
}

func addText(v *column.Vector, text []byte) {
	v.Bytes = append(v.Bytes, text...)
	endText(v)
}

// endText ends a value that consists of the bytes appended to v.Bytes since the last one.
func endText(v *column.Vector) {
	v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	v.Len++
}

func addWholeWords(v *column.Vector, plain []byte) {
	words := addWords(v, len(plain)/8)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(plain)), plain)
}

func addInt32s(v *column.Vector, plain []byte) {
	words := addWords(v, len(plain)/4)
	for i := range words {
		words[i] = uint64(int32(binary.LittleEndian.Uint32(plain[4*i:])))
	}
}

//go:noinline
func wordsOf(width int, convert func(value []byte) uint64) func(*column.Vector, []byte) {
	return func(v *column.Vector, plain []byte) {
		words := addWords(v, len(plain)/width)
		for i := range words {
			words[i] = convert(plain[i*width:][:width])
		}
	}
}

//go:noinline
func textsOf(width int, convert func(out, value []byte) []byte) func(*column.Vector, []byte) {
	return func(v *column.Vector, plain []byte) {
		for ; len(plain) > 0; plain = plain[width:] {
			v.Bytes = convert(v.Bytes, plain[:width])
			endText(v)
		}
	}
}

func float32Word(b []byte) uint64 {
	return math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
}

func bigEndianWord(b []byte) uint64 {
	word := uint64(int8(b[0]))
	for _, next := range b[1:] {
		word = word<<8 | uint64(next)
	}
	return word
}

func float16Word(b []byte) uint64 {
	bits := binary.LittleEndian.Uint16(b)
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	return math.Float64bits(f) | uint64(bits>>15)<<63
}

func appendUUID(out, b []byte) []byte {
	return fmt.Appendf(out, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func timeOfDay(scale int) func(out, value []byte) []byte {
	perSecond := int64(math.Pow10(scale))
	return func(out, value []byte) []byte {
		n := int64(int32(binary.LittleEndian.Uint32(value)))
		if len(value) == 8 {
			n = int64(binary.LittleEndian.Uint64(value))
		}
		if n == column.SecondsPerDay*perSecond {
			return append(out, "24:00:00"...)
		}
		return time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(out, "15:04:05.999999999")
	}
}

// appendInt96 reads nanoseconds and a Julian day. Spark computes them from microseconds that may overflow, so readers must
// overflow in the same way.
func appendInt96(out, b []byte) []byte {
	const epoch = 2_440_588
	nanoseconds, day := int64(binary.LittleEndian.Uint64(b)), int64(int32(binary.LittleEndian.Uint32(b[8:])))
	t := time.UnixMicro((day-epoch)*column.SecondsPerDay*1e6 + nanoseconds/1e3).Add(time.Duration(nanoseconds % 1e3))
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(out, uint64(t.Unix())), uint32(t.Nanosecond()))
}
