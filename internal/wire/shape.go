package wire

// A Shape is the type of a row that is written as values, or of a part of one. A scalar is one [Value], and a struct its
// fields in turn. A list or a map has a TrueValue before each element, or key and element, and a FalseValue at its end.
// Anything optional is a NullValue, or else a TrueValue and then the thing itself.
type Shape struct {
	Name     string    `json:"name,omitempty"` // of a field
	Kind     ShapeKind `json:"kind"`
	Bits     int       `json:"bits,omitempty"` // of a number
	Optional bool      `json:"optional,omitempty"`
	Parts    []Shape   `json:"parts,omitempty"` // a struct's fields, or the one element of a list or a map
}

// A ShapeKind says what a shape is.
type ShapeKind string

// The kinds. A time's says how finely it is stored.
const (
	BoolShape   ShapeKind = "bool"
	IntShape    ShapeKind = "int"
	UintShape   ShapeKind = "uint"
	FloatShape  ShapeKind = "float"
	StringShape ShapeKind = "string"
	BytesShape  ShapeKind = "bytes"
	JSONShape   ShapeKind = "json"
	DateShape   ShapeKind = "date"
	MillisShape ShapeKind = "millis"
	MicrosShape ShapeKind = "micros"
	NanosShape  ShapeKind = "nanos"
	StructShape ShapeKind = "struct"
	ListShape   ShapeKind = "list"
	MapShape    ShapeKind = "map" // with keys that are strings
)
