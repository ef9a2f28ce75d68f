package parquet

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/names"
)

// A schemaNode is a field of the schema.
type schemaNode struct {
	*pqformat.SchemaElement
	definition, repetition int // the levels of a value that is present here
	repeated               bool
	children               []*schemaNode
	column                 int  // the index of a leaf's stored column; -1 for a group
	duration               *int // the scale of the unit, if the leaf holds durations
}

// deepestSchema keeps every level within a byte.
const deepestSchema = 250

// schemaOf builds the tree that a footer lists depth first.
func schemaOf(elements []pqformat.SchemaElement) *schemaNode {
	columns := 0
	var build func(parent *schemaNode, depth int) *schemaNode
	build = func(parent *schemaNode, depth int) *schemaNode {
		require(len(elements) > 0 && depth < deepestSchema, "its schema is malformed")
		n := &schemaNode{SchemaElement: &elements[0], column: -1}
		elements = elements[1:]
		if parent != nil {
			n.definition, n.repetition, n.repeated = parent.definition, parent.repetition, n.RepetitionType.V == pqformat.Repeated
			if n.RepetitionType.V != pqformat.Required {
				n.definition++
			}
			if n.repeated {
				n.repetition++
			}
		}
		if parent != nil && n.NumChildren.V == 0 && n.Type.Valid {
			n.column, columns = columns, columns+1
		}
		for range n.NumChildren.V {
			if child := build(n, depth+1); child.column >= 0 || len(child.children) > 0 {
				n.children = append(n.children, child)
			}
		}
		return n
	}
	return build(nil, 0)
}

// logicalType also reads the annotations of older writers.
func logicalType(n *schemaNode) pqformat.LogicalTypeValue {
	millis, micros := pqformat.TimeUnit{Value: new(pqformat.MilliSeconds)}, pqformat.TimeUnit{Value: new(pqformat.MicroSeconds)}
	if n.LogicalType.Value != nil || !n.ConvertedType.Valid {
		return n.LogicalType.Value
	}
	integers := []deprecated.ConvertedType{
		deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64, deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64,
	}
	if at := slices.Index(integers, n.ConvertedType.V); at >= 0 {
		return &pqformat.IntType{BitWidth: 8 << (at % 4), IsSigned: at < 4}
	}
	return map[deprecated.ConvertedType]pqformat.LogicalTypeValue{
		deprecated.UTF8: new(pqformat.StringType), deprecated.Enum: new(pqformat.EnumType),
		deprecated.Decimal: &pqformat.DecimalType{Scale: n.Scale.V, Precision: n.Precision.V}, deprecated.Date: new(pqformat.DateType), deprecated.Json: new(pqformat.JsonType),
		deprecated.TimeMillis: &pqformat.TimeType{Unit: millis}, deprecated.TimestampMillis: &pqformat.TimestampType{Unit: millis},
		deprecated.TimeMicros: &pqformat.TimeType{Unit: micros}, deprecated.TimestampMicros: &pqformat.TimestampType{Unit: micros},
	}[n.ConvertedType.V]
}

func (n *schemaNode) converted(kinds ...deprecated.ConvertedType) bool {
	return n.ConvertedType.Valid && slices.Contains(kinds, n.ConvertedType.V)
}

func (n *schemaNode) wrapsRepeated() bool { return len(n.children) == 1 && n.children[0].repeated }

func (n *schemaNode) isList() bool {
	_, logical := n.LogicalType.Value.(*pqformat.ListType)
	return (logical || n.converted(deprecated.List)) && n.wrapsRepeated()
}

func (n *schemaNode) isMap() bool {
	_, logical := n.LogicalType.Value.(*pqformat.MapType)
	return (logical || n.converted(deprecated.Map, deprecated.MapKeyValue)) && n.wrapsRepeated() && len(n.children[0].children) == 2
}

func (n *schemaNode) isStruct() bool { return n.column < 0 && !n.repeated && !n.isList() && !n.isMap() }

// members lists the node's members and, depth first, those of the structs among them.
func (n *schemaNode) members(path []string) (nodes []*schemaNode, columns []names.Column) {
	for _, child := range n.children {
		own := append(slices.Clip(path), child.Name)
		nodes, columns = append(nodes, child), append(columns, names.Column{Path: own, Open: !child.isStruct()})
		if child.isStruct() {
			inner, more := child.members(own)
			nodes, columns = append(nodes, inner...), append(columns, more...)
		}
	}
	return nodes, columns
}

// narrow drops the members that no path names, and returns the paths that name none.
func (n *schemaNode) narrow(paths []string) (unknown []string) {
	unknown = slices.Clone(paths)
	n.children = slices.DeleteFunc(n.children, func(child *schemaNode) bool {
		var inner []string
		for _, path := range paths {
			if rest, ok := strings.CutPrefix(path, child.Name+"."); ok && child.isStruct() {
				inner = append(inner, rest)
			}
		}
		whole, missed := slices.Contains(paths, child.Name), []string(nil)
		if !whole {
			missed = child.narrow(inner)
		}
		unknown = slices.DeleteFunc(unknown, func(path string) bool {
			rest, ok := strings.CutPrefix(path, child.Name+".")
			return path == child.Name || ok && slices.Contains(inner, rest) && !slices.Contains(missed, rest)
		})
		return !whole && len(child.children) == 0
	})
	return unknown
}
