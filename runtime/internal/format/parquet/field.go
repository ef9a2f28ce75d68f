package parquet

import (
	"bytes"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// A field is what a typed row reads at one path.
type field struct {
	column.Type
	shape *shape // nil if the file has no such column
	steps []step // lead on from the shape's vector
}

// A step makes a vector from another. One that writes text stops after the row that fills the room, and so may give fewer rows.
type step func(v *column.Vector, room int) column.Vector

func (f *field) vector(rows, room int) column.Vector {
	if f.shape == nil {
		return column.Vector{Len: rows}
	}
	v := f.shape.vector(rows)
	for _, step := range f.steps {
		v = step(&v, room)
	}
	return v
}

func (r *reader) fieldAt(root *node, name wire.FieldName) field {
	dotted := strings.Join(name.Path, ".")
	n, path := root, name.Path
	for len(path) > 0 && n.isStruct() {
		alias := name.Alias
		if len(path) > 1 {
			alias = ""
		}
		if child := n.child(path[0], alias); child != nil {
			n, path = child, path[1:]
			continue
		}
		// The name may be flattened, as those of CSV are.
		n, path = n.child(strings.Join(path, "."), ""), nil
		if n == nil {
			return field{Type: column.Type{Name: dotted, Kind: column.Absent}}
		}
	}
	s := r.shapeOf(n, place{})
	f := field{Type: s.Type, shape: s}
	switch {
	case n == root:
		f.Type, f.steps = column.Type{Kind: column.Text}, []step{printRows(s.Parts)}
	case len(path) > 0 && s.Kind != column.Map && s.Kind != column.JSON:
		panic(textscan.Misfit(-1, "the row reads %q, and the column %q is no struct or map for that path to lead into; read the column itself", dotted, n.Name))
	case len(path) > 0:
		f.follow(path)
	}
	f.Name = dotted
	return f
}

// follow adds the steps of a path that leads on through values. Where it leads nowhere, the field is null.
func (f *field) follow(path []string) {
	for len(path) > 0 {
		var names []string
		for _, part := range f.Parts {
			names = append(names, part.Name)
		}
		switch member := findName(names, path[0], ""); {
		case f.Kind == column.Map:
			f.Type, f.steps, path = f.Parts[1], append(f.steps, lookUp(f.Parts[0], path[0])), path[1:]
		case f.Kind == column.Struct && member >= 0:
			f.Type, f.steps, path = f.Parts[member], append(f.steps, memberAt(member)), path[1:]
		case f.Kind == column.JSON:
			f.steps, f.Excerpt, path = append(f.steps, excerpts(path)), true, nil
		default:
			f.Type, f.steps, path = column.Type{Kind: column.JSON}, append(f.steps, nulls), nil
		}
	}
	f.Optional = true
}

func nulls(v *column.Vector, _ int) column.Vector {
	return column.Vector{Len: v.Len, Valid: make([]byte, v.Len), Offsets: make([]uint32, v.Len+1)}
}

func memberAt(member int) step {
	return func(v *column.Vector, _ int) column.Vector {
		rows := make([]int, v.Len)
		for row := range rows {
			rows[row] = row
			if v.IsNull(row) {
				rows[row] = -1
			}
		}
		return v.Parts[member].Pick(rows)
	}
}

// lookUp finds a key as it is spelt in JSON: exactly if it can, or else in any letter case. Of equal keys it takes the last.
func lookUp(keyType column.Type, name string) step {
	wanted, isText := []byte(name), keyType.Kind == column.Text || keyType.Kind == column.Bytes
	var printed []byte
	return func(v *column.Vector, _ int) column.Vector {
		keys, items := &v.Parts[0], make([]int, v.Len)
		for row := range items {
			items[row] = -1
			exact := false
			for item, end := v.Span(row); item < end; item++ {
				var key []byte
				if isText {
					key = keys.Text(item)
				} else {
					printed = keyType.AppendJSON(printed[:0], keys, item, true)
					key = bytes.Trim(printed, `"`)
				}
				if same := bytes.Equal(key, wanted); same || !exact && bytes.EqualFold(key, wanted) {
					items[row], exact = item, same
				}
			}
		}
		return v.Parts[1].Pick(items)
	}
}

// excerpts finds a path in each document of a column of JSON.
func excerpts(path []string) step {
	root := &jsonscan.Node{FoldCase: true}
	wanted := root
	for _, name := range path {
		wanted = wanted.Member(name)
	}
	wanted.Role = jsonscan.Wanted
	var scanner jsonscan.Scanner
	var out column.Vector
	return func(v *column.Vector, room int) column.Vector {
		valid := out.Valid[:0]
		empty(&out)
		for row := 0; row < v.Len && len(out.Bytes) <= room; row++ {
			var value []byte
			if !v.IsNull(row) && scanner.Scan(v.Text(row), root) && len(scanner.Hits) > 0 {
				last := scanner.Hits[len(scanner.Hits)-1]
				value = v.Text(row)[last.Start:last.End]
			}
			addText(&out, value)
			if len(value) == 0 || value[0] == 'n' {
				valid = append(valid, 0)
			} else {
				valid = append(valid, 1)
			}
		}
		out.Valid = valid
		return out
	}
}

func printRows(types []column.Type) step {
	var out column.Vector
	return func(v *column.Vector, room int) column.Vector {
		empty(&out)
		for row := 0; row < v.Len && len(out.Bytes) <= room; row++ {
			out.Bytes = column.AppendObject(out.Bytes, types, v.Parts, row, false)
			endText(&out)
		}
		return out
	}
}
