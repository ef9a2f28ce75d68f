package rowin

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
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
	slots    []slot      // by the number in a hit
	usual    []usualSlot // likewise
	required int
	strings  *chunk.Bytes
	idle     []*scan // a type that refers to itself needs one for each level
}

// A slot is a field, or a path that leads to fields and so has no setter.
type slot struct {
	tags.Field
	set  jsonSetter
	next int32 // another field with the same path, or 0
}

// A usualSlot is what the inner loop needs of a slot.
type usualSlot struct {
	offset uintptr
	usualType
	required uint64 // the slot's bit, if it is
}

type scan struct {
	jsonscan.Scanner
	seenIn []uint64 // for each slot, the last round that gave it a value
	round  uint64
	found  int // required fields, in this round
}

func (b *Binder) planObject(o *object, fields []tags.Field) error {
	o.root, o.slots = jsonscan.Node{FoldCase: true, Role: jsonscan.Parent}, []slot{{}}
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
	o.strings, o.usual = &b.bytes, make([]usualSlot, len(o.slots))
	for i, s := range o.slots {
		if s.set != nil && s.next == 0 && !s.Quoted && (s.Optional || i < 64) {
			o.usual[i] = usualSlot{offset: s.Offset, usualType: usualTypeOf(s.Type)}
			if !s.Optional {
				o.usual[i].required = 1 << i
			}
		}
	}
	return nil
}

var errNotJSON = errors.New("JSON")

// fillFromJSON checks each record in the scan that finds its fields.
func (b *Binder) fillFromJSON() {
	s, root := b.json.borrow(), &b.json.root
	defer b.json.giveBack(s)
	if len(b.data) == 0 {
		root = nil
	}
	for i := range b.records {
		r := &b.records[i]
		if r.Bad {
			continue
		}
		*b.position = r.Position
		line := b.cutter.Bytes[r.Start:r.End]
		if !s.Scan(line, root) {
			b.drop(i, call.Malformed(jsonscan.Explain(line)))
		} else if root != nil {
			if err := b.json.store(s, line, b.field(i, 0)); err != nil {
				b.drop(i, err)
			}
		}
	}
}

func (o *object) borrow() *scan {
	if len(o.idle) == 0 {
		return &scan{seenIn: make([]uint64, len(o.slots))}
	}
	s := o.idle[len(o.idle)-1]
	o.idle = o.idle[:len(o.idle)-1]
	return s
}

func (o *object) giveBack(s *scan) { o.idle = append(o.idle, s) }

func (o *object) decode(text []byte, p unsafe.Pointer) error {
	s := o.borrow()
	err := errNotJSON
	if s.Scan(text, &o.root) {
		err = o.store(s, text, p)
	}
	o.giveBack(s)
	return err
}

// store takes the hits in turn, so that the last of a repeated key wins.
func (o *object) store(s *scan, text []byte, p unsafe.Pointer) error {
	var seen uint64 // the required slots that storeUsual has set
	s.round, s.found = s.round+1, 0
	for hits := s.Hits; len(hits) > 0; hits = hits[1:] {
		if hits, seen = o.storeUsual(hits, s.ASCII, text, p, seen); len(hits) == 0 {
			break
		}
		if err := o.set(s, &hits[0], text[hits[0].Start:hits[0].End], p); err != nil {
			return err
		}
	}
	if bits.OnesCount64(seen) == o.required {
		return nil
	}
	for ; seen != 0; seen &= seen - 1 {
		s.note(int32(bits.TrailingZeros64(seen)))
	}
	for i := 0; s.found < o.required; i++ {
		if f := &o.slots[i]; f.set != nil && !f.Optional && s.seenIn[i] != s.round {
			return fieldError{missing(f.Field, "missing or null")}
		}
	}
	return nil
}

// storeUsual returns the hits from the first on that needs a setter.
func (o *object) storeUsual(hits []jsonscan.Hit, ascii bool, text []byte, p unsafe.Pointer, seen uint64) ([]jsonscan.Hit, uint64) {
	for i := range hits {
		hit := &hits[i]
		f := &o.usual[hit.Slot]
		switch f.usualType {
		case usualInt:
			w, short := wordOf(text[hit.Start:hit.End])
			if !short || otherThanDigits(w) != 0 {
				return hits[i:], seen
			}
			*(*uint64)(unsafe.Add(p, f.offset)) = valueOf(w)
		case usualString:
			if !ascii || hit.Escaped || text[hit.Start] != '"' {
				return hits[i:], seen
			}
			*(*string)(unsafe.Add(p, f.offset)) = o.strings.String(text[hit.Start+1 : hit.End-1])
		case usualFloat:
			number, short := shortDecimal(text[hit.Start:hit.End])
			if !short {
				return hits[i:], seen
			}
			*(*float64)(unsafe.Add(p, f.offset)) = number
		default:
			return hits[i:], seen
		}
		seen |= f.required
	}
	return nil, seen
}

// set gives a value to the setters of its fields.
func (o *object) set(s *scan, hit *jsonscan.Hit, value []byte, p unsafe.Pointer) error {
	isNull := value[0] == 'n'
	if o.slots[hit.Slot].set == nil && !isNull {
		return notAnObject(o.slots[hit.Slot], value)
	}
	for i := hit.Slot; o.slots[i].set != nil; i = o.slots[i].next {
		f := &o.slots[i]
		if err := f.set(unsafe.Add(p, f.Offset), value, s.ASCII && !hit.Escaped); err != nil {
			return jsonMismatch(f.Field, value, err)
		}
		// Go writes an empty slice or map as null.
		if !f.Optional && (!isNull || isNilable(f.Type)) {
			s.note(i)
		}
	}
	return nil
}

// note counts a required field that has been given a value.
func (s *scan) note(slot int32) {
	if s.seenIn[slot] != s.round {
		s.seenIn[slot] = s.round
		s.found++
	}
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
