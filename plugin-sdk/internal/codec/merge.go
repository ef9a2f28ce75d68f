package codec

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/tags"
)

// Merger returns how to merge one aggregate into another: by its own Merge, or else field by field.
func Merger(t reflect.Type) (func(into, other unsafe.Pointer), error) {
	if merge, ok := tags.Merge(t); ok {
		return merge, nil
	}
	if err := checkMerge(t); err != nil {
		return nil, err
	}
	type part struct {
		offset uintptr
		merge  func(into, other unsafe.Pointer)
	}
	var parts []part
	add := func(t reflect.Type, offset uintptr) error {
		merge, err := Merger(t)
		parts = append(parts, part{offset, merge})
		return err
	}
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if err := add(f.Type, f.Offset); err != nil {
				return nil, fmt.Errorf("field %s of %s: %w", f.Name, t, err)
			}
		}
	case reflect.Array:
		for i := range t.Len() {
			if err := add(t.Elem(), uintptr(i)*t.Elem().Size()); err != nil {
				return nil, err
			}
		}
	default:
		return nil, fmt.Errorf("%s cannot be merged: use a type of package agg, such as agg.Count or agg.Sum, or give your own type T the method (*T) Merge(other *T)", t)
	}
	return func(into, other unsafe.Pointer) {
		for _, p := range parts {
			p.merge(unsafe.Add(into, p.offset), unsafe.Add(other, p.offset))
		}
	}, nil
}

// checkMerge returns an error that explains why a type's own Merge cannot be used. It ignores a Merge that comes from
// an embedded field, whose argument has another type.
func checkMerge(t reflect.Type) error {
	pointer := reflect.PointerTo(t)
	m, ok := pointer.MethodByName("Merge")
	if !ok || m.Type.NumIn() != 2 || m.Type.In(1) != t && m.Type.In(1) != pointer {
		return nil
	}
	cause := "has another signature"
	if _, byValue := t.MethodByName("Merge"); byValue {
		cause = "has a value receiver, and so would change a copy"
	}
	return fmt.Errorf("%s cannot be merged: its Merge %s; declare it as func (*%s) Merge(other *%[3]s)", t, cause, t.Name())
}
