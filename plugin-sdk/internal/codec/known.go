package codec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"
	"google.golang.org/protobuf/proto"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/spelling"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// These are the codecs of the types whose fields say nothing of their values.

// A time is what its MarshalBinary gives, which has its offset. Unless its zone is no more than that, one of these and the zone's name follow.
const (
	fixedZone = iota + 1
	ruledZone // its offset changes through the year
)

// timeValue keeps a time's zone with its rules, so that adding a day or a month gives the same after a shuffle as before.
func timeValue() Codec {
	zones := map[string]*time.Location{}
	return Codec{
		func(b []byte, p unsafe.Pointer) []byte {
			t := *(*time.Time)(p)
			var room [64]byte
			data, err := t.AppendBinary(room[:0])
			if err != nil {
				panic(err)
			}
			if name := t.Location().String(); t.Location() != time.UTC && name != "" {
				kind := byte(ruledZone)
				if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() {
					kind = fixedZone
					name, _ = t.Zone()
				}
				data = append(append(data, kind), name...)
			}
			return append(appendLength(b, len(data), false), data...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			const offsetAt, shortSize = 13, 15 // a second version has a byte for the seconds of its offset
			n, b := readLength(b)
			size, t := shortSize+int(b[0])-1, (*time.Time)(p)
			if err := t.UnmarshalBinary(b[:size]); err != nil {
				panic(err)
			}
			if t.Location() != time.UTC {
				_, offset := t.Zone()
				zone := zones[string(b[offsetAt:n])]
				if zone == nil {
					zone = zoneOf(b[size:n], *t)
					zones[string(b[offsetAt:n])] = zone
				}
				// Another machine's rules may differ, and the offset then counts.
				*t = t.In(zone)
				if _, own := t.Zone(); own != offset {
					*t = t.In(time.FixedZone("", offset))
				}
			}
			return b[n:]
		},
	}
}

func zoneOf(named []byte, t time.Time) *time.Location {
	_, offset := t.Zone()
	switch {
	case len(named) == 0:
	case named[0] == fixedZone:
		return time.FixedZone(string(named[1:]), offset)
	case spelling.Zone(string(named[1:])) != nil:
		return spelling.Zone(string(named[1:]))
	}
	return time.FixedZone("", offset)
}

// messageValue keeps the fields that the plugin's code does not know, too.
func messageValue(t reflect.Type) Codec {
	message := tags.As[proto.Message](t)
	var data []byte
	return Codec{
		func(b []byte, p unsafe.Pointer) []byte {
			var err error
			if data, err = (proto.MarshalOptions{Deterministic: true, AllowPartial: true}).MarshalAppend(data[:0], message(p)); err != nil {
				panic(fmt.Errorf("encoding a %s: %w; if the input is in another encoding, set input.encoding", t, err))
			}
			return append(binary.AppendUvarint(b, uint64(len(data))), data...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, width := binary.Uvarint(b)
			if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(b[width:][:n], message(p)); err != nil {
				panic(fmt.Errorf("decoding a %s: %w", t, err))
			}
			return b[width:][n:]
		},
	}
}

// valueKey returns how to append a key whose bytes are of its value, and not of how it is spelt; or nil for any other type.
func valueKey(t reflect.Type) func(b []byte, p unsafe.Pointer) []byte {
	switch tags.Underlying(t) {
	case tags.Time:
		return func(b []byte, p unsafe.Pointer) []byte { return sdk.Order(b).Time(*(*time.Time)(p)) }
	case tags.Decimal:
		return numberKey(func(p unsafe.Pointer) string { return (*decimal.Decimal)(p).String() })
	case tags.BigInt:
		return numberKey(func(p unsafe.Pointer) string { return (*big.Int)(p).String() })
	case tags.JSONNumber:
		return numberKey(func(p unsafe.Pointer) string { return cmp.Or(*(*string)(p), "0") })
	case reflect.TypeFor[netip.Addr]():
		return func(b []byte, p unsafe.Pointer) []byte {
			address := (*netip.Addr)(p)
			return sdk.Order(append(append(b, byte(address.BitLen())), address.AsSlice()...)).Text(address.Zone())
		}
	}
	return nil
}

// numberKey writes a number's sign, then the place of its first digit, then its digits. After a minus those are inverted.
func numberKey(text func(unsafe.Pointer) string) func([]byte, unsafe.Pointer) []byte {
	const negative, zero, positive = 0, 1, 2
	var n spelling.Number
	return func(b []byte, p unsafe.Pointer) []byte {
		if !n.Parse(text(p)) {
			panic(fmt.Errorf("the key %.60q is not a number", text(p)))
		}
		if n.Trim(); len(n.Digits) == 0 {
			return append(b, zero)
		}
		start := len(b)
		b = append(append(sdk.Order(append(b, positive)).Int(int64(len(n.Digits)+n.Exponent)), n.Digits...), 0)
		if n.Negative {
			b[start] = negative
			invert(b[start+1:])
		}
		return b
	}
}
