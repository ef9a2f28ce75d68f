package rowin

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A columnPlan holds which column fills each field.
type columnPlan struct {
	fields []columnField
	raw    int // the column of whole records, if the row wants those
}

type columnField struct {
	offset uintptr
	column int
	fill   filler
}

// A target is some places that lie at equal distances: a field of several rows, or the elements of a slice.
type target struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

func one(p unsafe.Pointer) target { return target{first: p, n: 1} }

func (to target) at(i int) unsafe.Pointer { return unsafe.Add(to.first, uintptr(i)*to.stride) }

// part returns n of the places, from the ith on.
func (to target) part(i, n int) target { return target{to.at(i), to.stride, n} }

// A filler fills a target from a vector's rows, starting with one. It stops at a value that does not fit,
// and returns how many came before it. Its error is like a [setter]'s.
type filler func(v *column.Vector, from int, to target) (done int, err error)

// planColumns goes by the names, since a replayed record may be from before the row's type was changed.
func (b *Binder) planColumns(layout *wire.Layout) error {
	named := func(path []string) int {
		return slices.IndexFunc(layout.Fields, func(name wire.FieldName) bool { return slices.Equal(name.Path, path) })
	}
	b.columns = columnPlan{raw: named(nil)}
	if at := slices.IndexFunc(b.context, func(f contextField) bool { return f.Source == tags.Raw }); at >= 0 && b.columns.raw < 0 {
		return fmt.Errorf("the record was read before the row had %s: submit the job again", label(b.context[at].Field))
	}
	for i, f := range b.data {
		at := i // two fields may have one path, and different aliases
		if i >= len(layout.Fields) || !slices.Equal(layout.Fields[i].Path, f.Path) {
			at = named(f.Path)
		}
		switch {
		case at < 0:
			return fmt.Errorf("the record was read before the row had %s: submit the job again", label(f))
		case layout.Types[at].Kind != column.Absent:
			b.columns.fields = append(b.columns.fields, columnField{f.Offset, at, b.fieldFiller(f, &layout.Types[at])})
		case !f.Optional:
			return missing(f, fmt.Sprintf("not among the file's columns %.80q", layout.Columns))
		}
	}
	return nil
}

func (b *Binder) fillFromColumns() {
	records := b.records
	for _, f := range b.columns.fields {
		for i := 0; i < len(records); {
			if records[i].Bad {
				i++
				continue
			}
			n := len(records) - i
			if b.callsUserCode {
				n, *b.position = 1, records[i].Position
			} else if len(b.dropped) > 0 {
				for n = 1; i+n < len(records) && !records[i+n].Bad; {
					n++
				}
			}
			done, err := f.fill(&b.cutter.Vectors[f.column], int(records[i].Start), target{b.field(i, f.offset), b.size, n})
			if i += done; err != nil {
				b.drop(i, err)
			}
		}
	}
}

// fieldFiller returns a filler whose errors name its field.
func (b *Binder) fieldFiller(f tags.Field, from *column.Type) filler {
	fill := b.filler(f, from)
	return nullable(func(v *column.Vector, row int, to target) (int, error) {
		done, err := fill(v, row, to)
		if err != nil {
			err = jsonMismatch(f, from.AppendJSON(nil, v, row+done, false), err)
		}
		return done, err
	}, ifNull(f))
}

// ifNull returns the error of a field whose value is null, if that is one.
func ifNull(f tags.Field) error {
	if f.Optional || isNilable(f.Type) {
		return nil
	}
	return fieldError{missing(f, "null")}
}

// nullable gives fill only the rows that are not null. The others stay zero, unless there is an error for them.
//
//go:noinline
func nullable(fill filler, ifNull error) filler {
	return func(v *column.Vector, from int, to target) (int, error) {
		if len(v.Valid) == 0 {
			return fill(v, from, to)
		}
		valid := v.Valid[from:][:to.n]
		for i := 0; i < len(valid); i++ {
			n := bytes.IndexByte(valid[i:], 0)
			if n < 0 {
				n = len(valid) - i
			}
			if n > 0 {
				done, err := fill(v, from+i, to.part(i, n))
				if i += done; err != nil {
					return i, err
				}
			}
			if i < len(valid) && ifNull != nil {
				return i, ifNull
			}
		}
		return to.n, nil
	}
}

// eachRow returns the filler that fills one place at a time.
//
//go:noinline
func eachRow(fill func(v *column.Vector, row int, p unsafe.Pointer) error) filler {
	return func(v *column.Vector, from int, to target) (int, error) {
		for i := range to.n {
			if err := fill(v, from+i, to.at(i)); err != nil {
				return i, err
			}
		}
		return to.n, nil
	}
}

// filler chooses how values that are not null fill a field's type.
func (b *Binder) filler(f tags.Field, from *column.Type) filler {
	var fill filler
	switch t := f.Type; {
	case t.Kind() == reflect.Pointer:
		f.Type = t.Elem()
		values, fillTarget := chunk.Values{Type: f.Type}, b.filler(f, from)
		return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
			*(*unsafe.Pointer)(p) = values.Take(1)
			_, err := fillTarget(v, row, one(*(*unsafe.Pointer)(p)))
			return err
		})
	case readsOwnJSON(t), from.Excerpt:
	case unmarshalsItself(t), len(from.Parts) == 0:
		fill = b.scalarFiller(f, from)
	case from.Kind == column.List && !tags.IsBytes(t) && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		fill = b.listFiller(f, from)
	case from.Kind != column.List && t.Kind() == reflect.Map:
		fill = b.mapFiller(f, from)
	case from.Kind == column.Struct && tags.IsRecord(t):
		fill = b.structFiller(t, from)
	}
	if fill == nil {
		return b.asJSON(f, from)
	}
	return fill
}

