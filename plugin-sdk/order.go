package sdk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/mrt/mrt/internal/wire"
)

// An Order is a sequence of fields, encoded so that comparing the bytes of two Orders compares their first fields, then
// their second, and so on. Use one as a key, or as the order in [Task.EmitOrdered]:
//
//	// In the mapper: highest score first, then by name.
//	t.EmitOrdered(team, sdk.Order{}.IntDesc(score).Text(name), nil)
//
//	// In the reducer, for each value:
//	fields := sdk.ReadOrder(t.Order())
//	score, name := fields.IntDesc(), fields.Text()
//
// The methods that end in Desc sort their field from greatest to least. Each method appends a field as append does, so
// an Order that is reused, as in o = o[:0].Int(year), allocates nothing.
type Order []byte

const (
	orderSignBit = 1 << 63

	// Times are encoded as seconds since the year 1, as time.Time holds them. Counted from 1970, the earliest times
	// would overflow.
	secondsBefore1970 = 62_135_596_800

	// In encoded text, each zero byte is followed by one of these. The end mark is the lesser, so that a text sorts
	// before any longer one that starts with it.
	orderTextEnd  = 0x01
	orderTextZero = 0xff

	// Every byte of a field is XORed with its direction.
	orderAscending  = 0x00
	orderDescending = 0xff
)

// Uint appends n, in 8 bytes.
func (o Order) Uint(n uint64) Order { return binary.BigEndian.AppendUint64(o, n) }

// UintDesc is [Order.Uint], descending.
func (o Order) UintDesc(n uint64) Order { return o.Uint(^n) }

// Int appends n, in 8 bytes.
func (o Order) Int(n int64) Order { return o.Uint(uint64(n) ^ orderSignBit) }

// IntDesc is [Order.Int], descending.
func (o Order) IntDesc(n int64) Order { return o.Int(^n) }

// Float appends f, in 8 bytes. As in [cmp.Compare], -0 equals 0, and all NaNs are equal and less than any number.
func (o Order) Float(f float64) Order { return o.Uint(floatRank(f)) }

// FloatDesc is [Order.Float], descending.
func (o Order) FloatDesc(f float64) Order { return o.UintDesc(floatRank(f)) }

// Time appends the instant t, to the nanosecond and without its zone, in 12 bytes.
func (o Order) Time(t time.Time) Order {
	return binary.BigEndian.AppendUint32(o.Int(t.Unix()+secondsBefore1970), uint32(t.Nanosecond()))
}

// TimeDesc is [Order.Time], descending.
func (o Order) TimeDesc(t time.Time) Order { return o.Time(t).invertFrom(len(o)) }

// Text appends s, which may hold any bytes and sorts by them.
func (o Order) Text(s string) Order { return appendOrderText(o, s) }

// TextDesc is [Order.Text], descending.
func (o Order) TextDesc(s string) Order { return o.Text(s).invertFrom(len(o)) }

// Bytes is [Order.Text] for a slice.
func (o Order) Bytes(b []byte) Order { return appendOrderText(o, b) }

// BytesDesc is [Order.Bytes], descending.
func (o Order) BytesDesc(b []byte) Order { return o.Bytes(b).invertFrom(len(o)) }

func (o Order) invertFrom(start int) Order {
	for i := start; i < len(o); i++ {
		o[i] ^= orderDescending
	}
	return o
}

func appendOrderText[T string | []byte](o Order, text T) Order {
	start := 0
	for i := range len(text) {
		if text[i] == 0 {
			o = append(append(o, text[start:i]...), 0, orderTextZero)
			start = i + 1
		}
	}
	return append(append(o, text[start:]...), 0, orderTextEnd)
}

func floatRank(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | orderSignBit // setting the sign bit also makes -0 equal to 0
}

func floatOfRank(rank uint64) float64 {
	if rank&orderSignBit == 0 {
		return math.Float64frombits(^rank)
	}
	return math.Float64frombits(rank ^ orderSignBit)
}

var (
	errOrderShort     = wire.Lasting(errors.New("order ends inside a field; read its fields as they were written"))
	errOrderMalformed = wire.Lasting(errors.New("order has a malformed field; read its fields as they were written"))
)

