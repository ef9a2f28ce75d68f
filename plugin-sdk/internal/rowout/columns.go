package rowout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
)

// An adder adds what is at p to a vector, as its next row.
type adder func(out *column.Vector, p unsafe.Pointer)

// columnOfRow returns the column of a whole row. A row that is not a struct is wrapped in one, as the field "value".
func columnOfRow(row *valuePlan) (column.Type, adder, error) {
	t, add, err := columnOf(row, nil)
	if t.Kind == column.Struct && !t.Optional {
		return t, add, err
	}
	t.Name = "value"
	return column.Type{Kind: column.Struct, Parts: []column.Type{t}}, func(out *column.Vector, p unsafe.Pointer) {
		add(&out.Parts[0], p)
		out.Len++
	}, err
}

func columnOf(v *valuePlan, above []*valuePlan) (column.Type, adder, error) {
	if slices.Contains(above, v) {
		return column.Type{}, nil, fmt.Errorf("%s holds itself, which Parquet cannot: write it as JSON Lines", v.typ)
	}
	above = append(above, v)
	switch {
	case v.scalarPlan != nil:
		return v.column, v.add, nil
	case v.inner != nil:
		return optionalColumn(v, above)
	case v.element != nil:
		return listColumn(v, above)
	}
	// Only a Rest may turn out to have no columns, and a struct in Parquet needs one.
	if len(v.fields) == 0 && v.mayBeEmpty {
		none := column.Type{Name: "value", Kind: column.Text, Optional: true}
		return column.Type{Kind: column.Struct, Parts: []column.Type{none}}, func(out *column.Vector, _ unsafe.Pointer) {
			none.AddNull(&out.Parts[0])
			out.Len++
		}, nil
	}
	return structColumn(nest(v.fields), above)
}

func optionalColumn(v *valuePlan, above []*valuePlan) (column.Type, adder, error) {
	t, add, err := columnOf(v.inner, above)
	t.Optional = t.Optional || v.nullable
	return t, func(out *column.Vector, p unsafe.Pointer) {
		if target := v.reach(p); target != nil {
			add(out, target)
			return
		}
		t.AddNull(out)
	}, err
}

func listColumn(v *valuePlan, above []*valuePlan) (column.Type, adder, error) {
	element, add, err := columnOf(v.element, above)
	t := column.Type{Kind: column.List, Parts: []column.Type{element}}
	if v.named {
		t = column.Type{Kind: column.Map, Parts: []column.Type{{Kind: column.Text}, element}}
	}
	// One closure serves every row. One that captured the vector would be allocated for each.
	var parts []column.Vector
	addItem := func(name []byte, p unsafe.Pointer) {
		if v.named {
			parts[0].Bytes = append(parts[0].Bytes, name...)
			endUTF8(&parts[0])
		}
		add(&parts[len(parts)-1], p)
	}
	return t, func(out *column.Vector, p unsafe.Pointer) {
		parts = out.Parts
		v.each(p, addItem)
		out.EndItems()
	}, err
}

func structColumn(members []jsonMember, above []*valuePlan) (t column.Type, _ adder, err error) {
	if len(members) == 0 {
		return t, nil, errors.New(`a struct with no fields cannot go into Parquet: tag it "-"`)
	}
	t.Kind = column.Struct
	adders, offsets := make([]adder, len(members)), make([]uintptr, len(members))
	for i, m := range members {
		var part column.Type
		if m.field == nil {
			part, adders[i], err = structColumn(m.members, above)
		} else {
			part, adders[i], err = columnOf(m.field.valuePlan, above)
			offsets[i] = m.field.offset
		}
		part.Name = m.name
		if slices.ContainsFunc(t.Parts, func(other column.Type) bool { return other.Name == m.name }) {
			err = cmp.Or(err, fmt.Errorf("two fields are named %q: rename one, or give it a tag", m.name))
		}
		if err != nil {
			return t, nil, err
		}
		t.Parts = append(t.Parts, part)
	}
	return t, func(out *column.Vector, p unsafe.Pointer) {
		for i, add := range adders {
			add(&out.Parts[i], unsafe.Add(p, offsets[i]))
		}
		out.Len++
	}, nil
}

// endUTF8 ends the text that has been appended to out.Bytes as one row. It refuses invalid UTF-8, for which readers of
// Parquet would refuse the whole file.
func endUTF8(out *column.Vector) {
	checkUTF8(out.Bytes[out.Offsets[out.Len]:])
	out.EndText()
}
