package rowin

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/tags"
)

// A messageReader fills protobuf messages by the same names and conversions as any struct. It thus takes what protojson writes,
// what encoding/json makes of a generated struct, and the flat columns of CSV.
type messageReader struct {
	*Binder
	inCells bool // the values are cells, which hold bytes as they are
	scalars map[protoreflect.Kind]func(value []byte) (protoreflect.Value, error)
}

func (b *Binder) jsonMessage(t reflect.Type) jsonSetter {
	r, message := messageReader{b, false, map[protoreflect.Kind]func([]byte) (protoreflect.Value, error){}}, tags.As[proto.Message](t)
	addScalar[bool](r, protoreflect.BoolKind)
	addScalar[string](r, protoreflect.StringKind)
	addScalar[[]byte](r, protoreflect.BytesKind)
	addScalar[float32](r, protoreflect.FloatKind)
	addScalar[float64](r, protoreflect.DoubleKind)
	addScalar[protoreflect.EnumNumber](r, protoreflect.EnumKind)
	addScalar[int32](r, protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind)
	addScalar[int64](r, protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind)
	addScalar[uint32](r, protoreflect.Uint32Kind, protoreflect.Fixed32Kind)
	addScalar[uint64](r, protoreflect.Uint64Kind, protoreflect.Fixed64Kind)
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		r.inCells = b.message != "" && b.source.Table != nil
		return r.setMessage(message(p).ProtoReflect(), value)
	}
}

func addScalar[T any](r messageReader, kinds ...protoreflect.Kind) {
	set, _ := r.jsonValue(tags.Form{Type: reflect.TypeFor[T]()}) // it cannot fail for these types
	for _, kind := range kinds {
		r.scalars[kind] = func(value []byte) (protoreflect.Value, error) {
			var v T
			err := set(unsafe.Pointer(&v), value, false)
			return protoreflect.ValueOf(v), err
		}
	}
}

// nestedJSON returns the array or the object that a cell holds as text, and any other value as it is.
func (r messageReader) nestedJSON(value []byte) []byte {
	if len(value) > 2 && value[0] == '"' && (value[1] == '[' || value[1] == '{') {
		if inner := bytes.Clone(r.unquote(value, false)); r.scanner.Scan(inner, nil) {
			return inner
		}
	}
	return value
}

func (r messageReader) setMessage(m protoreflect.Message, value []byte) error {
	misfit := errNotObject
	// The well-known types, such as Timestamp, have a JSON of their own.
	if d := m.Descriptor(); d.ParentFile().Package() == "google.protobuf" {
		err := protojson.Unmarshal(value, m.Interface())
		if err == nil {
			return nil
		}
		misfit = fmt.Errorf("a %s (%w)", d.FullName(), err)
		if bytes.Contains(value, []byte(`"@type"`)) {
			return misfit
		}
	}
	r.inCells = r.inCells && value[0] == '{'
	if value = r.nestedJSON(value); value[0] != '{' {
		return misfit
	}
	return r.eachItem(value, func(name, item []byte) error { return r.setMember(m, string(name), item) })
}

// setMember sets one field of a message. It ignores a name that the message lacks.
func (r messageReader) setMember(m protoreflect.Message, name string, value []byte) error {
	if value[0] == 'n' {
		return nil
	}
	name, inner, isFlat := strings.Cut(name, ".")
	fields, oneofs := m.Descriptor().Fields(), m.Descriptor().Oneofs()
	fits := func(d protoreflect.Descriptor) bool {
		return names.Name{Path: []string{string(d.Name())}}.Match([]string{name}) > names.None
	}
	field := fields.ByTextName(name)
	if field == nil {
		field = fields.ByJSONName(name)
	}
	for i := 0; field == nil && i < fields.Len(); i++ {
		if fits(fields.Get(i)) {
			field = fields.Get(i)
		}
	}
	for i := 0; field == nil && i < oneofs.Len(); i++ {
		if fits(oneofs.Get(i)) {
			return r.setMessage(m, value)
		}
	}
	var err error
	switch {
	case field == nil:
	case !isFlat && r.inCells && field.Kind() == protoreflect.BytesKind && !field.IsList():
		m.Set(field, protoreflect.ValueOfBytes(bytes.Clone(r.unquote(value, false))))
	case !isFlat:
		r.foundInMessage = true
		err = r.setField(m, field, value)
	case field.Message() != nil && field.Cardinality() != protoreflect.Repeated:
		err = r.setMember(m.Mutable(field).Message(), inner, value)
	}
	if err != nil && !errors.Is(err, errNull) {
		return explain(fmt.Sprintf("member %q", name), value, err)
	}
	return nil
}

func (r messageReader) setField(m protoreflect.Message, field protoreflect.FieldDescriptor, value []byte) error {
	if field.Cardinality() != protoreflect.Repeated {
		v, err := r.valueOf(field, m.NewField(field), value)
		if err == nil {
			m.Set(field, v)
		}
		return err
	}
	r.inCells = false
	switch value = r.nestedJSON(value); {
	case field.IsList() && value[0] != '[':
		return errNotArray
	case field.IsMap() && value[0] != '{':
		return errNotObject
	}
	return r.eachItem(value, func(name, item []byte) error {
		err := r.addItem(m.Mutable(field), field, name, item)
		if err == nil {
			return nil
		}
		if errors.Is(err, errNull) { // a null item must not pass for a null field
			err = errors.New(err.Error())
		}
		return fieldError{fmt.Errorf("%.60s does not fit an item of %s: %w", item, field.FullName(), err)}
	})
}

func (r messageReader) addItem(items protoreflect.Value, field protoreflect.FieldDescriptor, name, item []byte) error {
	if field.IsList() {
		v, err := r.valueOf(field, items.List().NewElement(), item)
		if err == nil {
			items.List().Append(v)
		}
		return err
	}
	key, err := r.scalars[field.MapKey().Kind()](column.AppendString(nil, name, 0))
	if err != nil {
		return err
	}
	v, err := r.valueOf(field.MapValue(), items.Map().NewValue(), item)
	if err == nil {
		items.Map().Set(key.MapKey(), v)
	}
	return err
}

// valueOf reads one value of a field. If that is a message, it fills the empty one that it is given.
func (r messageReader) valueOf(field protoreflect.FieldDescriptor, empty protoreflect.Value, value []byte) (protoreflect.Value, error) {
	switch {
	case field.Message() != nil:
		return empty, r.setMessage(empty.Message(), value)
	case field.Enum() != nil && value[0] == '"':
		if known := field.Enum().Values().ByName(protoreflect.Name(r.unquote(value, false))); known != nil {
			return protoreflect.ValueOfEnum(known.Number()), nil
		}
	}
	v, err := r.scalars[field.Kind()](value)
	if err != nil && !errors.Is(err, errNull) && field.Enum() != nil {
		err = fmt.Errorf("a value of %s: generate its code from a .proto file that has it", field.Enum().FullName())
	}
	return v, err
}
