// Package arrowschema reads and writes the schema that Arrow's writers keep in a Parquet file's metadata.
// Parquet has no type for durations, so only that schema says which integers are durations, and in what unit.
//
// It is a message of Arrow's IPC format in base64. The numbers below are from Schema.fbs and Message.fbs of that format.
package arrowschema

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/mrt/mrt/internal/column"
)

// Key is the schema's key in the metadata.
const Key = "ARROW:schema"

// These are the slots of the fields in the FlatBuffers tables.
const (
	messageVersion, messageHeaderType, messageHeader = 0, 1, 2
	schemaFields                                     = 1
	fieldName, fieldNullable, fieldTypeType          = 0, 1, 2
	fieldType, fieldChildren                         = 3, 5
)

// The members of the union Type.
const (
	typeNull, typeInt, typeFloat, typeBinary, typeUTF8, typeBool = 1, 2, 3, 4, 5, 6
	typeDecimal, typeDate, typeTime, typeTimestamp               = 7, 8, 9, 10
	typeList, typeStruct, typeFixedBinary, typeMap, typeDuration = 12, 13, 15, 17, 18
)

const (
	version5, schemaHeader = 4, 1
	continuation           = 0xffffffff
	milliseconds           = 1 // the default time unit; each unit is a thousandth of the one before
)

// NoDuration takes the place of a scale for a leaf that is not a duration.
const NoDuration = -1

// Durations returns an entry for each leaf of an encoded schema, depth first: the scale of its unit, or [NoDuration].
func Durations(encoded string) (scales []int, err error) {
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	defer func() {
		if reason := recover(); reason != nil { // the library does not check its offsets
			scales, err = nil, fmt.Errorf("%v", reason)
		}
	}()
	if binary.LittleEndian.Uint32(message) == continuation {
		message = message[4:]
	}
	message = message[4:]
	left := len(message) // bounds the walk, since tables may refer to one another in a cycle
	var visit func(parent flatTable, slot int) int
	visit = func(parent flatTable, slot int) int {
		fields := parent.tables(slot)
		for _, field := range fields {
			left -= 4
			if left < 0 {
				panic("it has more fields than bytes")
			}
			switch {
			case visit(field, fieldChildren) > 0:
			case field.GetByteSlot(vtableOffset(fieldTypeType), 0) == typeDuration:
				scales = append(scales, 3*int(field.table(fieldType).GetInt16Slot(vtableOffset(0), milliseconds)&3))
			default:
				scales = append(scales, NoDuration)
			}
		}
		return len(fields)
	}
	root := flatTable{&flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}}
	visit(root.table(messageHeader), schemaFields)
	return scales, nil
}

type flatTable struct{ *flatbuffers.Table }

func vtableOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) at(position flatbuffers.UOffsetT) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t flatTable) table(slot int) flatTable {
	return t.at(t.Pos + flatbuffers.UOffsetT(t.Offset(vtableOffset(slot))))
}

func (t flatTable) tables(slot int) (all []flatTable) {
	offset := flatbuffers.UOffsetT(t.Offset(vtableOffset(slot)))
	for i := 0; offset != 0 && i < t.VectorLen(offset); i++ {
		all = append(all, t.at(t.Vector(offset)+flatbuffers.UOffsetT(4*i)))
	}
	return all
}

// HasDuration reports whether a type needs the schema.
func HasDuration(t column.Type) bool {
	return t.Meaning == column.Duration || slices.ContainsFunc(t.Parts, HasDuration)
}

// Encode returns the schema of rows as mrt writes them.
func Encode(row *column.Type) string {
	b := builder{flatbuffers.NewBuilder(0)}
	fields := b.fields(row.Parts)
	b.StartObject(schemaFields + 1)
	b.PrependUOffsetTSlot(schemaFields, fields, 0)
	schema := b.EndObject()
	b.StartObject(messageHeader + 1)
	b.PrependInt16Slot(messageVersion, version5, 0)
	b.PrependByteSlot(messageHeaderType, schemaHeader, 0)
	b.PrependUOffsetTSlot(messageHeader, schema, 0)
	b.Finish(b.EndObject())
	body := b.FinishedBytes()
	body = append(body, make([]byte, -len(body)&7)...)
	prefix := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, continuation), uint32(len(body)))
	return base64.StdEncoding.EncodeToString(append(prefix, body...))
}

