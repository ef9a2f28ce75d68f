package infer

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/tags"
)

// A Kind is a Go type as source spells it, or a kind of type that has parts.
type Kind string

// The kinds.
const (
	Bool     Kind = "bool"
	Int      Kind = "int64"
	Uint     Kind = "uint64"
	Float    Kind = "float64"
	Float32  Kind = "float32"
	Decimal  Kind = "decimal.Decimal"
	Time     Kind = "time.Time"
	Duration Kind = "time.Duration"
	String   Kind = "string"
	Bytes    Kind = "[]byte"
	Any      Kind = "any"
	List     Kind = "[]"
	Map      Kind = "map[string]"
	Struct   Kind = "struct"
)

var goTypes = map[Kind]reflect.Type{
	Bool: reflect.TypeFor[bool](), Int: reflect.TypeFor[int64](), Uint: reflect.TypeFor[uint64](),
	Float: reflect.TypeFor[float64](), Float32: reflect.TypeFor[float32](), Decimal: tags.Decimal, Time: tags.Time, Duration: tags.Duration,
	String: reflect.TypeFor[string](), Bytes: reflect.TypeFor[[]byte](), Any: reflect.TypeFor[any](),
}

// IsNumber reports whether the kind is one of the types of number.
func (k Kind) IsNumber() bool { return k == Int || k == Uint || k == Decimal || k.isFloat() }

func (k Kind) isFloat() bool { return k == Float || k == Float32 }

// A Type is a Go type that can hold the sample's values of one field.
type Type struct {
	Kind   Kind
	Elem   *Type   // of a list or a map
	Fields []Field // of a struct

	Count, Nulls int // how many values there could be, and how many of them are null or missing
	Example      string
	Notes        []string // each follows the field's path and a colon

	unseen  bool   // its file lets it be null, and the sample has no values of it
	options string // the options of its tag, each after a comma
}

// A Field is a field of a struct.
type Field struct {
	Name   string // its name in the data
	GoName string // empty if no field can take it, so that it goes to the rest of the row
	*Type
	// IsSparse says that some JSON objects lack it.
	IsSparse bool

	key    string // the name in its tag; empty if its Go name says the same
	source string // the option that says where it comes from
}

// Drop leaves the field to the rest of the row.
func (f *Field) Drop(why string) { f.GoName, f.Notes = "", append(f.Notes, "has no field, since "+why) }

// Widen gives the field a type that accepts any value. It reports false if the field has such a type already.
func (f *Field) Widen(why string) bool {
	switch {
	case f.Kind == Any, f.Kind == String:
		return false
	case f.Elem != nil, f.Kind == Struct:
		f.Kind, f.Elem, f.Fields = Any, nil, nil
	default:
		f.Kind = String
	}
	f.options, f.Notes = "", append(f.Notes, "has the type "+string(f.Kind)+", since "+why)
	return true
}

// IsPointer reports whether the type needs a pointer for its nulls.
func (t *Type) IsPointer() bool {
	return t.Elem == nil && t.Kind != Any && t.Kind != Bytes && (t.Nulls > 0 || t.unseen)
}

// String spells the type as Go does, with the word struct for any struct.
func (t *Type) String() string { return t.spell(func(*Type) string { return string(Struct) }) }

func (t *Type) spell(nameOf func(*Type) string) string {
	name := string(t.Kind)
	if t.Elem != nil {
		name += t.Elem.spell(nameOf)
	} else if t.Kind == Struct {
		name = nameOf(t)
	}
	if t.IsPointer() {
		return "*" + name
	}
	return name
}

// Reflect returns the type itself, without a field for the rest of the row.
func (t *Type) Reflect() reflect.Type {
	own := goTypes[t.Kind]
	switch t.Kind {
	case List:
		own = reflect.SliceOf(t.Elem.Reflect())
	case Map:
		own = reflect.MapOf(goTypes[String], t.Elem.Reflect())
	case Struct:
		var fields []reflect.StructField
		for _, f := range t.Fields {
			if f.GoName != "" {
				fields = append(fields, reflect.StructField{Name: f.GoName, Type: f.Reflect(), Tag: reflect.StructTag(f.tag())})
			}
		}
		own = reflect.StructOf(fields)
	}
	if t.IsPointer() {
		return reflect.PointerTo(own)
	}
	return own
}

// tag returns the field's tag, or "" if it needs none. A slice, a map or an any is nil for a null, but JSON may lack
// it only if it is tagged optional.
func (f *Field) tag() string {
	text := keyInTag(f.key)
	if f.source != "" {
		text += "," + f.source
	}
	if f.Nulls > 0 && !f.IsPointer() {
		text += ",optional"
	}
	innermost := f.Type
	for innermost.Elem != nil {
		innermost = innermost.Elem
	}
	text += innermost.options
	if text == "" {
		return ""
	}
	return "mrt:" + strconv.Quote(text)
}

func keyInTag(name string) string {
	if name == "-" { // a "-" by itself would mean that the field is skipped
		return "-,"
	}
	return strings.ReplaceAll(name, ".", `\.`)
}

// FitsTag reports whether a tag can give a name. One that is empty or has a comma cannot.
func FitsTag(name string) bool { return takes("X_", keyInTag(name), name) }

// takes reports whether a field with the given Go name and tag asks for exactly the name.
func takes(goName, tag, name string) bool {
	f, err := tags.Parse(reflect.StructField{Name: goName, Type: goTypes[String]}, tag)
	return err == nil && slices.Equal(f.Path, []string{name})
}
