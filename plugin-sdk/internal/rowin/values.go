package rowin

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A valueReader reads records that are values, as the rows of Parquet are.
type valueReader struct {
	layout *wire.Layout // nil while the records are text
	named  []wire.FieldName
	fields []valueField // for each of those
	json   []byte
}

// A valueField takes a value of its own kind directly, and any other as it would take that value's JSON.
type valueField struct {
	*tags.Field // nil if no field takes the value
	direct      func(p unsafe.Pointer, v wire.Value) (fits bool)
	fromJSON    jsonSetter
}

// FieldNames lists what the row needs of a record that has fields.
func (d *Decoder) FieldNames() (names []wire.FieldName) {
	for _, f := range d.data {
		names = append(names, wire.FieldName{Path: f.Path, Alias: f.Alias})
	}
	if names != nil && slices.ContainsFunc(d.context, func(f contextField) bool { return f.Source == tags.Raw }) {
		names = append(names, wire.FieldName{})
	}
	return names
}

// planValues goes by the names, since a replayed record may be from before the row's type was changed.
func (d *Decoder) planValues(layout *wire.Layout) error {
	v := &d.values
	if !reflect.DeepEqual(v.named, layout.Fields) {
		v.named, v.fields = layout.Fields, make([]valueField, len(layout.Fields))
		for i := range d.data {
			f, at := &d.data[i], 0
			for at < len(v.named) && (v.fields[at].Field != nil || !slices.Equal(v.named[at].Path, f.Path)) {
				at++
			}
			if at == len(v.named) {
				v.named = nil
				return fmt.Errorf("the record was read before the row had %s: submit the job again", label(*f))
			}
			fromJSON, _ := d.jsonValue(f.Type, f.Layout) // New has checked the type
			if f.Quoted {
				fromJSON = d.inString(fromJSON, f.Optional)
			}
			v.fields[at] = valueField{f, d.direct(f.Type), fromJSON}
		}
	}
	v.layout = layout
	return nil
}

// decodeValues also returns the whole record as JSON, if it was asked for.
func (d *Decoder) decodeValues(r *call.Record, p unsafe.Pointer) (raw []byte, err error) {
	v := &d.values
	if v.layout != r.Layout() {
		if err := d.planValues(r.Layout()); err != nil {
			return nil, call.Blameless(err)
		}
	}
	rest := r.Value
	for i := range v.fields {
		var value wire.Value
		value, rest = wire.CutValue(rest)
		switch f := &v.fields[i]; {
		case f.Field == nil:
			raw = value.Data
		case value.Kind > wire.AbsentValue:
			if at := unsafe.Add(p, f.Offset); !f.direct(at, value) {
				v.json = value.AppendJSON(v.json[:0], true)
				if err := f.fromJSON(at, v.json, false); err != nil {
					return nil, jsonMismatch(*f.Field, v.json, err)
				}
			}
		case f.Optional:
		case value.Kind == wire.AbsentValue:
			return nil, call.Blameless(missing(*f.Field, fmt.Sprintf("not among the file's columns %.80q", v.layout.Columns)))
		case !isNilable(f.Type):
			return nil, missing(*f.Field, "null")
		}
	}
	return raw, nil
}

func (d *Decoder) direct(t reflect.Type) func(unsafe.Pointer, wire.Value) bool {
	size := t.Size()
	switch kind := t.Kind(); {
	case t == tags.Time:
		return func(p unsafe.Pointer, v wire.Value) bool {
			if v.Kind != wire.TimeValue && v.Kind != wire.DateValue {
				return false
			}
			*(*time.Time)(p) = v.Time()
			return true
		}
	case kind == reflect.Pointer:
		values, target := chunk.Values{Type: t.Elem()}, d.direct(t.Elem())
		return func(p unsafe.Pointer, v wire.Value) bool {
			*(*unsafe.Pointer)(p) = values.Take(1)
			return target(*(*unsafe.Pointer)(p), v)
		}
	case readsOwnJSON(t), tags.Implements[encoding.TextUnmarshaler](t):
	case kind == reflect.String, tags.IsBytes(t):
		set := d.scalar(t, "")
		return func(p unsafe.Pointer, v wire.Value) bool {
			return (v.Kind == wire.TextValue || v.Kind == wire.LiteralValue) && set(p, v.Data) == nil
		}
	case kind == reflect.Bool:
		return func(p unsafe.Pointer, v wire.Value) bool {
			*(*bool)(p) = v.Kind == wire.TrueValue
			return v.Kind == wire.TrueValue || v.Kind == wire.FalseValue
		}
	case tags.IsSigned(t), tags.IsUnsigned(t):
		least, most := int64(math.MinInt64)>>(64-8*size), int64(math.MaxInt64)>>(64-8*size)
		if tags.IsUnsigned(t) {
			least = 0
		}
		return func(p unsafe.Pointer, v wire.Value) bool {
			if v.Kind != wire.IntValue || int64(v.Word()) < least || int64(v.Word()) > most {
				return false
			}
			chunk.SetInt(p, size, v.Word())
			return true
		}
	case kind == reflect.Float64, kind == reflect.Float32:
		return func(p unsafe.Pointer, v wire.Value) bool {
			if v.Kind != wire.Float32Value && (v.Kind != wire.FloatValue || size != 8) {
				return false
			}
			chunk.SetFloat(p, size, math.Float64frombits(v.Word()))
			return true
		}
	}
	return func(unsafe.Pointer, wire.Value) bool { return false }
}
