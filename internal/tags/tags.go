// Package tags reads the `mrt` tags of a row's type, and finds the methods that give a type a form of its own.
package tags

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mrt/mrt/internal/spelling"
)

// A FieldSource is where a field's value comes from.
type FieldSource string

// The sources. All but Data are options of a tag.
const (
	Data   FieldSource = ""
	Raw    FieldSource = "raw"
	File   FieldSource = "file"
	Offset FieldSource = "offset"
	Tag    FieldSource = "tag"
	Folder FieldSource = "folder"
)

// A Field is an exported field of a struct.
type Field struct {
	GoName string
	Path   []string // one name for each level of nested objects
	Alias  string   // its Go name, if no tag names it
	Via    []Hop    // the pointers that lead to its struct, if it is not in the row itself
	Offset uintptr  // its offset in that struct
	Source FieldSource
	Form

	Optional, Descending bool
	Inline               bool // a struct whose fields count as its parent's
	Whole                bool // it is tagged inline, as a Keyed's key and aggregate are, so none of its fields may be left out silently
	Quoted               bool // its JSON is written inside a string
	OmitEmpty, OmitZero  bool // as in encoding/json

	depth int // how deeply it is embedded
}

// A Form is a type, and what a tag says of how its values are spelt. That holds for the elements of a slice or a map too.
type Form struct {
	Type   reflect.Type
	Layout string         // the layout of a time that is written as text
	Unit   *spelling.Unit // the unit of a time or a duration that is written as a number
	// Digits and Scale are those of a decimal in Parquet. Digits is 0 if the tag gives neither.
	Digits, Scale int
}

// Elem returns the form of what a pointer, a slice, an array or a map holds.
func (f Form) Elem() Form {
	f.Type = f.Type.Elem()
	return f
}

// A Hop is a pointer to a struct.
type Hop struct {
	Offset uintptr
	Type   reflect.Type // of the struct
}

// Name returns the field's name as a column.
func (f Field) Name() string { return strings.Join(f.Path, ".") }

// Within returns the field as the outer struct sees it, given the field of that struct which holds or points to the field's own struct.
func (f Field) Within(parent Field) Field {
	if parent.Type.Kind() == reflect.Pointer {
		f.Via, f.Optional = slices.Concat(parent.Via, []Hop{{parent.Offset, parent.Type.Elem()}}, f.Via), true
	} else if f.Via = slices.Concat(parent.Via, f.Via); len(f.Via) > len(parent.Via) {
		f.Via[len(parent.Via)].Offset += parent.Offset
	} else {
		f.Offset += parent.Offset
	}
	if !parent.Inline {
		f.Path = slices.Concat(parent.Path, f.Path)
	}
	f.GoName, f.Optional = parent.GoName+"."+f.GoName, f.Optional || parent.Optional
	return f
}

// Of returns a struct's fields, without those that are unexported or tagged "-". An embedded struct is replaced by its fields,
// except any whose name a less deeply embedded field has.
func Of(t reflect.Type) ([]Field, error) { return fieldsOf(t, false) }

// WithUnexported is [Of] with the unexported fields too.
func WithUnexported(t reflect.Type) ([]Field, error) { return fieldsOf(t, true) }

func fieldsOf(t reflect.Type, unexported bool) ([]Field, error) {
	all, err := embeddedToo(t, nil, unexported)
	return slices.DeleteFunc(slices.Clone(all), func(f Field) bool {
		return slices.ContainsFunc(all, func(other Field) bool { return other.depth < f.depth && slices.Equal(other.Path, f.Path) })
	}), err
}

func embeddedToo(t reflect.Type, above []reflect.Type, unexported bool) (fields []Field, err error) {
	above = append(above, t)
	for sf := range t.Fields() {
		tag, tagged := tagOf(sf)
		if tag == "-" || isUnexported(sf) && (!unexported || sf.Name == "_") {
			if tagged && tag != "-" {
				return nil, fmt.Errorf("field %s of %s has a tag, but is not exported: start its name with a capital", sf.Name, t)
			}
			continue
		}
		f, err := Parse(sf, tag)
		if err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", sf.Name, t, err)
		}
		if !f.Inline || f.Whole {
			fields = append(fields, f)
			continue
		}
		if slices.Contains(above, Target(f.Type)) {
			continue
		}
		inner, err := embeddedToo(Target(f.Type), above, unexported)
		if err != nil {
			return nil, err
		}
		for _, member := range inner {
			member.depth++
			fields = append(fields, member.Within(f))
		}
	}
	return fields, nil
}

// Hidden returns the name of the first field that [Of] leaves out for being unexported, and not for a tag.
func Hidden(t reflect.Type) (name string, ok bool) {
	for sf := range t.Fields() {
		switch tag, _ := tagOf(sf); {
		case tag == "-" || sf.Name == "_":
		case isUnexported(sf):
			return sf.Name, true
		case sf.Anonymous && IsRecord(sf.Type):
			if name, ok = Hidden(sf.Type); ok {
				return name, true
			}
		}
	}
	return "", false
}

