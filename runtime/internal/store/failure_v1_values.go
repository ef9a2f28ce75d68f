package store

import (
	"encoding/binary"
	"strings"

	"github.com/mrt/mrt/internal/column"
)

type columnTypeV1 struct {
	Name, Kind        string
	Bits, Scale       int
	Optional, Excerpt bool
	Parts             []columnTypeV1
	Digits            int
	Meaning           string
}

func freezeColumnType(t column.Type) columnTypeV1 {
	return columnTypeV1{t.Name, string(t.Kind), t.Bits, t.Scale, t.Optional, t.Excerpt, convertAll(t.Parts, freezeColumnType), t.Digits, string(t.Meaning)}
}

func (v columnTypeV1) thaw() column.Type {
	return column.Type{
		Name: v.Name, Kind: column.Kind(v.Kind), Bits: v.Bits, Scale: v.Scale, Optional: v.Optional, Excerpt: v.Excerpt,
		Parts: convertAll(v.Parts, columnTypeV1.thaw), Digits: v.Digits, Meaning: column.Meaning(v.Meaning),
	}
}

// Earlier releases stored a Parquet record as one tagged value for each field, and a layout without types. A tag is one
// byte.
const (
	nullTag = iota
	absentTag
	falseTag
	trueTag
	intTag // this and the next four are followed by 8 bytes
	uintTag
	floatTag
	float32Tag // stored as the float64 that is equal to it
	dateTag    // seconds since 1970
	timeTag    // seconds since 1970, and 4 bytes of nanoseconds
	textTag    // this and the next two have a uvarint length
	literalTag // JSON that may also be read as text, such as a decimal
	nestedTag  // JSON
)

var typeOfTag = [...]column.Type{
	nullTag: {Kind: column.JSON, Optional: true}, absentTag: {Kind: column.Absent},
	falseTag: {Kind: column.Bool}, trueTag: {Kind: column.Bool},
	intTag: {Kind: column.Int, Bits: 64}, uintTag: {Kind: column.Uint, Bits: 64},
	floatTag: {Kind: column.Float, Bits: 64}, float32Tag: {Kind: column.Float, Bits: 32},
	dateTag: {Kind: column.Date}, timeTag: {Kind: column.WideTime},
	textTag: {Kind: column.Text}, literalTag: {Kind: column.JSON}, nestedTag: {Kind: column.JSON, Excerpt: true},
}

// migrateTaggedValues converts a record of tagged values to columns of one row. It checks no lengths, since the stored
// failure's checksum has shown that the bytes are as mrt wrote them.
func migrateTaggedValues(fields []fieldNameV1, record []byte) (types []column.Type, encoded []byte) {
	var vectors []column.Vector
	for _, field := range fields {
		t := typeOfTag[record[0]]
		t.Name = strings.Join(field.Path, ".")
		var v column.Vector
		v, record = cutTaggedValue(record[0], record[1:])
		if t.Name == "" {
			t = column.Type{Kind: column.Text}
		}
		types, vectors = append(types, t), append(vectors, v)
	}
	return types, column.Append(nil, vectors)
}

func cutTaggedValue(tag byte, data []byte) (v column.Vector, rest []byte) {
	word := func(w uint64) column.Vector { return column.Vector{Len: 1, Words: []uint64{w}} }
	text := func(b []byte) column.Vector {
		return column.Vector{Len: 1, Offsets: []uint32{0, uint32(len(b))}, Bytes: b}
	}
	switch tag {
	case nullTag:
		v = text(nil)
		v.SetNull(0)
		return v, data
	case absentTag:
		return column.Vector{Len: 1}, data
	case falseTag, trueTag:
		return word(uint64(tag - falseTag)), data
	case intTag, uintTag, floatTag, float32Tag:
		return word(binary.LittleEndian.Uint64(data)), data[8:]
	case dateTag:
		return word(uint64(int64(binary.LittleEndian.Uint64(data)) / column.SecondsPerDay)), data[8:]
	case timeTag:
		return text(data[:12]), data[12:]
	}
	length, n := binary.Uvarint(data)
	return text(data[n:][:length]), data[n+int(length):]
}
