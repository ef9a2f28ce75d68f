package rowout

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// An appender appends the value at p. Like an [adder], it panics with a call.Abort if its format cannot hold the value.
type appender func(b []byte, p unsafe.Pointer) []byte

// A scalarPlan says how each format writes a type that is a single value.
type scalarPlan struct {
	text, json appender
	column     column.Type
	add        adder
	plain      reflect.Kind // set if the type has no method that writes it
	// isText is nil for a number, which no spreadsheet takes for a formula.
	isText func(p unsafe.Pointer) bool
}

func always(unsafe.Pointer) bool { return true }

func refuse(err error) {
	if err != nil {
		panic(call.Abort{Err: wire.Lasting(err)})
	}
}

func must(text []byte, err error) []byte {
	refuse(err)
	return text
}

// scalarOf returns the plan of a type that is a single value, or nil for a type that has parts.
func scalarOf(f tags.Form) *scalarPlan {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		return nil
	}
	hasText, hasJSON := tags.Has[encoding.TextMarshaler](t) && !tags.IsKnown(t), tags.Has[json.Marshaler](t) && !tags.IsKnown(t)
	switch known := tags.Underlying(t); {
	case hasText:
		marshaler := tags.As[encoding.TextMarshaler](t)
		s := textScalar(func(b []byte, p unsafe.Pointer) []byte {
			text, err := marshaler(p).MarshalText()
			return append(b, must(text, wire.MayPass(err))...)
		})
		if hasJSON {
			s.json = ownJSON(t)
		}
		return s
	case hasJSON, t.Kind() == reflect.Interface, t == tags.JSONNumber:
		return jsonScalar(ownJSON(t))
	case known == tags.Time:
		return timeScalar(f)
	case t == tags.Duration:
		return durationScalar(f.Unit)
	case known == tags.Decimal:
		return decimalScalar(f)
	case known == tags.BigInt:
		s := textScalar(func(b []byte, p unsafe.Pointer) []byte { return (*big.Int)(p).Append(b, 10) })
		s.json, s.isText = s.text, nil
		return s
	}
	s := plainScalar(t)
	if s != nil {
		s.plain = t.Kind()
	}
	return s
}

func plainScalar(t reflect.Type) *scalarPlan {
	size := t.Size()
	switch bits := 8 * int(size); {
	case t.Kind() == reflect.String:
		s := textScalar(func(b []byte, p unsafe.Pointer) []byte { return append(b, *(*string)(p)...) })
		s.json = func(b []byte, p unsafe.Pointer) []byte { return appendString(b, view(*(*string)(p))) }
		return s
	case tags.IsBytes(t):
		s := &scalarPlan{text: func(b []byte, p unsafe.Pointer) []byte { return append(b, *(*[]byte)(p)...) }, column: column.Type{Kind: column.Bytes}, isText: always}
		s.json = func(b []byte, p unsafe.Pointer) []byte {
			return append(base64.StdEncoding.AppendEncode(append(b, '"'), *(*[]byte)(p)), '"')
		}
		s.add = textAdder(s.text)
		return s
	case t.Kind() == reflect.Bool:
		return bareScalar(column.Type{Kind: column.Bool}, func(b []byte, p unsafe.Pointer) []byte { return strconv.AppendBool(b, *(*bool)(p)) },
			func(out *column.Vector, p unsafe.Pointer) { out.AddWord(uint64(*(*byte)(p))) })
	case tags.IsSigned(t):
		return bareScalar(column.Type{Kind: column.Int, Bits: bits}, func(b []byte, p unsafe.Pointer) []byte { return appendInt(b, chunk.Int(p, size)) },
			func(out *column.Vector, p unsafe.Pointer) { out.AddWord(uint64(chunk.Int(p, size))) })
	case tags.IsUnsigned(t):
		return bareScalar(column.Type{Kind: column.Uint, Bits: bits}, func(b []byte, p unsafe.Pointer) []byte { return strconv.AppendUint(b, chunk.Uint(p, size), 10) },
			func(out *column.Vector, p unsafe.Pointer) { out.AddWord(chunk.Uint(p, size)) })
	case tags.IsFloat(t):
		return floatScalar(size)
	}
	return nil
}

