package rowin

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A jsonSetter stores a valid JSON value. If plain is set, a string is known to need no unquoting.
type jsonSetter func(p unsafe.Pointer, value []byte, plain bool) error

// An object reads JSON objects into a struct.
type object struct {
	root     jsonscan.Node
	slots    []slot // by the number in a hit
	required int
	bytes    *chunk.Bytes
	idle     []*scan // a type that refers to itself needs one for each level
}

// A slot is a field, or a path that leads to fields and so has no setter.
type slot struct {
	tags.Field
	set   jsonSetter
	usual usualType
	next  int32 // another field with the same path, or 0
}

type scan struct {
	jsonscan.Scanner
	seenIn []uint64 // for each slot, the last round that gave it a value
	round  uint64
}

func (b *Binder) planObject(o *object, fields []tags.Field) error {
	o.root, o.slots = jsonscan.Node{FoldCase: true, Role: jsonscan.Parent}, []slot{{}}
	o.bytes = &b.bytes
	add := func(n *jsonscan.Node, role jsonscan.Role, s slot) {
		n.Role, n.Slot = role, int32(len(o.slots))
		o.slots = append(o.slots, s)
	}
	for _, f := range fields {
		parent, n := &o.root, &o.root
		for i, name := range f.Path {
			parent, n = n, n.Member(name)
			if n.Role == jsonscan.Unwanted && i < len(f.Path)-1 {
				add(n, jsonscan.Parent, slot{Field: tags.Field{GoName: f.GoName, Path: f.Path[:i+1]}})
			}
		}
		set, err := b.jsonValue(f.Type, f.Layout)
		if err != nil {
			return fmt.Errorf("field %s: %w", f.GoName, err)
		}
		if f.Quoted {
			set = b.inString(set, f.Optional)
		}
		s := slot{Field: f, set: set}
		if !f.Quoted {
			s.usual = usualTypeOf(f.Type)
		}
		if n.Role == jsonscan.Wanted {
			s.next = n.Slot
		}
		add(n, jsonscan.Wanted, s)
		if f.Alias != "" && !strings.EqualFold(f.Alias, f.Path[len(f.Path)-1]) {
			parent.Alias(f.Alias, n)
		}
		if !f.Optional {
			o.required++
		}
	}
	return nil
}

var errNotJSON = errors.New("JSON")

// fillFromJSON checks each record in the scan that finds its fields.
func (b *Binder) fillFromJSON() {
	for i := range b.records {
		r := &b.records[i]
		if r.Bad {
			continue
		}
		*b.position = r.Position
		line := b.cutter.Bytes[r.Start:r.End]
		var err error
		if len(b.data) > 0 {
			err = b.json.decode(line, b.field(i, 0))
		} else if !b.scanner.Scan(line, nil) {
			err = errNotJSON
		}
		if err == nil {
			continue
		}
		if errors.Is(err, errNotJSON) {
			err = call.Malformed(jsonscan.Explain(line))
		}
		b.drop(i, err)
	}
}

func (o *object) decode(text []byte, p unsafe.Pointer) error {
	if len(o.idle) == 0 {
		o.idle = append(o.idle, &scan{seenIn: make([]uint64, len(o.slots))})
	}
	s := o.idle[len(o.idle)-1]
	o.idle = o.idle[:len(o.idle)-1]
	err := errNotJSON
	if s.Scan(text, &o.root) {
		err = o.store(s, text, p)
	}
	o.idle = append(o.idle, s)
	return err
}

// store takes the hits in turn, so that the last of a repeated key wins.
func (o *object) store(s *scan, text []byte, p unsafe.Pointer) error {
	s.round++
	found := 0
	for _, hit := range s.Hits {
		value := text[hit.Start:hit.End]
		isNull := value[0] == 'n'
		if o.slots[hit.Slot].set == nil && !isNull {
			return notAnObject(o.slots[hit.Slot], value)
		}
		for i := hit.Slot; o.slots[i].set != nil; i = o.slots[i].next {
			f := &o.slots[i]
			to, plain := unsafe.Add(p, f.Offset), s.ASCII && !hit.Escaped
			if f.usual == usualString && plain && value[0] == '"' {
				*(*string)(to) = o.bytes.String(value[1 : len(value)-1])
			} else if !f.usual.setNumber(to, value) {
				if err := f.set(to, value, plain); err != nil {
					return jsonMismatch(f.Field, value, err)
				}
			}
			// Go writes an empty slice or map as null.
			if !f.Optional && s.seenIn[i] != s.round && (!isNull || isNilable(f.Type)) {
				s.seenIn[i] = s.round
				found++
			}
		}
	}
	for i := 0; found < o.required; i++ {
		if f := &o.slots[i]; f.set != nil && !f.Optional && s.seenIn[i] != s.round {
			return fieldError{missing(f.Field, "missing or null")}
		}
	}
	return nil
}

// A fieldError is a whole sentence about a field, where a setter's error is part of one.
type fieldError struct{ error }

func (e fieldError) Unwrap() error { return e.error }

func notAnObject(s slot, value []byte) error {
	if s.Path == nil {
		return fieldError{fmt.Errorf("%.60s is not a JSON object", value)}
	}
	return fieldError{fmt.Errorf("%q is %.60s, and field %s needs an object there", s.Name(), value, s.GoName)}
}

func jsonMismatch(f tags.Field, value []byte, err error) error {
	if _, inner := errors.AsType[fieldError](err); inner {
		return fieldError{fmt.Errorf("in %s: %w", label(f), err)}
	}
	return fieldError{fmt.Errorf("%s is %.60s, which is not %w", label(f), value, err)}
}

func isNilable(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Interface
}

func readsOwnJSON(t reflect.Type) bool { return t != tags.Time && tags.Implements[json.Unmarshaler](t) }
