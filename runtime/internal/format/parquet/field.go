package parquet

import (
	"bytes"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/textscan"
)

// A rowField is what a typed row reads at one path.
type rowField struct {
	column.Type
	assembler  *assembler  // nil if the file has no such column
	transforms []transform // applied in order to the assembler's vector
}

// A transform makes a vector from another. One that writes text stops after the row that fills the room, and so may return fewer rows.
type transform func(v *column.Vector, room int) column.Vector

func (f *rowField) vector(rows, room int) column.Vector {
	if f.assembler == nil {
		return column.Vector{Len: rows}
	}
	v := f.assembler.vector(rows)
	for _, apply := range f.transforms {
		v = apply(&v, room)
	}
	return v
}

func (r *reader) fieldOf(n *schemaNode) rowField {
	a := r.assemblerOf(n, itemLevels{})
	return rowField{Type: a.Type, assembler: a}
}

// findField returns the field for a name. Each element of columns describes the node with the same index.
func (r *reader) findField(name names.Name, all []names.Name, nodes []*schemaNode, columns []names.Column) rowField {
	at, further, err := name.Find(all, columns)
	if err != nil {
		panic(textscan.Misfit(-1, "%v", err))
	} else if at < 0 {
		return rowField{Type: column.Type{Kind: column.Absent}}
	}
	f := r.fieldOf(nodes[at])
	switch {
	case further == nil:
	case f.Kind != column.Map && f.Kind != column.JSON:
		panic(textscan.Misfit(-1, "the row reads %q, and the column %q is no struct or map for that path to lead into; read the column itself", name, nodes[at].Name))
	default:
		f.follow(further)
	}
	return f
}

// follow adds the transforms for the rest of a path, which leads into maps, structs or JSON. Where the path leads
// nowhere, the field is null.
func (f *rowField) follow(path []string) {
	for len(path) > 0 {
		var members []string
		for _, part := range f.Parts {
			members = append(members, part.Name)
		}
		switch member, _, _ := (names.Name{Path: path[:1]}).Find(nil, names.Flat(members)); {
		case f.Kind == column.Map:
			f.Type, f.transforms, path = f.Parts[1], append(f.transforms, lookUp(f.Parts[0], path[:1])), path[1:]
		case f.Kind == column.Struct && member >= 0:
			f.Type, f.transforms, path = f.Parts[member], append(f.transforms, memberAt(member)), path[1:]
		case f.Kind == column.JSON:
			f.transforms, f.Excerpt, path = append(f.transforms, excerpts(path)), true, nil
		default:
			f.Type, f.transforms, path = column.Type{Kind: column.JSON}, append(f.transforms, nulls), nil
		}
	}
	f.Optional = true
}

func nulls(v *column.Vector, _ int) column.Vector {
	return column.Vector{Len: v.Len, Valid: make([]byte, v.Len), Offsets: make([]uint32, v.Len+1)}
}

func memberAt(member int) transform {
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

// lookUp finds in each map the value whose key, as it is spelt in JSON, best matches a name. Of equally good keys it takes the last.
func lookUp(keyType column.Type, path []string) transform {
	wanted, isText := names.Name{Path: path}, keyType.Kind == column.Text || keyType.Kind == column.Bytes
	var printed []byte
	return func(v *column.Vector, _ int) column.Vector {
		keys, items := &v.Parts[0], make([]int, v.Len)
		for row := range items {
			items[row] = -1
			best := names.Loose
			for item, end := v.Span(row); item < end; item++ {
				var key []byte
				if isText {
					key = keys.Text(item)
				} else {
					printed = keyType.AppendJSON(printed[:0], keys, item, 0)
					key = bytes.Trim(printed, `"`)
				}
				if fit := wanted.Match([]string{unsafe.String(unsafe.SliceData(key), len(key))}); fit >= best {
					items[row], best = item, fit
				}
			}
		}
		return v.Parts[1].Pick(items)
	}
}

// excerpts finds a path in each document of a column of JSON.
func excerpts(path []string) transform {
	finder := jsonscan.NewFinder([]names.Name{{Path: path}})
	var scanner jsonscan.Scanner
	var out column.Vector
	return func(v *column.Vector, room int) column.Vector {
		valid := out.Valid[:0]
		empty(&out)
		for row := 0; row < v.Len && len(out.Bytes) <= room; row++ {
			var value []byte
			if !v.IsNull(row) && scanner.Scan(v.Text(row), &finder.Root) {
				value = bestHit(finder, scanner.Hits, v.Text(row))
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

func bestHit(finder *jsonscan.Finder, hits []jsonscan.Hit, document []byte) (value []byte) {
	best := names.Loose
	for _, hit := range hits {
		for _, match := range finder.Spellings[hit.Slot].Fills {
			if match.Fit >= best {
				value, best = document[hit.Start:hit.End], match.Fit
			}
		}
	}
	return value
}
