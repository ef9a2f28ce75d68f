package rowin

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
)

func (b *Binder) jsonValue(f tags.Form) (jsonSetter, error) {
	t := f.Type
	var set jsonSetter
	var err error
	switch scalar, kind := b.scalar(f), t.Kind(); {
	case kind == reflect.Pointer:
		set, err = b.jsonValue(f.Elem())
		return jsonPointer(t, set), err
	case readsOwnJSON(t):
		return b.byOwnJSON(t), nil
	case tags.IsMessage(t):
		set = b.jsonMessage(t)
	case tags.IsBytes(t) && !unmarshalsText(t):
		set = b.jsonBytes(f)
	case scalar != nil:
		return b.jsonScalar(t, scalar), nil
	case t == tags.Rest:
		return nil, errors.New("a flow.Rest must be a field of the row itself, with no name in its tag")
	case kind == reflect.Struct:
		set, err = b.jsonObject(t)
	case tags.IsAny(t):
		set = func(p unsafe.Pointer, value []byte, _ bool) error { *(*any)(p) = b.anyOf(value); return nil }
	case kind == reflect.Map:
		set, err = b.jsonMap(f)
	case kind == reflect.Slice, kind == reflect.Array:
		set, err = b.jsonList(f)
	default:
		return nil, fmt.Errorf(`%s cannot be read: use another type, or tag the field "-"`, t)
	}
	return b.unlessNull(t, set), err
}

// unlessNull passes set only the values that are not null. A slice or a map accepts null, since that is how Go writes a nil one.
func (b *Binder) unlessNull(t reflect.Type, set jsonSetter) jsonSetter {
	ifNull, holdsText := errNull, tags.IsAny(t) || tags.IsBytes(t) || tags.IsMessage(t)
	if tags.IsNilable(t) {
		ifNull = nil
	}
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		isNull := value[0] == 'n'
		if value[0] == '"' {
			text := value[1 : len(value)-1]
			isNull = b.isListedNull(text) || !holdsText && spelling.IsNull(spelling.View(text))
		}
		if isNull {
			reflect.NewAt(t, p).Elem().SetZero()
			return ifNull
		}
		return set(p, value, plain)
	}
}

func readsOwnJSON(t reflect.Type) bool { return !tags.IsKnown(t) && tags.Has[json.Unmarshaler](t) }

var errNotUTF8 = errors.New("UTF-8, as JSON must be: if the input is in another encoding, set input.encoding")

func (b *Binder) byOwnJSON(t reflect.Type) jsonSetter {
	b.callsUserCode = true
	unmarshaler, takesNull := tags.As[json.Unmarshaler](t), tags.IsNilable(t) || tags.StandsForNull(t)
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		if value[0] == '"' && b.isListedNull(value[1:len(value)-1]) {
			value = []byte("null")
		}
		switch {
		case value[0] == 'n' && !takesNull:
			return errNull
		case !utf8.Valid(value): // encoding/json would replace the bad bytes
			return errNotUTF8
		}
		if err := b.unmarshal(t, value, unmarshaler(p).UnmarshalJSON); err != nil {
			return fmt.Errorf("a %s (%w)", t, err)
		}
		return nil
	}
}

// unquote returns a string's text, which is valid until the next call.
func (b *Binder) unquote(value []byte, plain bool) []byte {
	if plain {
		return value[1 : len(value)-1]
	}
	b.text = jsonscan.AppendUnquoted(b.text[:0], value[1:len(value)-1])
	return b.text
}

//go:noinline
func (b *Binder) jsonScalar(t reflect.Type, set setter) jsonSetter {
	misfit := fmt.Errorf("a single value, as a %s is: make the field a struct, a slice, a map or a json.RawMessage", t)
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		switch value[0] {
		case '"':
			return set(p, textKind, b.unquote(value, plain))
		case 'n':
			return errNull
		case 't', 'f':
			return set(p, boolKind, value)
		case '{', '[':
			return misfit
		}
		return set(p, numberKind, value)
	}
}

func (b *Binder) jsonBytes(f tags.Form) jsonSetter {
	list, _ := b.jsonList(f) // it cannot fail for bytes
	misfit := errors.New("base64, as bytes are in JSON: for text, make the field a string")
	return func(p unsafe.Pointer, value []byte, plain bool) (err error) {
		switch value[0] {
		case '[':
			return list(p, value, plain)
		case '"':
			if *(*[]byte)(p), err = base64.StdEncoding.AppendDecode([]byte{}, b.unquote(value, plain)); err == nil {
				return nil
			}
		}
		return misfit
	}
}

// inString reads a string whose JSON is inside a string, for the option "string". Other types take a quoted value anyway.
func inString(set jsonSetter) jsonSetter {
	var scanner jsonscan.Scanner
	var inner []byte
	misfit := errors.New(`a string that holds a string in quotes, as its option "string" asks`)
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		if value[0] != '"' {
			return set(p, value, plain)
		}
		inner = jsonscan.AppendUnquoted(inner[:0], value[1:len(value)-1])
		if !scanner.Scan(inner, nil) || len(spelling.View(inner)) < len(inner) {
			return misfit
		}
		return set(p, inner, false)
	}
}

func (b *Binder) jsonObject(t reflect.Type) (jsonSetter, error) {
	o := b.objects[t]
	if o == nil {
		o = new(object)
		b.objects[t] = o
		fields, err := flatten(t)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(fields, func(f tags.Field) bool { return f.Source != tags.Data }); at >= 0 {
			return nil, fmt.Errorf("field %s of %s takes the %s, which only the row's own fields can", fields[at].GoName, t, fields[at].Source)
		}
		if err := b.planObject(o, fields); err != nil {
			return nil, err
		}
	}
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		if value[0] != '{' {
			return errNotObject
		}
		return o.decode(value, p)
	}, nil
}