// asJSON takes a value as the field would take its JSON. That is for the types which are defined by JSON, and gives the errors of the others.
func (b *Binder) asJSON(f tags.Field, from *column.Type) filler {
	set, _ := b.jsonValue(f.Type, f.Layout) // New has checked the type
	if f.Quoted && isText(from) {
		set = b.inString(set, f.Optional)
	}
	var text []byte
	return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
		text = from.AppendJSON(text[:0], v, row, true)
		return set(p, text, false)
	})
}

func (b *Binder) listFiller(f tags.Field, from *column.Type) filler {
	t, item := f.Type, &from.Parts[0]
	values, fill := chunk.Values{Type: t.Elem()}, nullable(b.filler(tags.Field{Type: t.Elem(), Layout: f.Layout}, item), nil)
	return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
		first, end := v.Span(row)
		to := target{p, t.Elem().Size(), end - first}
		if t.Kind() == reflect.Array {
			to.n = min(to.n, t.Len())
		} else {
			*(*chunk.Slice)(p) = values.Slice(to.n)
			to.first = (*chunk.Slice)(p).Data
		}
		if done, err := fill(&v.Parts[0], first, to); err != nil {
			return elementMismatch(done, item.AppendJSON(nil, &v.Parts[0], first+done, false), err)
		}
		return nil
	})
}

// mapFiller takes a map, or the members of a struct. It returns nil if the keys have no text.
func (b *Binder) mapFiller(f tags.Field, from *column.Type) filler {
	t := f.Type
	setKey := b.scalar(t.Key(), "")
	if setKey == nil {
		return nil
	}
	var fills []filler
	for i := range from.Parts {
		fills = append(fills, nullable(b.filler(tags.Field{Type: t.Elem(), Layout: f.Layout}, &from.Parts[i]), nil))
	}
	key, value := reflect.New(t.Key()), reflect.New(t.Elem())
	var name []byte
	put := func(m reflect.Value, v *column.Vector, part, row int) error {
		key.Elem().SetZero()
		value.Elem().SetZero()
		if err := setKey(key.UnsafePointer(), name); err != nil {
			return fieldError{fmt.Errorf("the key %.60q is not %w", name, err)}
		}
		if _, err := fills[part](&v.Parts[part], row, one(value.UnsafePointer())); err != nil {
			return fieldError{fmt.Errorf("the value of %.60q is %.60s, which is not %w", name, from.Parts[part].AppendJSON(nil, &v.Parts[part], row, false), err)}
		}
		m.SetMapIndex(key.Elem(), value.Elem())
		return nil
	}
	return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) (err error) {
		m := reflect.NewAt(t, p).Elem()
		m.Set(reflect.MakeMap(t))
		if from.Kind == column.Struct {
			for part := 0; part < len(from.Parts) && err == nil; part++ {
				name = append(name[:0], from.Parts[part].Name...)
				err = put(m, v, part, row)
			}
			return err
		}
		for entry, end := v.Span(row); entry < end && err == nil; entry++ {
			name = appendText(name[:0], &from.Parts[0], &v.Parts[0], entry)
			err = put(m, v, 1, entry)
		}
		return err
	})
}

// structFiller returns nil if a field's path leads on into a map or into JSON.
func (b *Binder) structFiller(t reflect.Type, from *column.Type) filler {
	fields, _ := flatten(t, tags.Field{}) // New has checked the type
	fills := make([]filler, len(fields))
	for i, f := range fields {
		if fills[i] = b.memberFiller(f, f.Path, from); fills[i] == nil {
			return nil
		}
	}
	return func(v *column.Vector, row int, to target) (_ int, failure error) {
		for i, fill := range fills {
			if done, err := fill(v, row, target{unsafe.Add(to.first, fields[i].Offset), to.stride, to.n}); err != nil {
				to.n, failure = done, err
			}
		}
		return to.n, failure
	}
}

// memberFiller fills a field from what is left of its path in a struct.
func (b *Binder) memberFiller(f tags.Field, path []string, from *column.Type) filler {
	if from.Kind != column.Struct {
		return nil
	}
	at := slices.IndexFunc(from.Parts, func(member column.Type) bool { return member.Name == path[0] })
	if at < 0 {
		at = slices.IndexFunc(from.Parts, func(member column.Type) bool {
			return strings.EqualFold(member.Name, path[0]) || len(path) == 1 && f.Alias != "" && strings.EqualFold(member.Name, f.Alias)
		})
	}
	var fill filler
	switch {
	case at < 0:
		return eachRow(func(*column.Vector, int, unsafe.Pointer) error {
			if f.Optional {
				return nil
			}
			return fieldError{missing(f, "missing")}
		})
	case len(path) == 1:
		fill = b.fieldFiller(f, &from.Parts[at])
	default:
		if fill = b.memberFiller(f, path[1:], &from.Parts[at]); fill == nil {
			return nil
		}
		fill = nullable(fill, ifNull(f))
	}
	return func(v *column.Vector, row int, to target) (int, error) { return fill(&v.Parts[at], row, to) }
}
