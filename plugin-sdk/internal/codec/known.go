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

	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
)

// This file has the codecs of well-known types that cannot be encoded field by field.

// messageValue returns the codec of a protobuf message. It keeps unknown fields too.
func messageValue(t reflect.Type) Codec {
	message := tags.As[proto.Message](t)
	var data []byte
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			var err error
			if data, err = (proto.MarshalOptions{Deterministic: true, AllowPartial: true}).MarshalAppend(data[:0], message(p)); err != nil {
				panic(wire.Lasting(fmt.Errorf("encoding a %s: %w; if the input is in another encoding, set input.encoding", t, err)))
			}
			return append(binary.AppendUvarint(b, uint64(len(data))), data...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, width := binary.Uvarint(b)
			if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(b[width:][:n], message(p)); err != nil {
				panic(wire.Lasting(fmt.Errorf("decoding a %s: %w", t, err)))
			}
			return b[width:][n:]
		},
	)
}

// valueKey returns the encoder of a key that compares by value, such as a time or a decimal. It returns nil for any
// other type.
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

// numberKey encodes a number's sign, then the decimal exponent of its first digit, then its digits. For a negative
// number, all bytes after the sign are inverted.
func numberKey(text func(unsafe.Pointer) string) func([]byte, unsafe.Pointer) []byte {
	const negative, zero, positive = 0, 1, 2
	var n spelling.Number
	return func(b []byte, p unsafe.Pointer) []byte {
		if !n.Parse(text(p)) {
			panic(wire.Lasting(fmt.Errorf("the key %.60q is not a number", text(p))))
		}
		n.Trim()
		if len(n.Digits) == 0 {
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
