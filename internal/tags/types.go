package tags

import (
	"encoding"
	"encoding/json"
	"math/big"
	"reflect"
	"time"

	"github.com/shopspring/decimal"
	"google.golang.org/protobuf/proto"

	"github.com/mrt/mrt/internal/rest"
)

// These types have a meaning that mrt knows, beyond their kind and their methods.
var (
	Time       = reflect.TypeFor[time.Time]()
	Duration   = reflect.TypeFor[time.Duration]()
	Decimal    = reflect.TypeFor[decimal.Decimal]()
	BigInt     = reflect.TypeFor[big.Int]()
	JSONNumber = reflect.TypeFor[json.Number]()
	Rest       = reflect.TypeFor[rest.Rest]()
)

// Underlying returns Time, Decimal or BigInt for a type that is defined on one of those, and any other type as it is.
func Underlying(t reflect.Type) reflect.Type {
	for _, known := range []reflect.Type{Time, Decimal, BigInt} {
		if t.Kind() == reflect.Struct && t.ConvertibleTo(known) {
			return known
		}
	}
	return t
}

// IsKnown reports whether mrt spells the values of a type itself, whatever methods it has.
func IsKnown(t reflect.Type) bool { return t == Time || t == Decimal || t == BigInt || t == JSONNumber }

// IsRecord reports whether t is a struct that is read and written field by field.
func IsRecord(t reflect.Type) bool {
	_, isAggregate := Value(t)
	return t.Kind() == reflect.Struct && !isAggregate && t != Rest && !IsKnown(Underlying(t)) && !Has[encoding.TextMarshaler](t) && !Has[encoding.TextUnmarshaler](t)
}

// HasOwnJSON reports whether a type has a method that reads or writes its JSON.
func HasOwnJSON(t reflect.Type) bool { return Has[json.Marshaler](t) || Has[json.Unmarshaler](t) }

// IsMessage reports whether t is the struct of a generated protobuf message.
func IsMessage(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && Has[proto.Message](t) && t.NumField() > 0 && !t.Field(0).Anonymous
}

// IsAny reports whether t is an interface with no methods.
func IsAny(t reflect.Type) bool { return t.Kind() == reflect.Interface && t.NumMethod() == 0 }

// IsBytes reports whether t is a slice of bytes.
func IsBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// IsSigned reports whether t is a signed integer.
func IsSigned(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }

// IsUnsigned reports whether t is an unsigned integer.
func IsUnsigned(t reflect.Type) bool { return t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uint64 }

// IsFloat reports whether t is a floating-point number.
func IsFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

// Target returns what a pointer points to, and any other type as it is.
func Target(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// innermost returns the element type inside any unnamed pointers, slices, arrays and maps. It stops at a named one, which might
// contain itself.
func innermost(t reflect.Type) reflect.Type {
	for kind := t.Kind(); t.Name() == "" && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map); kind = t.Kind() {
		t = t.Elem()
	}
	return t
}
