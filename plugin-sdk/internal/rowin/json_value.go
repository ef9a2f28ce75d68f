package rowin

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

func (b *Binder) jsonValue(t reflect.Type, layout string) (jsonSetter, error) {
	set := b.scalar(t, layout)
	_, isUnixTime := tags.UnixUnits[layout]
	switch kind := t.Kind(); {
	case kind == reflect.Map && !readsOwnJSON(t) && holdsRows(t.Elem()):
		return b.jsonMap(t, layout)
	case readsOwnJSON(t), kind == reflect.Map, kind == reflect.Interface, t == reflect.TypeFor[json.Number]():
		b.callsUserCode = true
		return b.byLibrary(t), nil
	case t == tags.Time && isUnixTime:
		return func(p unsafe.Pointer, value []byte, _ bool) error {
			if value[0] == 'n' {
				return nil
			}
			return set(p, bytes.Trim(value, `"`))
		}, nil
	case kind == reflect.String, set != nil && tags.Implements[encoding.TextUnmarshaler](t):
		return b.quoted(set), nil
	case tags.IsBytes(t):
		return b.byLibrary(t), nil
	case set != nil:
		return unquoted(set, kind == reflect.Bool), nil
	case kind == reflect.Struct:
		return b.jsonObject(t)
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Array:
		return nil, fmt.Errorf(`%s cannot be read: use another type, or tag the field "-"`, t)
	}
	element, err := b.jsonValue(t.Elem(), layout)
	if t.Kind() == reflect.Pointer {
		return jsonPointer(t, element), err
	}
	return jsonList(t, element), err
}

// byLibrary is for the types that rows seldom have.
func (b *Binder) byLibrary(t reflect.Type) jsonSetter {
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		if err := b.unmarshal(value, func(text []byte) error { return json.Unmarshal(text, reflect.NewAt(t, p).Interface()) }); err != nil {
			return fmt.Errorf("a %s (%w)", t, err)
		}
		return nil
	}
}

//go:noinline
func (b *Binder) quoted(set setter) jsonSetter {
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		if value[0] != '"' {
			return unlessNull(value, "a string")
		}
		text := value[1 : len(value)-1]
		if plain {
			return set(p, text)
		}
		garbled := !utf8.Valid(text)
		if garbled {
			call.Garbled.Store(true)
		}
		if garbled || bytes.IndexByte(text, '\\') >= 0 {
			b.text = jsonscan.AppendUnquoted(b.text[:0], text, true)
			text = b.text
		}
		return set(p, text)
	}
}

// inString reads a value whose JSON is inside a string, for the option "string".
func (b *Binder) inString(set jsonSetter, optional bool) jsonSetter {
	var scanner jsonscan.Scanner
	var unescaped []byte
	misfit := errors.New(`a string that holds the field's value, as its option "string" asks`)
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		if value[0] == 'n' {
			return set(p, value, plain)
		}
		if value[0] != '"' {
			return misfit
		}
		text := value[1 : len(value)-1]
		if !plain {
			unescaped = jsonscan.AppendUnquoted(unescaped[:0], text, true)
			text = unescaped
		}
		if len(text) == 0 || len(bytes.TrimSpace(text)) < len(text) || text[0] == 'n' && !optional {
			return misfit
		}
		// A number's setter checks it, and takes "007" as encoding/json does.
		if isNumber := text[0]-'0' <= 9 || text[0] == '-'; !isNumber && !scanner.Scan(text, nil) {
			return misfit
		}
		return set(p, text, false)
	}
}

// unlessNull lets null pass, which leaves a value as it is.
func unlessNull(value []byte, wanted string) error {
	if value[0] == 'n' {
		return nil
	}
	return errors.New(wanted)
}

func unquoted(set setter, isBool bool) jsonSetter {
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		switch c := value[0]; {
		case isBool && c != 't' && c != 'f':
			return unlessNull(value, "true or false")
		case !isBool && c-'0' > 9 && c != '-' && c != 'N' && c != 'I':
			return unlessNull(value, "a number")
		}
		return set(p, value)
	}
}