// An OrderReader decodes the fields of an [Order] in turn. An Order does not record its
// types, so call the methods that wrote it, in the same sequence. From the first failure
// on, each returns its zero value and Err says why.
type OrderReader struct {
	rest []byte
	err  error
}

// ReadOrder returns a reader at the first field of b.
func ReadOrder(b []byte) *OrderReader { return &OrderReader{rest: b} }

// Err returns the first failure, if any. Leaving fields unread is not a failure.
func (r *OrderReader) Err() error { return r.err }

// Uint reads what [Order.Uint] wrote.
func (r *OrderReader) Uint() uint64 { return r.word(0) }

// UintDesc reads what [Order.UintDesc] wrote.
func (r *OrderReader) UintDesc() uint64 { return r.word(math.MaxUint64) }

// Int reads what [Order.Int] wrote.
func (r *OrderReader) Int() int64 { return int64(r.word(orderSignBit)) }

// IntDesc reads what [Order.IntDesc] wrote.
func (r *OrderReader) IntDesc() int64 { return int64(r.word(math.MaxUint64 ^ orderSignBit)) }

// Float reads what [Order.Float] wrote.
func (r *OrderReader) Float() float64 { return r.float(r.Uint()) }

// FloatDesc reads what [Order.FloatDesc] wrote.
func (r *OrderReader) FloatDesc() float64 { return r.float(r.UintDesc()) }

// Time reads what [Order.Time] wrote, in UTC.
func (r *OrderReader) Time() time.Time { return r.instant(r.Int(), 0) }

// TimeDesc reads what [Order.TimeDesc] wrote, in UTC.
func (r *OrderReader) TimeDesc() time.Time { return r.instant(r.IntDesc(), math.MaxUint32) }

// Text reads what [Order.Text] wrote.
func (r *OrderReader) Text() string { return string(r.Bytes()) }

// TextDesc reads what [Order.TextDesc] wrote.
func (r *OrderReader) TextDesc() string { return string(r.BytesDesc()) }

// Bytes reads what [Order.Bytes] wrote, into a new slice.
func (r *OrderReader) Bytes() []byte { return r.unescape(orderAscending) }

// BytesDesc reads what [Order.BytesDesc] wrote, into a new slice.
func (r *OrderReader) BytesDesc() []byte { return r.unescape(orderDescending) }

// take returns the next n bytes, or nil after a failure.
func (r *OrderReader) take(n int) []byte {
	if r.err == nil && len(r.rest) < n {
		r.err = errOrderShort
	}
	if r.err != nil {
		return nil
	}
	field := r.rest[:n]
	r.rest = r.rest[n:]
	return field
}

func (r *OrderReader) word(flipped uint64) uint64 {
	field := r.take(8)
	if field == nil {
		return 0
	}
	return binary.BigEndian.Uint64(field) ^ flipped
}

func (r *OrderReader) float(rank uint64) float64 {
	if r.err != nil {
		return 0
	}
	return floatOfRank(rank)
}

func (r *OrderReader) instant(seconds int64, flipped uint32) time.Time {
	field := r.take(4)
	if field == nil {
		return time.Time{}
	}
	nanoseconds := int64(binary.BigEndian.Uint32(field) ^ flipped)
	if nanoseconds >= int64(time.Second) {
		r.err = errOrderMalformed
		return time.Time{}
	}
	return time.Unix(seconds-secondsBefore1970, nanoseconds).UTC()
}

func (r *OrderReader) unescape(direction byte) []byte {
	var text []byte
	for r.err == nil {
		zero := bytes.IndexByte(r.rest, direction)
		if zero < 0 || zero+1 == len(r.rest) {
			r.err = errOrderShort
			break
		}
		run := r.take(zero + 2)
		text = append(text, run[:zero+1]...)
		switch run[zero+1] ^ direction {
		case orderTextZero:
		case orderTextEnd:
			text = text[:len(text)-1]
			for i := range text {
				text[i] ^= direction
			}
			return text
		default:
			r.err = errOrderMalformed
		}
	}
	return nil
}