var errNotObject, errNotArray = errors.New("an object"), errors.New("an array")

// toPointer stores target in the pointer at p, or nil if the error of filling target is errNull.
func toPointer(p unsafe.Pointer, target unsafe.Pointer, err error) error {
	if err != nil && errors.Is(err, errNull) {
		target, err = nil, nil
	}
	*(*unsafe.Pointer)(p) = target
	return err
}

func jsonPointer(t reflect.Type, set jsonSetter) jsonSetter {
	values := chunk.Values{Type: t.Elem()}
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		if value[0] == 'n' {
			return toPointer(p, nil, nil)
		}
		target := values.Take(1)
		return toPointer(p, target, set(target, value, plain))
	}
}

// jsonList reads a slice, or an array of the same length.
func (b *Binder) jsonList(f tags.Form) (jsonSetter, error) {
	t := f.Type
	element, err := b.jsonValue(f.Elem())
	values, size := chunk.Values{Type: t.Elem()}, t.Elem().Size()
	root := &jsonscan.Node{Each: &jsonscan.Node{Role: jsonscan.Wanted}}
	var scanners scannerPool
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		if value[0] != '[' {
			return errNotArray
		}
		s := scanners.borrow()
		defer scanners.giveBack(s)
		s.Scan(value, root)
		list := chunk.Slice{Data: p}
		if t.Kind() == reflect.Slice {
			list = values.Slice(len(s.Hits))
			*(*chunk.Slice)(p) = list
		} else if t.Len() != len(s.Hits) {
			return wrongLength(t.Len(), len(s.Hits))
		}
		for i, hit := range s.Hits {
			item := value[hit.Start:hit.End]
			if err := element(list.At(i, size), item, !hit.Escaped); err != nil {
				return itemMismatch(fmt.Sprint("element ", i), item, err)
			}
		}
		return nil
	}, err
}

// A scannerPool lends a scanner to each level of a nested value.
type scannerPool []*jsonscan.Scanner

func (pool *scannerPool) borrow() *jsonscan.Scanner {
	if len(*pool) == 0 {
		return new(jsonscan.Scanner)
	}
	s := (*pool)[len(*pool)-1]
	*pool = (*pool)[:len(*pool)-1]
	return s
}

func (pool *scannerPool) giveBack(s *jsonscan.Scanner) { *pool = append(*pool, s) }

// eachItem visits the members of an object, or the elements of an array, up to the first error.
func (b *Binder) eachItem(value []byte, visit func(name, item []byte) error) (err error) {
	s := b.scanners.borrow()
	s.Members(value, func(name, item []byte) bool {
		err = visit(name, item)
		return err == nil
	})
	b.scanners.giveBack(s)
	return err
}

// An entrySetter adds an entry to a map, once fill has stored its value.
type entrySetter func(m reflect.Value, name []byte, fill func(p unsafe.Pointer) error) error

// entrySetter returns nil for a map whose keys cannot be read from text.
func (b *Binder) entrySetter(t reflect.Type) entrySetter {
	setKey := b.conversion(tags.Form{Type: t.Key()})
	if setKey == nil {
		return nil
	}
	return func(m reflect.Value, name []byte, fill func(unsafe.Pointer) error) error {
		key, value := reflect.New(t.Key()), reflect.New(t.Elem())
		if err := setKey(key.UnsafePointer(), numberKind, name); err != nil {
			return fieldError{fmt.Errorf("the key %.60q is not %w", name, err)}
		}
		err := fill(value.UnsafePointer())
		m.SetMapIndex(key.Elem(), value.Elem())
		return err
	}
}

func (b *Binder) jsonMap(f tags.Form) (jsonSetter, error) {
	t, put := f.Type, b.entrySetter(f.Type)
	if put == nil {
		return nil, fmt.Errorf("%s cannot be read: its keys must be strings or numbers", t)
	}
	element, err := b.jsonValue(f.Elem())
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		if value[0] != '{' {
			return errNotObject
		}
		if t == reflect.TypeFor[map[string]any]() {
			*(*map[string]any)(p) = b.anyOf(value).(map[string]any)
			return nil
		}
		m := reflect.NewAt(t, p).Elem()
		m.Set(reflect.MakeMap(t))
		return b.eachItem(value, func(name, item []byte) error {
			return put(m, name, func(p unsafe.Pointer) error {
				if err := element(p, item, false); err != nil {
					return itemMismatch(fmt.Sprintf("the value of %.60q", name), item, err)
				}
				return nil
			})
		})
	}, err
}

// anyOf gives what encoding/json would, but keeps a number as a json.Number if a float64 would change its digits.
func (b *Binder) anyOf(value []byte) any {
	switch value[0] {
	case 'n':
		return nil
	case 't', 'f':
		return value[0] == 't'
	case '"':
		return b.bytes.String(b.unquote(value, false))
	case '[':
		list := []any{}
		_ = b.eachItem(value, func(_, item []byte) error { list = append(list, b.anyOf(item)); return nil })
		return list
	case '{':
		members := map[string]any{}
		_ = b.eachItem(value, func(name, item []byte) error { members[b.bytes.String(name)] = b.anyOf(item); return nil })
		return members
	}
	if f, ok := plainDecimal(value); ok {
		return f
	}
	text := spelling.View(value)
	f, _ := strconv.ParseFloat(text, 64)
	if b.number.Parse(text) && !b.number.Spells(f, 64, false) {
		return json.Number(b.bytes.String(value))
	}
	return f
}
