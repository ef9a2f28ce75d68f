package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/wire"
)

// A scalar appends a value that is not null as a [wire.Value].
type scalar func(record []byte, v *parquet.Value) []byte

const secondsPerDay = 24 * 60 * 60

func scalarOf(n *node) scalar {
	switch t := logicalType(n).(type) {
	case *pqformat.DecimalType:
		return decimal(n.Type.V, int(t.Scale))
	case *pqformat.DateType:
		return func(r []byte, v *parquet.Value) []byte {
			return wire.AppendWord(r, wire.DateValue, uint64(integer(v)*secondsPerDay))
		}
	case *pqformat.TimestampType:
		unit := unitOf(t.Unit)
		return func(r []byte, v *parquet.Value) []byte { return wire.AppendTime(r, sinceEpoch(integer(v), unit)) }
	case *pqformat.TimeType:
		unit := unitOf(t.Unit)
		return func(r []byte, v *parquet.Value) []byte {
			return wire.AppendText(r, wire.TextValue, sinceEpoch(integer(v), unit).UTC().AppendFormat(nil, "15:04:05.999999999"))
		}
	case *pqformat.IntType:
		if !t.IsSigned {
			return unsigned
		}
	case *pqformat.UUIDType:
		return func(r []byte, v *parquet.Value) []byte {
			b := v.ByteArray()
			return wire.AppendText(r, wire.TextValue, fmt.Appendf(nil, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
		}
	case *pqformat.Float16Type:
		return float16
	case *pqformat.JsonType:
		return embeddedJSON()
	}
	if n.converted(deprecated.Interval) {
		return interval
	}
	return physical[n.Type.V]
}

// decodesAs reports whether the leaf's scalar can read values of a kind. The library takes the kind
// from the logical type, and does not compare that with the physical one.
func (n *node) decodesAs(kind parquet.Kind) bool {
	stored := parquet.Kind(n.Type.V)
	switch logicalType(n).(type) {
	case *pqformat.NullType:
		return true
	case *pqformat.DecimalType:
		return kind == stored && slices.Contains([]parquet.Kind{parquet.Int32, parquet.Int64, parquet.ByteArray, parquet.FixedLenByteArray}, kind)
	case *pqformat.Float16Type:
		return kind == stored && kind == parquet.FixedLenByteArray
	}
	return kind == stored && (kind == parquet.FixedLenByteArray || !n.converted(deprecated.Interval))
}

// logicalType also reads the annotations of older writers.
func logicalType(n *node) pqformat.LogicalTypeValue {
	millis, micros := pqformat.TimeUnit{Value: new(pqformat.MilliSeconds)}, pqformat.TimeUnit{Value: new(pqformat.MicroSeconds)}
	if n.LogicalType.Value != nil || !n.ConvertedType.Valid {
		return n.LogicalType.Value
	}
	if n.converted(deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64) {
		return new(pqformat.IntType)
	}
	return map[deprecated.ConvertedType]pqformat.LogicalTypeValue{
		deprecated.Decimal: &pqformat.DecimalType{Scale: n.Scale.V}, deprecated.Date: new(pqformat.DateType), deprecated.Json: new(pqformat.JsonType),
		deprecated.TimeMillis: &pqformat.TimeType{Unit: millis}, deprecated.TimestampMillis: &pqformat.TimestampType{Unit: millis},
		deprecated.TimeMicros: &pqformat.TimeType{Unit: micros}, deprecated.TimestampMicros: &pqformat.TimestampType{Unit: micros},
	}[n.ConvertedType.V]
}

var physical = [...]scalar{
	pqformat.Boolean: func(r []byte, v *parquet.Value) []byte {
		if v.Boolean() {
			return append(r, byte(wire.TrueValue))
		}
		return append(r, byte(wire.FalseValue))
	},
	pqformat.Int32: func(r []byte, v *parquet.Value) []byte { return wire.AppendWord(r, wire.IntValue, uint64(v.Int32())) },
	pqformat.Int64: func(r []byte, v *parquet.Value) []byte { return wire.AppendWord(r, wire.IntValue, v.Uint64()) },
	pqformat.Int96: int96,
	pqformat.Float: func(r []byte, v *parquet.Value) []byte {
		return wire.AppendWord(r, wire.Float32Value, math.Float64bits(float64(v.Float())))
	},
	pqformat.Double: func(r []byte, v *parquet.Value) []byte {
		return wire.AppendWord(r, wire.FloatValue, math.Float64bits(v.Double()))
	},
	pqformat.ByteArray:         text,
	pqformat.FixedLenByteArray: text,
}

func text(r []byte, v *parquet.Value) []byte {
	return wire.AppendText(r, wire.TextValue, v.ByteArray())
}

func integer(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func unsigned(r []byte, v *parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return wire.AppendWord(r, wire.IntValue, uint64(v.Uint32()))
	}
	if v.Int64() >= 0 {
		return wire.AppendWord(r, wire.IntValue, v.Uint64())
	}
	return wire.AppendWord(r, wire.UintValue, v.Uint64())
}

func unitOf(unit pqformat.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *pqformat.MilliSeconds:
		return time.Millisecond
	case *pqformat.MicroSeconds:
		return time.Microsecond
	}
	return time.Nanosecond
}

func sinceEpoch(n int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit))
}

