package parquet

import (
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
)

// A schemaField is a type with its place in the file.
type schemaField struct {
	*column.Type
	definition, repetition int // the levels of a value that is present
	parts                  []*schemaField
	leaves                 []*leaf // the leaves below it, or its own leaf
}

func (f *schemaField) hasItems() bool { return f.Kind == column.List || f.Kind == column.Map }

// addField adds a type to the schema. It is given a field with the levels of its parent, and the path that ends in its own element.
func (w *Writer) addField(f *schemaField, path []string) *schemaField {
	element := pqformat.SchemaElement{Name: path[len(path)-1], RepetitionType: thrift.New(pqformat.Required)}
	if f.Optional {
		element.RepetitionType.V = pqformat.Optional
		f.definition++
	}
	describe(&element, f.Type)
	w.schema = append(w.schema, element)
	if element.Type.Valid {
		f.leaves = []*leaf{{schemaField: f, stored: element.Type.V, width: int(element.TypeLength.V), path: path[1:]}}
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
		part := &schemaField{Type: t, definition: f.definition + deeper, repetition: f.repetition + deeper}
		f.parts = append(f.parts, w.addField(part, append(slices.Clip(path), name)))
		f.leaves = append(f.leaves, part.leaves...)
	}
	return f
}

// describe sets an element's physical type, its logical type, and the converted type that older readers use.
func describe(e *pqformat.SchemaElement, t *column.Type) {
	annotate := func(logical pqformat.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	if describeMeaning(e, t) {
		return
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
		if t.Bits < 64 {
			stored = pqformat.Float
		}
	case column.Date:
		stored = pqformat.Int32
		annotate(new(pqformat.DateType), deprecated.Date)
	case column.Time, column.WideTime:
		stored = pqformat.Int64
		describeTime(e, t)
	case column.Decimal, column.WideDecimal:
		stored = describeDecimal(e, t)
		annotate(&pqformat.DecimalType{Scale: int32(t.Scale), Precision: int32(t.Digits)}, deprecated.Decimal)
	case column.Text:
		annotate(new(pqformat.StringType), deprecated.UTF8)
	case column.JSON:
		annotate(new(pqformat.JsonType), deprecated.Json)
	}
	e.Type = thrift.New(stored)
}

// describeMeaning describes a type whose meaning, and not its kind, decides how it is stored. It reports whether t is such a type.
func describeMeaning(e *pqformat.SchemaElement, t *column.Type) bool {
	stored := pqformat.FixedLenByteArray
	switch t.Meaning {
	case column.UUID:
		e.TypeLength, e.LogicalType.Value = thrift.New[int32](16), new(pqformat.UUIDType)
	case column.Interval:
		e.TypeLength, e.ConvertedType = thrift.New[int32](12), thrift.New(deprecated.Interval)
	case column.Null:
		stored, e.LogicalType.Value = pqformat.Int32, new(pqformat.NullType)
	case column.Duration:
		stored = pqformat.Int64
	case column.Clock, column.UTCClock:
		stored, e.LogicalType.Value = pqformat.Int64, &pqformat.TimeType{IsAdjustedToUTC: t.Meaning == column.UTCClock, Unit: unitOf(t.Scale)}
		if t.Scale == 3 {
			stored = pqformat.Int32
		}
	default:
		return false
	}
	e.Type = thrift.New(stored)
	return true
}

func describeDecimal(e *pqformat.SchemaElement, t *column.Type) (stored pqformat.Type) {
	e.Scale, e.Precision = thrift.New(int32(t.Scale)), thrift.New(int32(t.Digits))
	switch {
	case t.Kind == column.WideDecimal:
		e.TypeLength = thrift.New(int32(math.Ceil((float64(t.Digits)*math.Log2(10) + 1) / 8)))
		return pqformat.FixedLenByteArray
	case t.Digits <= 9:
		return pqformat.Int32
	}
	return pqformat.Int64
}

// unitOf takes a WideTime, which has no scale, as microseconds.
func unitOf(scale int) pqformat.TimeUnit {
	switch scale {
	case 3:
		return pqformat.TimeUnit{Value: new(pqformat.MilliSeconds)}
	case 9:
		return pqformat.TimeUnit{Value: new(pqformat.NanoSeconds)}
	}
	return pqformat.TimeUnit{Value: new(pqformat.MicroSeconds)}
}

func describeTime(e *pqformat.SchemaElement, t *column.Type) {
	e.LogicalType.Value = &pqformat.TimestampType{IsAdjustedToUTC: t.Meaning != column.Local, Unit: unitOf(t.Scale)}
	if t.Scale == 3 {
		e.ConvertedType = thrift.New(deprecated.TimestampMillis)
	} else if t.Scale != 9 {
		e.ConvertedType = thrift.New(deprecated.TimestampMicros)
	}
}
