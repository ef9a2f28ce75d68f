package parquet

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
)

// A field is a type with its place in the file.
type field struct {
	*column.Type
	name                   string // dotted, as the row's tags have it
	definition, repetition int    // the levels of a value that is present
	parts                  []*field
	leaves                 []*leaf // all that it has, or is
}

func (f *field) hasItems() bool { return f.Kind == column.List || f.Kind == column.Map }

// addField adds a type to the schema. It is given a field with the levels of its parent, and the path that ends in its own element.
func (w *Writer) addField(f *field, path []string) *field {
	element := pqformat.SchemaElement{Name: path[len(path)-1], RepetitionType: thrift.New(pqformat.Required)}
	if f.Optional {
		element.RepetitionType.V = pqformat.Optional
		f.definition++
	}
	describe(&element, f.Type)
	w.schema = append(w.schema, element)
	if len(f.Parts) == 0 {
		f.leaves = []*leaf{{field: f, stored: element.Type.V, path: path[1:]}}
		return f
	}
	var names []string
	deeper := 0
	if f.hasItems() {
		entry := "list"
		names, deeper = []string{"element"}, 1
		if f.Kind == column.Map {
			entry, names = "key_value", []string{"key", "value"}
		}
		path = append(slices.Clip(path), entry)
		w.schema = append(w.schema, pqformat.SchemaElement{Name: entry, RepetitionType: thrift.New(pqformat.Repeated), NumChildren: thrift.New(int32(len(names)))})
	}
	for i := range f.Parts {
		t := &f.Parts[i]
		name := t.Name
		if f.hasItems() {
			name = names[i]
		}
		part := &field{Type: t, name: strings.Trim(f.name+"."+t.Name, "."), definition: f.definition + deeper, repetition: f.repetition + deeper}
		f.parts = append(f.parts, w.addField(part, append(slices.Clip(path), name)))
		f.leaves = append(f.leaves, part.leaves...)
	}
	return f
}

// describe gives an element its types: as it is stored, and as both newer and older readers know it.
func describe(e *pqformat.SchemaElement, t *column.Type) {
	annotate := func(logical pqformat.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	stored := pqformat.ByteArray
	switch t.Kind {
	case column.Struct:
		e.NumChildren = thrift.New(int32(len(t.Parts)))
		return
	case column.List:
		e.NumChildren = thrift.New[int32](1)
		annotate(new(pqformat.ListType), deprecated.List)
		return
	case column.Map:
		e.NumChildren = thrift.New[int32](1)
		annotate(new(pqformat.MapType), deprecated.Map)
		return
	case column.Bool:
		stored = pqformat.Boolean
	case column.Int, column.Uint:
		stored = pqformat.Int32
		if t.Bits == 64 {
			stored = pqformat.Int64
		}
		converted := map[int]deprecated.ConvertedType{8: deprecated.Int8, 16: deprecated.Int16, 32: deprecated.Int32, 64: deprecated.Int64}
		if t.Kind == column.Uint {
			converted = map[int]deprecated.ConvertedType{8: deprecated.Uint8, 16: deprecated.Uint16, 32: deprecated.Uint32, 64: deprecated.Uint64}
		}
		annotate(&pqformat.IntType{BitWidth: int8(t.Bits), IsSigned: t.Kind == column.Int}, converted[t.Bits])
	case column.Float:
		stored = pqformat.Double
		if t.Bits == 32 {
			stored = pqformat.Float
		}
	case column.Date:
		stored = pqformat.Int32
		annotate(new(pqformat.DateType), deprecated.Date)
	case column.Time, column.WideTime:
		stored = pqformat.Int64
		describeTime(e, t.Scale)
	case column.Text:
		annotate(new(pqformat.StringType), deprecated.UTF8)
	case column.JSON:
		annotate(new(pqformat.JsonType), deprecated.Json)
	}
	e.Type = thrift.New(stored)
}

// describeTime takes a WideTime, which has no scale, as microseconds.
func describeTime(e *pqformat.SchemaElement, scale int) {
	t := &pqformat.TimestampType{IsAdjustedToUTC: true}
	switch scale {
	case 3:
		t.Unit.Value, e.ConvertedType = new(pqformat.MilliSeconds), thrift.New(deprecated.TimestampMillis)
	case 9:
		t.Unit.Value = new(pqformat.NanoSeconds)
	default:
		t.Unit.Value, e.ConvertedType = new(pqformat.MicroSeconds), thrift.New(deprecated.TimestampMicros)
	}
	e.LogicalType.Value = t
}