// IsIgnored reports whether a field is tagged "-".
func IsIgnored(sf reflect.StructField) bool {
	tag, _ := tagOf(sf)
	return tag == "-"
}

// isUnexported is false for an embedded struct, whose own fields may be exported.
func isUnexported(sf reflect.StructField) bool {
	return !sf.IsExported() && (!sf.Anonymous || Target(sf.Type).Kind() != reflect.Struct)
}

// tagOf returns a field's `mrt` tag, or else what its `json` tag amounts to.
func tagOf(sf reflect.StructField) (tag string, own bool) {
	if tag, own = sf.Tag.Lookup("mrt"); !own {
		tag = fromJSON(sf.Tag.Get("json"))
	}
	return tag, own
}

// fromJSON turns a `json` tag into an `mrt` one, without the options that mrt does not know.
func fromJSON(tag string) string {
	words := strings.Split(tag, ",")
	options := slices.DeleteFunc(words[1:], func(option string) bool { return !slices.Contains([]string{"string", "omitempty", "omitzero"}, option) })
	return strings.Join(append([]string{strings.ReplaceAll(words[0], ".", `\.`)}, options...), ",")
}

// Parse reads one field's tag.
func Parse(sf reflect.StructField, tag string) (Field, error) {
	f := Field{GoName: sf.Name, Offset: sf.Offset, Form: Form{Type: sf.Type}}
	// A layout may hold commas, so it comes last.
	tag, f.Layout, _ = strings.Cut(tag, ",layout=")
	if unit := spelling.UnitOf(f.Layout); unit != nil && unit.Layout == f.Layout {
		f.Layout, f.Unit = "", unit
	}
	name, options, _ := strings.Cut(tag, ",")
	f.Path = splitPath(name)
	if name == "" {
		target := Target(sf.Type)
		f.Path, f.Alias, f.Inline = []string{snakeCase(sf.Name)}, sf.Name, sf.Anonymous && IsRecord(target) && !HasOwnJSON(target)
	}
	for option := range strings.FieldsFuncSeq(options, func(r rune) bool { return r == ',' }) {
		if err := f.setOption(strings.TrimSpace(option)); err != nil {
			return f, fmt.Errorf("its tag has the option %q: %w", option, err)
		}
	}
	if f.Scale > f.Digits {
		return f, fmt.Errorf("its tag has scale=%d, which is more than its %d digits", f.Scale, f.Digits)
	}
	return f, checkLayout(f.Layout)
}

// MostDecimalDigits is the most digits that a decimal in Parquet may have, if every reader is to accept it.
const MostDecimalDigits = 38

func (f *Field) setOption(option string) error {
	switch name, value, _ := strings.Cut(option, "="); name {
	case string(Raw), string(File), string(Offset), string(Tag), string(Folder):
		f.Source = FieldSource(name)
	case "optional":
		f.Optional = true
	case "omitempty":
		f.Optional, f.OmitEmpty = true, true
	case "omitzero":
		f.Optional, f.OmitZero = true, true
	case "string":
		f.Quoted = isQuotable(f.Type)
	case "desc":
		f.Descending = true
	case "inline":
		f.Inline, f.Whole = IsRecord(f.Type), true
	case "unit":
		if f.Unit = spelling.UnitOf(value); f.Unit == nil || innermost(f.Type) != Duration {
			return errors.New("use unit=s, unit=ms, unit=us or unit=ns, on a time.Duration")
		}
	case "digits", "scale":
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 || n > MostDecimalDigits || n == 0 && name == "digits" {
			return fmt.Errorf("give a number up to %d, as in digits=15,scale=2", MostDecimalDigits)
		}
		if name == "digits" {
			f.Digits = n
		} else {
			f.Digits, f.Scale = cmp.Or(f.Digits, MostDecimalDigits), n
		}
	default:
		return errors.New("use optional, omitempty, string, raw, file, offset, tag, folder, desc, inline, unit=, digits=, scale= or layout=")
	}
	return nil
}

// isQuotable reports whether encoding/json heeds the option "string" for t.
func isQuotable(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return t.Kind() == reflect.Bool || t.Kind() == reflect.String || IsSigned(t) || IsUnsigned(t) || IsFloat(t) || t == Decimal
}

// splitPath cuts at the dots that have no backslash before them.
func splitPath(name string) []string {
	const escapedDot = "\x00"
	path := strings.Split(strings.ReplaceAll(name, `\.`, escapedDot), ".")
	for i := range path {
		path[i] = strings.ReplaceAll(path[i], escapedDot, ".")
	}
	return path
}

// snakeCase turns UserID into user_id, and HTTPStatus into http_status.
func snakeCase(name string) string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			rest := string(runes[i+1:])
			startsWord := rest != "" && rest != "s" && unicode.IsLower(runes[i+1])
			if !unicode.IsUpper(runes[i-1]) || startsWord {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
