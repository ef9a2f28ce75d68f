package tags

import (
	"encoding"
	"reflect"
	"unsafe"
)

// Implements reports whether a pointer to t has the methods of the interface I.
func Implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// As returns a function that sees the t at a pointer as the interface I.
func As[I any](t reflect.Type) func(unsafe.Pointer) I {
	// An interface is a table of methods and a pointer, so one that is made here serves for any value.
	model := reflect.New(t).Interface().(I)
	return func(p unsafe.Pointer) I {
		value := model
		(*[2]unsafe.Pointer)(unsafe.Pointer(&value))[1] = p
		return value
	}
}

// Cast returns a method of a pointer type as the function F, which has unsafe.Pointer for each
// pointer and the same types otherwise. Calling it costs no reflection.
func Cast[F any](m reflect.Method) F {
	holder := reflect.New(m.Type)
	holder.Elem().Set(m.Func)
	return *(*F)(holder.UnsafePointer())
}

// Merge returns t's method Merge(*t), if it has one.
func Merge(t reflect.Type) (merge func(into, other unsafe.Pointer), ok bool) {
	pointer := reflect.PointerTo(t)
	m, ok := pointer.MethodByName("Merge")
	if !ok || m.Type.NumIn() != 2 || m.Type.In(1) != pointer || m.Type.NumOut() != 0 {
		return nil, false
	}
	// With a value receiver, the method would change a copy. A map's copy shares its entries, but a nil one has none.
	if _, byValue := t.MethodByName("Merge"); byValue {
		return nil, false
	}
	return Cast[func(into, other unsafe.Pointer)](m), true
}

// Value returns the method Value() of an aggregate, which gives what it is written as.
func Value(t reflect.Type) (m reflect.Method, ok bool) {
	m, ok = reflect.PointerTo(t).MethodByName("Value")
	_, merges := Merge(t)
	return m, ok && merges && m.Type.NumIn() == 1 && m.Type.NumOut() == 1
}

// IsRecord reports whether t is a struct that is read and written field by field.
func IsRecord(t reflect.Type) bool {
	_, isAggregate := Value(t)
	return t.Kind() == reflect.Struct && !isAggregate && !Implements[encoding.TextMarshaler](t) && !Implements[encoding.TextUnmarshaler](t)
}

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
