package rowin

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/tags"
)

// itemFiller returns the filler of a list's elements, or of a map's values.
func (b *Binder) itemFiller(f tags.Form, from *column.Type) filler {
	ifNull := errNull
	if t := f.Type; t.Kind() == reflect.Pointer || tags.IsNilable(t) || tags.StandsForNull(t) {
		ifNull = nil
	}
	return nullable(b.filler(f, from), ifNull)
}

func (b *Binder) listFiller(f tags.Form, from *column.Type) filler {
	t, item := f.Type, &from.Parts[0]
	values, fill := chunk.Values{Type: t.Elem()}, b.itemFiller(f.Elem(), item)
	return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
		first, end := v.Span(row)
		to := destination{p, t.Elem().Size(), end - first}
		if t.Kind() == reflect.Slice {
			*(*chunk.Slice)(p) = values.Slice(to.n)
			to.first = (*chunk.Slice)(p).Data
		} else if to.n != t.Len() {
			return wrongLength(t.Len(), to.n)
		}
		if done, err := fill(&v.Parts[0], first, to); err != nil {
			return itemMismatch(fmt.Sprint("element ", done), shown(item, &v.Parts[0], first+done), err)
		}
		return nil
	})
}

// mapFiller fills a Go map from a map, or from the members of a struct. It returns nil if the map's keys cannot be read from text.
func (b *Binder) mapFiller(f tags.Form, from *column.Type) filler {
	t, setEntry := f.Type, b.entrySetter(f.Type)
	if setEntry == nil {
		return nil
	}
	var fills []filler
	for i := range from.Parts {
		fills = append(fills, b.itemFiller(f.Elem(), &from.Parts[i]))
	}
	var name []byte
	put := func(m reflect.Value, v *column.Vector, part, row int) error {
		return setEntry(m, name, func(p unsafe.Pointer) error {
			if _, err := fills[part](&v.Parts[part], row, one(p)); err != nil {
				return itemMismatch(fmt.Sprintf("the value of %.60q", name), shown(&from.Parts[part], &v.Parts[part], row), err)
			}
			return nil
		})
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

// membersOf lists a struct's members and, depth first, those of the structs among them. A route has the index of each on the way.
func membersOf(t *column.Type) (routes [][]int, columns []names.Column) {
	for i := range t.Parts {
		part := &t.Parts[i]
		isOpen := part.Kind != column.Struct || part.Meaning == column.Interval
		routes, columns = append(routes, []int{i}), append(columns, names.Column{Path: []string{part.Name}, Open: isOpen})
		if isOpen {
			continue
		}
		innerRoutes, inner := membersOf(part)
		for k, c := range inner {
			c.Path = slices.Insert(c.Path, 0, part.Name)
			routes, columns = append(routes, slices.Insert(innerRoutes[k], 0, i)), append(columns, c)
		}
	}
	return routes, columns
}

func typeAt(t *column.Type, route []int) *column.Type {
	for _, i := range route {
		t = &t.Parts[i]
	}
	return t
}

// structFiller returns nil if a field's path leads into a map or into JSON, or matches several members. The struct is then read by
// way of JSON.
func (b *Binder) structFiller(t reflect.Type, from *column.Type) filler {
	fields, _ := flatten(t) // New has checked the type
	wanted := namesOf(fields)
	routes, columns := membersOf(from)
	var fills []columnField
	for i, f := range fields {
		switch at, further, err := wanted[i].Find(wanted, columns); {
		case err != nil || further != nil:
			return nil
		case at >= 0:
			offset, fill := b.fieldFiller(f, typeAt(from, routes[at]))
			fills = append(fills, columnField{offset: offset, fill: along(routes[at], fill, ifNull(f))})
		case !f.Optional:
			return eachRow(func(*column.Vector, int, unsafe.Pointer) error { return fieldError{missing(f, "missing")} })
		}
	}
	return func(v *column.Vector, row int, to destination) (_ int, failure error) {
		for _, f := range fills {
			if done, err := f.fill(v, row, destination{unsafe.Add(to.first, f.offset), to.stride, to.n}); err != nil {
				to.n, failure = done, err
			}
		}
		return to.n, failure
	}
}

// along returns a filler that reads the member at the end of a route.
func along(route []int, fill filler, ifNull error) filler {
	if len(route) > 1 {
		fill = nullable(along(route[1:], fill, ifNull), ifNull)
	}
	return func(v *column.Vector, row int, to destination) (int, error) { return fill(&v.Parts[route[0]], row, to) }
}