type builder struct{ *flatbuffers.Builder }

func (b builder) fields(types []column.Type) flatbuffers.UOffsetT {
	var fields []flatbuffers.UOffsetT
	for _, t := range types {
		fields = append(fields, b.field(t))
	}
	return b.CreateVectorOfTables(fields)
}

func (b builder) field(t column.Type) flatbuffers.UOffsetT {
	parts := slices.Clone(t.Parts)
	switch {
	case t.Meaning == column.Interval:
		parts = nil
	case t.Kind == column.List:
		parts[0].Name = "element"
	case t.Kind == column.Map:
		parts[0].Name, parts[1].Name = "key", "value"
		parts = []column.Type{{Name: "key_value", Kind: column.Struct, Parts: parts}}
	}
	name, children := b.CreateString(t.Name), b.fields(parts)
	var zone flatbuffers.UOffsetT
	if t.IsTime() && t.Kind != column.Date && t.Meaning != column.Local {
		zone = b.CreateString("UTC")
	}
	b.StartObject(3)
	member := b.describe(&t, zone)
	details := b.EndObject()
	b.StartObject(fieldChildren + 1)
	b.PrependUOffsetTSlot(fieldName, name, 0)
	b.PrependBoolSlot(fieldNullable, t.Optional, false)
	b.PrependByteSlot(fieldTypeType, member, 0)
	b.PrependUOffsetTSlot(fieldType, details, 0)
	b.PrependUOffsetTSlot(fieldChildren, children, 0)
	return b.EndObject()
}

// describe fills the table of a type, and returns which member of the union that is.
func (b builder) describe(t *column.Type, zone flatbuffers.UOffsetT) byte {
	const always = -1 // a default that no value equals, so that the slot is always written
	unit := int16(t.Scale / 3)
	switch {
	case t.Meaning == column.Null:
		return typeNull
	case t.Meaning == column.Duration:
		b.PrependInt16Slot(0, unit, always)
		return typeDuration
	case t.Meaning == column.Clock, t.Meaning == column.UTCClock:
		b.PrependInt16Slot(0, unit, always)
		b.PrependInt32Slot(1, 32*int32(min(unit, 2)), always)
		return typeTime
	case t.Meaning == column.UUID:
		b.PrependInt32Slot(0, 16, always)
		return typeFixedBinary
	case t.Meaning == column.Interval:
		b.PrependInt32Slot(0, 12, always)
		return typeFixedBinary
	case t.Kind == column.Int, t.Kind == column.Uint:
		b.PrependInt32Slot(0, int32(t.Bits), always)
		b.PrependBoolSlot(1, t.Kind == column.Int, false)
		return typeInt
	case t.Kind == column.Float:
		b.PrependInt16Slot(0, int16(max(t.Bits/32, 1)), always)
		return typeFloat
	case t.IsDecimal():
		b.PrependInt32Slot(0, int32(t.Digits), always)
		b.PrependInt32Slot(1, int32(t.Scale), always)
		if t.Digits > 38 {
			b.PrependInt32Slot(2, 256, always)
		}
		return typeDecimal
	case t.Kind == column.Date:
		b.PrependInt16Slot(0, 0, always)
		return typeDate
	case t.IsTime():
		if t.Kind == column.WideTime {
			unit = 2
		}
		b.PrependInt16Slot(0, unit, always)
		b.PrependUOffsetTSlot(1, zone, 0)
		return typeTimestamp
	}
	return map[column.Kind]byte{
		column.Bool: typeBool, column.Text: typeUTF8, column.JSON: typeUTF8, column.Bytes: typeBinary,
		column.List: typeList, column.Struct: typeStruct, column.Map: typeMap,
	}[t.Kind]
}
