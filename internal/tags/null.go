package tags

import (
	"encoding/json"
	"reflect"
	"unsafe"
)

// IsNilable reports whether a type that is no pointer can be nil.
func IsNilable(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Interface
}

// StandsForNull reports whether a type has a null of its own, which its zero value is written as.
func StandsForNull(t reflect.Type) (yes bool) {
	if IsKnown(t) || !Has[json.Unmarshaler](t) || !Has[json.Marshaler](t) || IsNilable(t) {
		return false
	}
	defer func() { _ = recover() }() // if the method panics on the zero value, the type has no such null
	return NullTest(t)(reflect.New(t).UnsafePointer())
}

// NullTest returns a function that reports whether a value is null, for a type that [StandsForNull].
func NullTest(t reflect.Type) func(unsafe.Pointer) bool {
	marshaler := As[json.Marshaler](t)
	return func(p unsafe.Pointer) bool {
		text, _ := marshaler(p).MarshalJSON()
		return string(text) == "null"
	}
}
