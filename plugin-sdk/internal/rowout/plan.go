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

// A valuePlan says how one Go type is written. Exactly one of scalarPlan, fields, inner and element is set.
type valuePlan struct {
	typ reflect.Type
	*scalarPlan

	fields     []fieldPlan
	members    []jsonMember // the fields as JSON nests them, built when first needed
	message    appender     // writes the JSON of a protobuf message
	rests      []restField
	shapes     rest.Cache[[]jsonMember]
	mayBeEmpty bool // it has a Rest, or had one

	// A pointer or an aggregate is written as another value, which reach finds. For a null, reach returns nil.
	inner    *valuePlan
	reach    func(p unsafe.Pointer) unsafe.Pointer
	nullable bool

	// A list or a map has elements, which the function each visits. Those of a map are named.
	element *valuePlan
	each    func(p unsafe.Pointer, visit func(name []byte, p unsafe.Pointer))
	named   bool
}

func optional(inner *valuePlan, reach func(unsafe.Pointer) unsafe.Pointer) *valuePlan {
	return &valuePlan{typ: inner.typ, inner: inner, reach: reach, nullable: true}
}

type fieldPlan struct {
	path     []string
	offset   uintptr
	inString bool                      // its JSON is written inside a string
	inFolder bool                      // it is tagged "folder"
	isRaw    bool                      // it is tagged "raw"
	omits    func(unsafe.Pointer) bool // if set, says when JSON leaves it out
	fromRest bool                      // it is a column of a Rest
	repeat   int                       // how many columns of the Rest before it have the same name
	*valuePlan
}

func (f *fieldPlan) name() string { return strings.Join(f.path, ".") }

// A planBuilder makes each type's plan once, so that a type may refer to itself.
type planBuilder struct {
	values    map[tags.Form]*valuePlan
	withRests []*valuePlan // the structs that have a Rest
	rests     int
	// withUnexported says that unexported fields are written too.
	withUnexported bool
}

func (pl *planBuilder) plan(f tags.Form) (v *valuePlan, err error) {
	if v = pl.values[f]; v != nil {
		return v, nil
	}
	t := f.Type
	v = &valuePlan{typ: t}
	pl.values[f] = v
	method, isAggregate := tags.Value(t)
	if !isAggregate {
		v.scalarPlan = scalarOf(f)
	}
	switch kind := t.Kind(); {
	case isAggregate:
		f.Type = method.Type.Out(0)
		v.reach, v.nullable = resultOf(t, method), tags.Implements[emptier](t)
		v.inner, err = pl.plan(f)
	case kind == reflect.Interface, t == reflect.TypeFor[json.RawMessage]():
		*v = *optional(&valuePlan{typ: t, scalarPlan: v.scalarPlan}, unlessNil)
	case v.scalarPlan != nil && tags.StandsForNull(t):
		isNull := tags.NullTest(t)
		*v = *optional(&valuePlan{typ: t, scalarPlan: v.scalarPlan}, func(p unsafe.Pointer) unsafe.Pointer {
			if isNull(p) {
				return nil
			}
			return p
		})
	case v.scalarPlan != nil:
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

// unlessNil returns p unless the interface or the slice there is nil, which its first word tells.
func unlessNil(p unsafe.Pointer) unsafe.Pointer {
	if dereference(p) == nil {
		return nil
	}
	return p
}

func (pl *planBuilder) planRecord(v *valuePlan) error {
	fields, err := []tags.Field{{Alias: "Rest", Form: tags.Form{Type: tags.Rest}}}, error(nil)
	if v.typ != tags.Rest {
		fields, err = pl.fieldsOf(v.typ, false)
	}
	// The columns of a Rest may lie in the same objects as the fields of nested structs.
	if slices.ContainsFunc(fields, isRest) {
		pl.withRests, v.mayBeEmpty = append(pl.withRests, v), true
		if v.typ != tags.Rest {
			fields, err = pl.fieldsOf(v.typ, true)
		}
	}
	v.fields = []fieldPlan{}
	if tags.IsMessage(v.typ) {
		v.message = messageJSON(v.typ)
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		err = pl.addField(v, fields[i])
	}
	return err
}

// isRest reports whether a field is a Rest whose columns are written in its place. A Rest that a tag names is written
// as an object of that name.
func isRest(f tags.Field) bool { return f.Type == tags.Rest && f.Alias != "" && len(f.Path) <= 1 }

// fieldsOf lists a struct's fields, with those of its inline structs in their places. If flat is set, all its plain
// structs are flattened likewise.
func (pl *planBuilder) fieldsOf(t reflect.Type, flat bool) (all []tags.Field, err error) {
	fields, err := tags.Of(t)
	if pl.withUnexported && !tags.IsMessage(t) {
		fields, err = tags.WithUnexported(t)
		fields = slices.DeleteFunc(fields, func(f tags.Field) bool { return !isData(f.Type) })
	}
	if err == nil && len(fields) == 0 && t.NumField() > 0 && !tags.IsMessage(t) {
		return nil, fmt.Errorf("%s has no exported field to write: start their names with capitals, or give an aggregate the method Value", t)
	}
	for _, f := range fields {
		if f.Whole && !pl.withUnexported {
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

// isData reports whether a field's type is one that some format can hold.
func isData(t reflect.Type) bool {
	kind := tags.Target(t).Kind()
	return kind != reflect.Func && kind != reflect.Chan && kind != reflect.UnsafePointer
}

func (pl *planBuilder) addField(v *valuePlan, f tags.Field) error {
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
	own := fieldPlan{path: f.Path, offset: f.Offset, inFolder: f.Source == tags.Folder, isRaw: f.Source == tags.Raw, omits: omitter(f), valuePlan: planned}
	own.inString = f.Quoted && !marshalsItself(tags.Target(f.Type))
	if f.Via != nil {
		omits := own.omits
		own.offset, own.valuePlan, own.omits = 0, optional(planned, find), func(p unsafe.Pointer) bool {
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

// omitter returns the test for omitempty and omitzero, which work as in encoding/json. It returns nil for a field that
// is always written.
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

// resultOf returns a function that calls an aggregate's Value. That returns nil if the aggregate's Empty reports true.
func resultOf(t reflect.Type, method reflect.Method) func(unsafe.Pointer) unsafe.Pointer {
	var call func(unsafe.Pointer) unsafe.Pointer
	switch result := method.Type.Out(0); result.Kind() {
	case reflect.Int, reflect.Int64, reflect.Uint, reflect.Uint64:
		call = directCall[int64](method)
	case reflect.Float64:
		call = directCall[float64](method)
	case reflect.String:
		call = directCall[string](method)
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

// directCall returns a function that calls a method without reflection. Its result is valid until the next call.
func directCall[T any](method reflect.Method) func(unsafe.Pointer) unsafe.Pointer {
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
