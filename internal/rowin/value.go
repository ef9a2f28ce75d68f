package rowin

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// A ValueReader fills values of any type from JSON that is no record of an input, by the same table of types. It is for one goroutine.
type ValueReader struct {
	binder *Binder
	set    jsonSetter // nil for a struct that is read as a row
}

// NewValueReader returns the reader of a type.
func NewValueReader(t reflect.Type) (*ValueReader, error) {
	if !tags.IsRecord(t) || readsOwnJSON(t) || tags.IsMessage(t) {
		b := &Binder{Warnings: map[string]string{}, objects: map[reflect.Type]*object{}, json: new(object)}
		set, err := b.jsonValue(tags.Form{Type: t})
		return &ValueReader{binder: b, set: set}, err
	}
	b, err := New(t)
	if err != nil {
		return nil, err
	}
	if len(b.tagged) > 0 {
		return nil, fmt.Errorf("field %s of %s comes from an input's file, so a result cannot fill it: remove its tag, or keep the field with flow.Annotate", b.tagged[0].GoName, t)
	}
	b.bind(&wire.Source{JSON: true})
	return &ValueReader{binder: b}, nil
}

// Read fills the zero value at p from one valid JSON value.
func (r *ValueReader) Read(text []byte, p unsafe.Pointer) error {
	if r.set != nil {
		if err := r.set(p, text, false); errors.Is(err, errNull) {
			return errors.New("it is null: if it may be, take a pointer")
		} else if err != nil {
			return explain("it", text, err)
		}
		return nil
	}
	b := r.binder
	s := b.json.borrow()
	defer b.json.giveBack(s)
	if text[0] != '{' || !s.Scan(text, &b.json.finder.Root) {
		return errors.New("it is no JSON object: give one, or take a pointer if it may be null")
	}
	if err := b.json.store(s, text, p); err != nil {
		return err
	}
	if b.rests != nil {
		b.restsFromJSON(s, text, p)
	}
	return nil
}
