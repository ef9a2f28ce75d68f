// Package own carries out the rule of ownership: user code may reuse whatever it hands to mrt once the call returns, so
// mrt copies whatever it keeps. The package also counts the bytes that a value keeps alive.
package own

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/plugin-sdk/internal/exact"
)

// A pointerMap lists the parts of a type that point to other memory.
type pointerMap struct {
	texts []uintptr // the offsets of its strings, which cannot change and so need no copy
	refs  []*reference
}

// A reference is a slice, a pointer, a map or an interface.
type reference struct {
	offset uintptr
	typ    reflect.Type
	key    *pointerMap // for a map, the pointers in its keys
	target *pointerMap // nil for an interface
	// shared says that what it points to cannot be copied, such as an open file or a lock.
	shared bool
	// message says that it points to a protobuf message, which only its own library can copy.
	message bool
	values  chunk.Values
	// The copier points these two slices at its source and its destination, since only reflection can copy memory that holds pointers.
	from, to reflect.Value
}

// pointerMaps makes each type's pointerMap once, so that a type may refer to itself.
type pointerMaps struct {
	made     map[reflect.Type]*pointerMap
	open     []reflect.Type
	cyclic   bool // a value may lead back to itself
	unpooled bool // each copy gets an allocation of its own; see chunk.Values
}

func (all *pointerMaps) of(t reflect.Type) *pointerMap {
	if s := all.made[t]; s != nil {
		all.cyclic = all.cyclic || slices.Contains(all.open, t)
		return s
	}
	if all.made == nil {
		all.made = map[reflect.Type]*pointerMap{}
	}
	s := new(pointerMap)
	all.made[t], all.open = s, append(all.open, t)
	all.add(s, t, 0)
	all.open = all.open[:len(all.open)-1]
	return s
}

func (all *pointerMaps) add(s *pointerMap, t reflect.Type, offset uintptr) {
	if isImmutable(t) || !chunk.HoldsPointers(t) {
		return
	}
	r := &reference{offset: offset, typ: t}
	switch t.Kind() {
	case reflect.String:
		s.texts = append(s.texts, offset)
	case reflect.Array:
		for i := range t.Len() {
			all.add(s, t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case reflect.Struct:
		for f := range t.Fields() {
			all.add(s, f.Type, offset+f.Offset)
		}
	case reflect.Interface:
		r.shared, all.cyclic, s.refs = t.NumMethod() > 0, true, append(s.refs, r)
	case reflect.Map:
		r.key, r.target, s.refs = all.of(t.Key()), all.of(t.Elem()), append(s.refs, r)
	case reflect.Pointer, reflect.Slice:
		if r.message = isMessage(t); r.message {
			s.refs = append(s.refs, r)
			return
		}
		r.target, s.refs = all.of(t.Elem()), append(s.refs, r)
		r.shared = t.Kind() == reflect.Pointer && hasHandle(t.Elem(), map[reflect.Type]bool{})
		r.values = chunk.Values{Type: t.Elem(), Separate: all.unpooled}
		r.from, r.to = reflect.New(reflect.SliceOf(t.Elem())).Elem(), reflect.New(reflect.SliceOf(t.Elem())).Elem()
	default: // a function or a channel, which stays shared
	}
}

// isImmutable reports whether a type needs no deep copy, because what it points to never changes or is compared by its
// address.
func isImmutable(t reflect.Type) bool {
	known := tags.Underlying(t)
	return known == tags.Time || known == tags.Decimal || t == reflect.TypeFor[*time.Location]() || t.PkgPath() == "unique" || t == reflect.TypeFor[reflect.Type]() ||
		t == reflect.TypeFor[*exact.ValueLog]() // a log belongs to its table of aggregates
}

func isMessage(t reflect.Type) bool { return t.Kind() == reflect.Pointer && tags.IsMessage(t.Elem()) }

// hasHandle reports whether a type leads to something that has an identity, such as a function, a channel or a lock, so
// that a copy would not do.
func hasHandle(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || isImmutable(t) || isMessage(t) {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return true
	case reflect.Interface:
		return t.NumMethod() > 0
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasHandle(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if hasHandle(f.Type, seen) {
				return true
			}
		}
		// A strings.Builder points to itself, and panics if it has been moved.
		return t.PkgPath() == "sync" || t == reflect.TypeFor[strings.Builder]()
	default:
		return false
	}
}

// MayPointInto reports whether a value of type holder can hold the address of a value of type row, or of a part of one.
// Types for which copies is true are known to keep only copies of what they are given.
func MayPointInto(holder, row reflect.Type, copies func(reflect.Type) bool) bool {
	var parts, elements []reflect.Type
	var list func(t reflect.Type)
	list = func(t reflect.Type) {
		parts = append(parts, t)
		if t.Kind() == reflect.Array {
			elements = append(elements, t.Elem())
			list(t.Elem())
		}
		for i := 0; t.Kind() == reflect.Struct && !isImmutable(t) && i < t.NumField(); i++ {
			list(t.Field(i).Type)
		}
	}
	list(row)
	among := func(types []reflect.Type, t reflect.Type) bool {
		return slices.ContainsFunc(types, func(other reflect.Type) bool { return other.Kind() == t.Kind() && other.ConvertibleTo(t) })
	}

	seen := map[reflect.Type]bool{}
	var may func(t reflect.Type) bool
	may = func(t reflect.Type) bool {
		if seen[t] || isImmutable(t) || copies(t) {
			return false
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Interface, reflect.Func, reflect.UnsafePointer:
			return true
		case reflect.Pointer:
			return among(parts, t.Elem()) || may(t.Elem())
		case reflect.Slice:
			return among(elements, t.Elem()) || may(t.Elem())
		case reflect.Map:
			return may(t.Key()) || may(t.Elem())
		case reflect.Array:
			return may(t.Elem())
		case reflect.Struct:
			return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return may(f.Type) })
		default:
			return false
		}
	}
	return may(holder)
}

// IsValue reports whether a type points to nothing that can change.
func IsValue(t reflect.Type) bool { return len(new(pointerMaps).of(t).refs) == 0 }
