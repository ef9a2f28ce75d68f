package rowout

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/rest"
	"github.com/mrt/mrt/internal/tags"
)

// A value is how one Go type is written. Exactly one of scalar, fields, inner and element is set.
type value struct {
	typ reflect.Type
	*scalar

	fields     []field
	members    []member // of those, in JSON, once they have been needed
	message    appender // writes the JSON of a protobuf message
	rests      []restField
	shapes     rest.Cache[[]member]
	mayBeEmpty bool // it has a Rest, or had one

	// A pointer or an aggregate stands for another value, which reach finds. It returns nil for none.
	inner    *value
	reach    func(p unsafe.Pointer) unsafe.Pointer
	nullable bool

	// A list or a map has elements, which each visits. A map's have names.
	element *value
	each    func(p unsafe.Pointer, visit func(name []byte, p unsafe.Pointer))
	named   bool
}

func optional(inner *value, reach func(unsafe.Pointer) unsafe.Pointer) *value {
	return &value{typ: inner.typ, inner: inner, reach: reach, nullable: true}
}

type field struct {
	path     []string
	offset   uintptr
	inString bool                      // its JSON is written inside a string
	inFolder bool                      // it is tagged "folder"
	isRaw    bool                      // it is tagged "raw"
	omits    func(unsafe.Pointer) bool // if set, says when JSON leaves it out
	passed   bool                      // it is a column of a Rest
	repeat   int                       // how many such columns of its name come before it
	*value
}

func (f *field) name() string { return strings.Join(f.path, ".") }

// A planner remembers its values, so that a type may refer to itself.
type planner struct {
	values map[tags.Form]*value
	open   []*value // the structs that have a Rest
	rests  int
	// reveals says that unexported fields are written too.
	reveals bool
}

func (pl *planner) plan(f tags.Form) (v *value, err error) {
	if v = pl.values[f]; v != nil {
		return v, nil
	}
	t := f.Type
	v = &value{typ: t}
	pl.values[f] = v
	method, isAggregate := tags.Value(t)
	if !isAggregate {
		v.scalar = scalarOf(f)
	}
	switch kind := t.Kind(); {
	case isAggregate:
		f.Type = method.Type.Out(0)
		v.reach, v.nullable = resultOf(t, method), tags.Implements[emptier](t)
		v.inner, err = pl.plan(f)
	case kind == reflect.Interface, t == reflect.TypeFor[json.RawMessage]():
		*v = *optional(&value{typ: t, scalar: v.scalar}, unlessNil)
	case v.scalar != nil && tags.StandsForNull(t):
		isNull := tags.NullTest(t)
		*v = *optional(&value{typ: t, scalar: v.scalar}, func(p unsafe.Pointer) unsafe.Pointer {
			if isNull(p) {
				return nil
			}
			return p
		})
	case v.scalar != nil:
	case kind == reflect.Struct:
		err = pl.planRecord(v)
	case kind == reflect.Pointer:
		v.reach, v.nullable = dereference, true
		v.inner, err = pl.plan(f.Elem())
	case kind == reflect.Slice, kind == reflect.Array:
		v.each = elementsOf(t)
		v.element, err = pl.plan(f.Elem())
	case kind == reflect.Map:
		key := scalarOf(tags.Form{Type: t.Key()})
		if key == nil {
			return nil, fmt.Errorf("%s cannot be written: its keys must be strings or numbers", t)
		}
		v.each, v.named = entriesOf(t, key.text), true
		v.element, err = pl.plan(f.Elem())
	default:
		err = fmt.Errorf(`%s cannot be written: use another type, or tag the field "-"`, t)
	}
	return v, err
}

func dereference(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) }

// unlessNil is for an interface or a slice, whose first word tells whether it is nil.
func unlessNil(p unsafe.Pointer) unsafe.Pointer {
	if dereference(p) == nil {
		return nil
	}
	return p
}

func (pl *planner) planRecord(v *value) error {
	fields, err := []tags.Field{{Alias: "Rest", Form: tags.Form{Type: tags.Rest}}}, error(nil)
	if v.typ != tags.Rest {
		fields, err = pl.fieldsOf(v.typ, false)
	}
	// The columns of a Rest may lie in the same objects as the fields of nested structs.
	if slices.ContainsFunc(fields, isRest) {
		pl.open, v.mayBeEmpty = append(pl.open, v), true
		if v.typ != tags.Rest {
			fields, err = pl.fieldsOf(v.typ, true)
		}
	}
	v.fields = []field{}
	if tags.IsMessage(v.typ) {
		v.message = messageJSON(v.typ)
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		err = pl.addField(v, fields[i])
	}
	return err
}