func view(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// bareScalar returns the plan of a type whose text is also its JSON.
func bareScalar(t column.Type, text appender, add adder) *scalarPlan {
	return &scalarPlan{text: text, json: text, column: t, add: add}
}

func floatScalar(size uintptr) *scalarPlan {
	s := bareScalar(column.Type{Kind: column.Float, Bits: 8 * int(size)}, func(b []byte, p unsafe.Pointer) []byte {
		return appendFloat(b, chunk.Float(p, size), 8*int(size))
	}, func(out *column.Vector, p unsafe.Pointer) { out.AddWord(math.Float64bits(chunk.Float(p, size))) })
	s.json = func(b []byte, p unsafe.Pointer) []byte {
		if f := chunk.Float(p, size); math.IsNaN(f) || math.IsInf(f, 0) {
			refuse(fmt.Errorf("JSON has no way to write the number %v: filter it out, or make the field a pointer that is nil", f))
		}
		return s.text(b, p)
	}
	return s
}

func textScalar(text appender) *scalarPlan {
	var room []byte
	return &scalarPlan{text: text, column: column.Type{Kind: column.Text}, isText: always,
		json: func(b []byte, p unsafe.Pointer) []byte {
			room = text(room[:0], p)
			return appendString(b, room)
		},
		add: func(out *column.Vector, p unsafe.Pointer) {
			out.Bytes = text(out.Bytes, p)
			endUTF8(out)
		},
	}
}

func textAdder(text appender) adder {
	return func(out *column.Vector, p unsafe.Pointer) {
		out.Bytes = text(out.Bytes, p)
		out.EndText()
	}
}

// jsonScalar returns the plan of a type that has only a JSON form. In text and CSV, a JSON string is written without
// its quotes.
func jsonScalar(encode appender) *scalarPlan {
	var room []byte
	return &scalarPlan{json: encode, column: column.Type{Kind: column.JSON}, add: textAdder(encode),
		text: func(b []byte, p unsafe.Pointer) []byte {
			if room = encode(room[:0], p); room[0] == '"' {
				return jsonscan.AppendUnquoted(b, room[1:len(room)-1])
			}
			return append(b, room...)
		},
		isText: func(unsafe.Pointer) bool { return room[0] == '"' },
	}
}

// ownJSON writes what encoding/json does, but leaves a json.RawMessage of one line as it is.
func ownJSON(t reflect.Type) appender {
	var buffer bytes.Buffer
	var scanner jsonscan.Scanner
	return func(b []byte, p unsafe.Pointer) []byte {
		if t == reflect.TypeFor[json.RawMessage]() && isJSONLine(&scanner, *(*[]byte)(p)) {
			return append(b, *(*[]byte)(p)...)
		}
		return append(b, must(call.MarshalJSON(&buffer, reflect.NewAt(t, p).Interface()))...)
	}
}

// isJSONLine reports whether a text can be a line of JSON Lines as it is.
func isJSONLine(scanner *jsonscan.Scanner, text []byte) bool {
	if bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0 || !scanner.Scan(text, nil) {
		return false
	}
	checkUTF8(text)
	return true
}

func checkUTF8(text []byte) {
	if !utf8.Valid(text) {
		refuse(spelling.NotUTF8(text))
	}
}

// messageJSON writes a protobuf message, without the spaces that protojson adds at random.
func messageJSON(t reflect.Type) appender {
	message := tags.As[proto.Message](t)
	return func(b []byte, p unsafe.Pointer) []byte {
		compact := bytes.NewBuffer(b)
		refuse(json.Compact(compact, must(protojson.MarshalOptions{UseProtoNames: true}.Marshal(message(p)))))
		return compact.Bytes()
	}
}
