package rowout

import (
	"cmp"
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// scalar returns how to append a type that is one piece of text, or nil.
func scalar(t reflect.Type, layout string) (func([]byte, unsafe.Pointer) []byte, scalarKind) {
	size := t.Size()
	switch {
	case t == tags.Time:
		return timeText(layout)
	case t.Kind() == reflect.Pointer:
		return nil, bare
	case tags.Implements[encoding.TextMarshaler](t):
		marshaler := tags.As[encoding.TextMarshaler](t)
		return func(b []byte, p unsafe.Pointer) []byte { return append(b, must(marshaler(p).MarshalText())...) }, quoted
	case tags.Implements[json.Marshaler](t), t.Kind() == reflect.Interface, t == reflect.TypeFor[json.Number]():
		return func(b []byte, p unsafe.Pointer) []byte {
			return append(b, must(json.Marshal(reflect.NewAt(t, p).Interface()))...)
		}, bare
	case t.Kind() == reflect.String:
		return func(b []byte, p unsafe.Pointer) []byte { return append(b, *(*string)(p)...) }, quoted
	case tags.IsBytes(t):
		return func(b []byte, p unsafe.Pointer) []byte { return append(b, *(*[]byte)(p)...) }, binary
	case t.Kind() == reflect.Bool:
		return func(b []byte, p unsafe.Pointer) []byte { return strconv.AppendBool(b, *(*bool)(p)) }, bare
	case tags.IsSigned(t):
		return func(b []byte, p unsafe.Pointer) []byte { return strconv.AppendInt(b, chunk.Int(p, size), 10) }, bare
	case tags.IsUnsigned(t):
		return func(b []byte, p unsafe.Pointer) []byte { return strconv.AppendUint(b, chunk.Uint(p, size), 10) }, bare
	case tags.IsFloat(t):
		return func(b []byte, p unsafe.Pointer) []byte {
			f, format := chunk.Float(p, size), byte('f')
			if magnitude := math.Abs(f); f != 0 && (magnitude < 1e-6 || magnitude >= 1e21) {
				format = 'e'
			}
			return strconv.AppendFloat(b, f, format, -1, 8*int(size))
		}, float
	}
	return nil, bare
}

// marshalsItself reports whether t, or what it points to, chooses its own JSON.
func marshalsItself(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return tags.Implements[encoding.TextMarshaler](t) || tags.Implements[json.Marshaler](t)
}

func must(text []byte, err error) []byte {
	if err != nil {
		panic(call.Abort{Err: err})
	}
	return text
}

func timeText(layout string) (func([]byte, unsafe.Pointer) []byte, scalarKind) {
	count := map[string]func(time.Time) int64{
		"unix": time.Time.Unix, "unixmilli": time.Time.UnixMilli, "unixmicro": time.Time.UnixMicro, "unixnano": time.Time.UnixNano,
	}[layout]
	if count != nil {
		return func(b []byte, p unsafe.Pointer) []byte { return strconv.AppendInt(b, count(*(*time.Time)(p)), 10) }, bare
	}
	layout = cmp.Or(layout, time.RFC3339Nano)
	return func(b []byte, p unsafe.Pointer) []byte { return (*time.Time)(p).AppendFormat(b, layout) }, quoted
}