func (b *Binder) jsonObject(t reflect.Type) (jsonSetter, error) {
	o := b.objects[t]
	if o == nil {
		o = new(object)
		b.objects[t] = o
		fields, err := flatten(t, tags.Field{})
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
			return unlessNull(value, "an object")
		}
		return o.decode(value, p)
	}, nil
}

func jsonPointer(t reflect.Type, target jsonSetter) jsonSetter {
	values := chunk.Values{Type: t.Elem()}
	return func(p unsafe.Pointer, value []byte, plain bool) error {
		to := (*unsafe.Pointer)(p)
		if value[0] == 'n' {
			*to = nil
			return nil
		}
		if *to == nil {
			*to = values.Take(1)
		}
		return target(*to, value, plain)
	}
}

// jsonList reads a slice, or an array, which takes as many elements as it has room for.
func jsonList(t reflect.Type, element jsonSetter) jsonSetter {
	values, size := chunk.Values{Type: t.Elem()}, t.Elem().Size()
	root := &jsonscan.Node{Each: &jsonscan.Node{Role: jsonscan.Wanted}}
	var idle []*jsonscan.Scanner
	return func(p unsafe.Pointer, value []byte, _ bool) error {
		if value[0] == 'n' && t.Kind() == reflect.Slice {
			*(*chunk.Slice)(p) = chunk.Slice{}
		}
		if value[0] != '[' {
			return unlessNull(value, "an array")
		}
		if len(idle) == 0 {
			idle = append(idle, new(jsonscan.Scanner))
		}
		s := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		defer func() { idle = append(idle, s) }()
		s.Scan(value, root)
		var list chunk.Slice
		if t.Kind() == reflect.Slice {
			list = values.Slice(len(s.Hits))
			*(*chunk.Slice)(p) = list
		} else {
			reflect.NewAt(t, p).Elem().SetZero()
			list = chunk.Slice{Data: p, Len: min(t.Len(), len(s.Hits))}
		}
		for i, hit := range s.Hits[:list.Len] {
			item := value[hit.Start:hit.End]
			if err := element(list.At(i, size), item, s.ASCII && !hit.Escaped); err != nil {
				return elementMismatch(i, item, err)
			}
		}
		return nil
	}
}

func elementMismatch(i int, item []byte, err error) error {
	if _, inner := errors.AsType[fieldError](err); inner {
		return fieldError{fmt.Errorf("in element %d: %w", i, err)}
	}
	return fieldError{fmt.Errorf("element %d is %.60s, which is not %w", i, item, err)}
}

// holdsRows reports whether encoding/json would read a type otherwise than mrt writes it.
func holdsRows(t reflect.Type) bool {
	for depth := 0; depth < 8 && !tags.IsBytes(t) && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map}, t.Kind()); depth++ {
		t = t.Elem()
	}
	return !readsOwnJSON(t) && (t.Kind() == reflect.Struct || tags.IsBytes(t) || tags.IsFloat(t))
}

func (b *Binder) jsonMap(t reflect.Type, layout string) (jsonSetter, error) {
	setKey := b.scalar(t.Key(), "")
	if setKey == nil {
		return nil, fmt.Errorf("%s cannot be read: its keys must be strings or numbers", t)
	}
	setName := b.quoted(setKey)
	element, err := b.jsonValue(t.Elem(), layout)
	return func(p unsafe.Pointer, value []byte, _ bool) (err error) {
		m := reflect.NewAt(t, p).Elem()
		if value[0] != '{' {
			m.SetZero()
			return unlessNull(value, "an object")
		}
		if m.IsNil() {
			m.Set(reflect.MakeMap(t))
		}
		var key reflect.Value
		new(jsonscan.Scanner).Items(value, func(item []byte) bool {
			if !key.IsValid() {
				key = reflect.New(t.Key())
				err = setName(key.UnsafePointer(), item, false)
				return err == nil
			}
			e := reflect.New(t.Elem())
			err = element(e.UnsafePointer(), item, false)
			m.SetMapIndex(key.Elem(), e.Elem())
			key = reflect.Value{}
			return err == nil
		})
		return err
	}, err
}