// int96 is nanoseconds and a Julian day. Spark counts it in microseconds that may wrap round, and so must its readers.
func int96(r []byte, v *parquet.Value) []byte {
	const epoch = 2_440_588
	b := v.ByteArray()
	nanoseconds, day := int64(binary.LittleEndian.Uint64(b)), int64(int32(binary.LittleEndian.Uint32(b[8:])))
	return wire.AppendTime(r, time.UnixMicro((day-epoch)*secondsPerDay*1e6+nanoseconds/1e3).Add(time.Duration(nanoseconds%1e3)))
}

func decimal(stored pqformat.Type, scale int) scalar {
	const mostDigits = 1000
	if scale < 0 || scale > mostDigits {
		panic(fmt.Sprint("a decimal has the scale ", scale))
	}
	var digits, number []byte
	var large, power big.Int
	return func(r []byte, v *parquet.Value) []byte {
		if stored == pqformat.Int32 || stored == pqformat.Int64 {
			digits = strconv.AppendInt(digits[:0], integer(v), 10)
		} else {
			b := v.ByteArray()
			if large.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
				large.Sub(&large, power.Lsh(big.NewInt(1), uint(8*len(b))))
			}
			digits = large.Append(digits[:0], 10)
		}
		size := bytes.TrimPrefix(digits, []byte("-"))
		number = append(number[:0], digits[:len(digits)-len(size)]...)
		for range scale + 1 - len(size) {
			number = append(number, '0')
		}
		if number = append(number, size...); scale > 0 {
			number = slices.Insert(number, len(number)-scale, '.')
		}
		return wire.AppendText(r, wire.LiteralValue, number)
	}
}

func float16(r []byte, v *parquet.Value) []byte {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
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
	return wire.AppendWord(r, wire.Float32Value, math.Float64bits(f)|uint64(bits>>15)<<63)
}

func embeddedJSON() scalar {
	var compact bytes.Buffer
	return func(r []byte, v *parquet.Value) []byte {
		if compact.Reset(); json.Compact(&compact, v.ByteArray()) != nil {
			return text(r, v)
		}
		return wire.AppendText(r, wire.LiteralValue, compact.Bytes())
	}
}

func interval(r []byte, v *parquet.Value) []byte {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
	return wire.AppendText(r, wire.LiteralValue, fmt.Appendf(nil, `{"months":%d,"days":%d,"milliseconds":%d}`, part(0), part(1), part(2)))
}
