// Package column holds typed values in columns, as they cross between the host and a plugin.
//
// A [Type] says what a column holds, and is sent once for each file. A [Vector] holds the column's
// values for some rows, much as Arrow lays them out.
package column

// A Kind is a kind of value. The names are stored with a failed record.
type Kind string

// The kinds whose values are in [Vector.Words].
const (
	Bool    Kind = "bool"    // 0 or 1
	Int     Kind = "int"     // as an int64
	Uint    Kind = "uint"    // as a uint64
	Float   Kind = "float"   // the bits of the float64 that equals it
	Decimal Kind = "decimal" // an int64, to be divided by ten to the power of Scale
	Date    Kind = "date"    // an int64 of days since 1970
	Time    Kind = "time"    // an int64 of seconds since 1970, times ten to the power of Scale, which is 3, 6 or 9
)

// The kinds whose values are in [Vector.Bytes].
const (
	Text        Kind = "text"
	Bytes       Kind = "bytes"
	JSON        Kind = "json"         // text that its writer says is JSON
	WideDecimal Kind = "wide-decimal" // a big-endian integer in two's complement, with a Scale
	WideTime    Kind = "wide-time"    // an int64 of seconds since 1970 and a uint32 of nanoseconds, both little-endian
)

// The kinds whose values are in [Vector.Parts].
const (
	Struct Kind = "struct" // has a part for each member, with one row for each of its own
	List   Kind = "list"   // has one part, for the elements
	Map    Kind = "map"    // has two parts, for the keys and the values
)

// Absent is the kind of a column that a file lacks. Its vector has only a length.
const Absent Kind = "absent"

// A Meaning is what a file says of its values beyond their kind.
type Meaning string

// The meanings.
const (
	Duration Meaning = "duration"  // an Int of seconds, times ten to the power of Scale
	Local    Meaning = "local"     // a Time or a WideTime that was stored with no zone
	Clock    Meaning = "clock"     // Text such as 09:30:00.25, with at most Scale digits after its point
	UTCClock Meaning = "utc-clock" // the same, in UTC
	UUID     Meaning = "uuid"      // Text
	Interval Meaning = "interval"  // a Struct of months, days and milliseconds
	Null     Meaning = "null"      // an Int that is always null
	Sparse   Meaning = "sparse"    // by its format's rules, it is null in some types of record, so a field need not be optional to read it
)

// A Type describes a column, or a part of one.
type Type struct {
	Name     string  `json:"name,omitempty"` // of a struct's member, or of a whole column
	Kind     Kind    `json:"kind"`
	Bits     int     `json:"bits,omitempty"`   // of an Int, a Uint or a Float, as it is stored in a file
	Scale    int     `json:"scale,omitempty"`  // of a decimal or a Time
	Digits   int     `json:"digits,omitempty"` // the most that a decimal has in all
	Meaning  Meaning `json:"meaning,omitempty"`
	Optional bool    `json:"optional,omitempty"` // it may be null
	Parts    []Type  `json:"parts,omitempty"`
	// Excerpt says that a JSON value was picked out of a larger document. A string field then gets it as it would a member of a JSON
	// record, without quotes, and not as JSON text.
	Excerpt bool `json:"excerpt,omitempty"`
}

// HasWords reports whether the type's values are in [Vector.Words].
func (t *Type) HasWords() bool {
	switch t.Kind {
	case Bool, Int, Uint, Float, Decimal, Date, Time:
		return true
	}
	return false
}

// IsDecimal reports whether the type is a decimal of either width.
func (t *Type) IsDecimal() bool { return t.Kind == Decimal || t.Kind == WideDecimal }

// IsTime reports whether the type is a date, or a time of either width.
func (t *Type) IsTime() bool { return t.Kind == Date || t.Kind == Time || t.Kind == WideTime }

// DecimalOf returns the narrower type that holds decimals of so many digits.
func DecimalOf(digits, scale int) Type {
	const mostInWord = 18
	if digits > mostInWord {
		return Type{Kind: WideDecimal, Digits: digits, Scale: scale}
	}
	return Type{Kind: Decimal, Digits: digits, Scale: scale}
}

// A Vector holds one column of some rows. A null row has a value like any other, which means nothing.
type Vector struct {
	Len int
	// Valid has a 0 for each row that is null, and a 1 for any other. It is empty if no row is null.
	Valid []byte
	// If Indexes is not empty, the values of a scalar kind are a dictionary, and each row has the index of its value here.
	Indexes []uint32

	Words []uint64
	// Offsets has one entry more than there are values. A value lies from its own offset to the next: in
	// Bytes, or for a list or a map in the rows of Parts. The first offset need not be 0.
	Offsets []uint32
	Bytes   []byte
	Parts   []Vector
}

// IsNull reports whether a row has no value.
func (v *Vector) IsNull(row int) bool { return len(v.Valid) > 0 && v.Valid[row] == 0 }

// Index returns the index of a row's value in Words or Offsets.
func (v *Vector) Index(row int) int {
	if len(v.Indexes) > 0 {
		return int(v.Indexes[row])
	}
	return row
}

// Word returns a row's value, of a kind that has words.
func (v *Vector) Word(row int) uint64 { return v.Words[v.Index(row)] }

// Text returns a row's value, of a kind that has bytes.
func (v *Vector) Text(row int) []byte {
	i := v.Index(row)
	return v.Bytes[v.Offsets[i]:v.Offsets[i+1]]
}

// Span returns the range of rows in Parts that holds the items of a row of a list or a map.
func (v *Vector) Span(row int) (from, to int) { return int(v.Offsets[row]), int(v.Offsets[row+1]) }

// Row returns a vector of just one row, with no dictionary.
func (v *Vector) Row(row int) Vector { return v.plain(row, row+1) }

// plain returns a range of rows as a vector that has no dictionary, and no values of other rows.
func (v *Vector) plain(from, to int) Vector {
	out := Vector{Len: to - from}
	if len(v.Valid) > 0 {
		out.Valid = v.Valid[from:to]
	}
	switch {
	case len(v.Words) > 0:
		for row := from; row < to; row++ {
			out.Words = append(out.Words, v.Word(row))
		}
	case len(v.Parts) == 0 && len(v.Offsets) > 0:
		out.Offsets = []uint32{0}
		for row := from; row < to; row++ {
			out.Bytes = append(out.Bytes, v.Text(row)...)
			out.Offsets = append(out.Offsets, uint32(len(out.Bytes)))
		}
	case len(v.Offsets) > 0:
		for _, offset := range v.Offsets[from : to+1] {
			out.Offsets = append(out.Offsets, offset-v.Offsets[from])
		}
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
	}
	for i := range v.Parts {
		out.Parts = append(out.Parts, v.Parts[i].plain(from, to))
	}
	return out
}
