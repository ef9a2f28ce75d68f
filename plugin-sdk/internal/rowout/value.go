package rowout

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A value is how one Go type is written. Exactly one of text, fields, inner and element is set.
type value struct {
	typeAndLayout
	// text appends a scalar, and kind says how JSON takes it.
	text func(b []byte, p unsafe.Pointer) []byte
	kind scalarKind

	fields []field

	// A pointer or an aggregate stands for another value, which reach finds. It returns nil for none.
	inner    *value
	reach    func(p unsafe.Pointer) unsafe.Pointer
	nullable bool

	// A list or a map has elements, which each visits. A map's have names.
	element *value
	each    func(p unsafe.Pointer, visit func(name []byte, p unsafe.Pointer))
	named   bool
}

type scalarKind int

const (
	bare   scalarKind = iota // a number, a boolean, or JSON already
	float                    // bare, if it is finite
	quoted                   // text
	binary                   // text, and base64 in JSON
)

type field struct {
	path     []string
	offset   uintptr
	inString bool // its JSON is written inside a string
	inFolder bool // it is tagged "folder"
	*value
}

type typeAndLayout struct {
	typ    reflect.Type
	layout string
}

// A planner remembers its values, so that a type may refer to itself.
type planner map[typeAndLayout]*value

func (pl planner) plan(t reflect.Type, layout string) (v *value, err error) {
	if v = pl[typeAndLayout{t, layout}]; v != nil {
		return v, nil
	}
	v = &value{typeAndLayout: typeAndLayout{t, layout}}
	pl[typeAndLayout{t, layout}] = v
	method, isAggregate := tags.Value(t)
	if !isAggregate {
		v.text, v.kind = scalar(t, layout)
	}
	switch kind := t.Kind(); {
	case isAggregate:
		v.reach, v.nullable = resultOf(t, method), tags.Implements[emptier](t)
		v.inner, err = pl.plan(method.Type.Out(0), layout)
	case v.text != nil:
	case kind == reflect.Struct:
		v.fields = []field{}
		err = pl.addFields(v, t, 0)
	case kind == reflect.Pointer:
		v.reach, v.nullable = func(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) }, true
		v.inner, err = pl.plan(t.Elem(), layout)
	case kind == reflect.Slice, kind == reflect.Array:
		v.each = elementsOf(t)
		v.element, err = pl.plan(t.Elem(), layout)
	case kind == reflect.Map:
		name, _ := scalar(t.Key(), "")
		if name == nil {
			return nil, fmt.Errorf("%s cannot be written: its keys must be strings or numbers", t)
		}
		v.each, v.named = entriesOf(t, name), true
		v.element, err = pl.plan(t.Elem(), layout)
	default:
		err = fmt.Errorf(`%s cannot be written: use another type, or tag the field "-"`, t)
	}
	return v, err
}

// addFields adds a struct's fields to v.
func (pl planner) addFields(v *value, t reflect.Type, offset uintptr) error {
	fields, err := tags.Of(t)
	if err == nil && len(fields) == 0 && t.NumField() > 0 {
		return fmt.Errorf("%s has no exported field to write: start their names with capitals, or give an aggregate the method Value", t)
	}
	for _, f := range fields {
		if f.Whole {
			if err := checkWhole(f.Type, f.Inline, map[reflect.Type]bool{}); err != nil {
				return err
			}
		}
		if f.Inline {
			err = errors.Join(err, pl.addFields(v, f.Type, offset+f.Offset))
			continue
		}
		own, err := pl.plan(f.Type, f.Layout)
		if err != nil {
			return fmt.Errorf("field %s of %s: %w", f.GoName, t, err)
		}
		v.fields = append(v.fields, field{f.Path, offset + f.Offset, f.Quoted && !marshalsItself(f.Type), f.Source == tags.Folder, own})
	}
	return err
}

// checkWhole refuses a key or a struct of aggregates that would be written without one of its fields.
func checkWhole(t reflect.Type, inline bool, seen map[reflect.Type]bool) error {
	_, hasValue := tags.Value(t)
	if text, _ := scalar(t, ""); seen[t] || hasValue || text != nil && !inline {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkWhole(t.Elem(), false, seen)
	case reflect.Struct:
		if name, ok := tags.Hidden(t); ok {
			orValue := ""
			if _, merges := tags.Merge(t); merges {
				orValue = "; or give the aggregate the method Value"
			}
			return fmt.Errorf("field %s of %s is not exported, so it would not be written: start its name with a capital, or tag it `mrt:\"-\"`%s", name, t, orValue)
		}
		fields, err := tags.Of(t)
		for i := 0; i < len(fields) && err == nil; i++ {
			err = checkWhole(fields[i].Type, fields[i].Inline, seen)
		}
		return err
	}
	return nil
}

type emptier interface{ Empty() bool }

// resultOf calls an aggregate's Value, unless it has the method Empty and that holds.
func resultOf(t reflect.Type, method reflect.Method) func(unsafe.Pointer) unsafe.Pointer {
	var call func(unsafe.Pointer) unsafe.Pointer
	switch result := method.Type.Out(0); result.Kind() {
	case reflect.Int, reflect.Int64, reflect.Uint, reflect.Uint64:
		call = direct[int64](method)
	case reflect.Float64:
		call = direct[float64](method)
	case reflect.String:
		call = direct[string](method)
	default:
		call = func(p unsafe.Pointer) unsafe.Pointer {
			holder := reflect.New(result)
			holder.Elem().Set(method.Func.Call([]reflect.Value{reflect.NewAt(t, p)})[0])
			return holder.UnsafePointer()
		}
	}
	if !tags.Implements[emptier](t) {
		return call
	}
	as := tags.As[emptier](t)
	return func(p unsafe.Pointer) unsafe.Pointer {
		if as(p).Empty() {
			return nil
		}
		return call(p)
	}
}

// direct calls a method without reflection. Its result is valid until the next call.
func direct[T any](method reflect.Method) func(unsafe.Pointer) unsafe.Pointer {
	call, result := tags.Cast[func(unsafe.Pointer) T](method), new(T)
	return func(p unsafe.Pointer) unsafe.Pointer {
		*result = call(p)
		return unsafe.Pointer(result)
	}
}

func elementsOf(t reflect.Type) func(unsafe.Pointer, func([]byte, unsafe.Pointer)) {
	size := t.Elem().Size()
	return func(p unsafe.Pointer, visit func([]byte, unsafe.Pointer)) {
		var list chunk.Slice
		if t.Kind() == reflect.Array {
			list = chunk.Slice{Data: p, Len: t.Len()}
		} else {
			list = *(*chunk.Slice)(p)
		}
		for i := range list.Len {
			visit(nil, list.At(i, size))
		}
	}
}

// entriesOf visits a map by the order of its keys' text, as encoding/json does.
func entriesOf(t reflect.Type, name func([]byte, unsafe.Pointer) []byte) func(unsafe.Pointer, func([]byte, unsafe.Pointer)) {
	return func(p unsafe.Pointer, visit func([]byte, unsafe.Pointer)) {
		m, entries := reflect.NewAt(t, p).Elem(), map[string]unsafe.Pointer{}
		for it := m.MapRange(); it.Next(); {
			k, e := reflect.New(t.Key()), reflect.New(t.Elem())
			k.Elem().SetIterKey(it)
			e.Elem().SetIterValue(it)
			entries[string(name(nil, k.UnsafePointer()))] = e.UnsafePointer()
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			visit([]byte(key), entries[key])
		}
	}
}