// isRest is false for a Rest that a tag names, which is written as an object of that name.
func isRest(f tags.Field) bool { return f.Type == tags.Rest && f.Alias != "" && len(f.Path) <= 1 }

// fieldsOf lists a struct's fields, with those of its inline structs in their places. With flat, all its plain structs count as such.
func (pl *planner) fieldsOf(t reflect.Type, flat bool) (all []tags.Field, err error) {
	fields, err := tags.Of(t)
	if pl.reveals && !tags.IsMessage(t) {
		fields, err = tags.WithUnexported(t)
		fields = slices.DeleteFunc(fields, func(f tags.Field) bool { return !isData(f.Type) })
	}
	if err == nil && len(fields) == 0 && t.NumField() > 0 && !tags.IsMessage(t) {
		return nil, fmt.Errorf("%s has no exported field to write: start their names with capitals, or give an aggregate the method Value", t)
	}
	for _, f := range fields {
		if f.Whole && !pl.reveals {
			if err := checkWhole(f.Type, f.Inline, map[reflect.Type]bool{}); err != nil {
				return nil, err
			}
		}
		if !f.Inline && (!flat || !tags.IsRecord(f.Type) || scalarOf(f.Form) != nil || tags.IsMessage(f.Type)) {
			all = append(all, f)
			continue
		}
		inner, err := pl.fieldsOf(f.Type, flat)
		if err != nil {
			return nil, err
		}
		if !f.Inline && slices.ContainsFunc(inner, isRest) {
			all = append(all, f)
			continue
		}
		for _, member := range inner {
			all = append(all, member.Within(f))
		}
	}
	return all, err
}

// isData is false for the kinds of field that no format can hold.
func isData(t reflect.Type) bool {
	kind := tags.Target(t).Kind()
	return kind != reflect.Func && kind != reflect.Chan && kind != reflect.UnsafePointer
}

func (pl *planner) addField(v *value, f tags.Field) error {
	find := func(p unsafe.Pointer) unsafe.Pointer {
		for _, hop := range f.Via {
			if p = dereference(unsafe.Add(p, hop.Offset)); p == nil {
				return nil
			}
		}
		return unsafe.Add(p, f.Offset)
	}
	if isRest(f) {
		v.rests = append(v.rests, restField{len(v.fields), func(p unsafe.Pointer) *rest.Rest { return (*rest.Rest)(find(p)) }, pl.rests})
		pl.rests++
		return nil
	}
	planned, err := pl.plan(f.Form)
	if err != nil {
		return fmt.Errorf("field %s of %s: %w", f.GoName, v.typ, err)
	}
	own := field{path: f.Path, offset: f.Offset, inFolder: f.Source == tags.Folder, isRaw: f.Source == tags.Raw, omits: omitter(f), value: planned}
	own.inString = f.Quoted && !marshalsItself(tags.Target(f.Type))
	if omits := own.omits; f.Via != nil {
		own.offset, own.value, own.omits = 0, optional(planned, find), func(p unsafe.Pointer) bool {
			p = find(p)
			return p == nil || omits != nil && omits(p)
		}
	}
	v.fields = append(v.fields, own)
	return nil
}

func marshalsItself(t reflect.Type) bool {
	return !tags.IsKnown(t) && (tags.Has[encoding.TextMarshaler](t) || tags.Has[json.Marshaler](t))
}

type zeroer interface{ IsZero() bool }

// omitter follows encoding/json. It returns nil for a field that is always written.
func omitter(f tags.Field) func(unsafe.Pointer) bool {
	if !f.OmitEmpty && !f.OmitZero {
		return nil
	}
	return func(p unsafe.Pointer) bool {
		pointer := reflect.NewAt(f.Type, p)
		switch v, kind := pointer.Elem(), f.Type.Kind(); {
		case f.OmitEmpty && (kind == reflect.Slice || kind == reflect.Map || kind == reflect.Array):
			return v.Len() == 0
		case kind == reflect.Struct && !f.OmitZero:
			return false
		case f.OmitZero && tags.Implements[zeroer](f.Type):
			return pointer.Interface().(zeroer).IsZero()
		default:
			return v.IsZero()
		}
	}
}

// checkWhole refuses a key or a struct of aggregates that would be written without one of its fields.
func checkWhole(t reflect.Type, inline bool, seen map[reflect.Type]bool) error {
	_, hasValue := tags.Value(t)
	if seen[t] || hasValue || t == tags.Rest || tags.IsMessage(t) || scalarOf(tags.Form{Type: t}) != nil && !inline {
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
func entriesOf(t reflect.Type, name appender) func(unsafe.Pointer, func([]byte, unsafe.Pointer)) {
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
