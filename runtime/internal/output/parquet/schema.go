package parquet

import (
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/mrt/mrt/internal/wire"
)

// A field is a shape with its place in the file.
type field struct {
	*wire.Shape
	path                   string
	definition, repetition int // the levels of a value that is present
	first, end             int // its columns
	parts                  []field
}

func (w *Writer) fieldOf(shape *wire.Shape, path string, definition, repetition int) (f field, node parquet.Node) {
	if shape.Optional {
		definition++
	}
	f = field{Shape: shape, path: path, definition: definition, repetition: repetition, first: len(w.columns)}
	add := func(part *wire.Shape, deeper int) parquet.Node {
		inner, node := w.fieldOf(part, strings.Trim(path+"."+part.Name, "."), definition+deeper, repetition+deeper)
		f.parts = append(f.parts, inner)
		return node
	}
	switch shape.Kind {
	case wire.StructShape:
		group := orderedGroup{Group: parquet.Group{}}
		for i, part := range shape.Parts {
			group.Group[part.Name] = add(&shape.Parts[i], 0)
			group.fields = append(group.fields, parquet.Group{part.Name: group.Group[part.Name]}.Fields()...)
		}
		node = group
	case wire.ListShape:
		node = parquet.List(add(&shape.Parts[0], 1))
	case wire.MapShape:
		key := add(&wire.Shape{Kind: wire.StringShape}, 1)
		node = parquet.Map(key, add(&shape.Parts[0], 1))
	default:
		node, w.columns = leafOf(shape), append(w.columns, nil)
	}
	if f.end = len(w.columns); shape.Optional {
		node = parquet.Optional(node)
	}
	return f, node
}

// An orderedGroup keeps its fields in the row's order, where the library's own would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func leafOf(shape *wire.Shape) parquet.Node {
	switch shape.Kind {
	case wire.BoolShape:
		return parquet.Leaf(parquet.BooleanType)
	case wire.IntShape:
		return parquet.Int(shape.Bits)
	case wire.UintShape:
		return parquet.Uint(shape.Bits)
	case wire.FloatShape:
		if shape.Bits == 32 {
			return parquet.Leaf(parquet.FloatType)
		}
		return parquet.Leaf(parquet.DoubleType)
	case wire.StringShape:
		return parquet.String()
	case wire.JSONShape:
		return parquet.JSON()
	case wire.DateShape:
		return parquet.Date()
	case wire.MillisShape:
		return parquet.Timestamp(parquet.Millisecond)
	case wire.MicrosShape:
		return parquet.Timestamp(parquet.Microsecond)
	case wire.NanosShape:
		return parquet.Timestamp(parquet.Nanosecond)
	}
	return parquet.Leaf(parquet.ByteArrayType)
}
