// Package tags reads the `mrt` tags of a row's type, and finds the methods that give a type a form of its own.
package tags

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A Source is where a field's value comes from.
type Source string

// The sources. All but Data are options of a tag.
const (
	Data   Source = ""
	Raw    Source = "raw"
	File   Source = "file"
	Offset Source = "offset"
	Tag    Source = "tag"
	Folder Source = "folder"
)

// A Field is an exported field of a struct.
type Field struct {
	GoName string
	Path   []string // of names in nested objects
	Alias  string   // another name that input may give it, or empty
	Offset uintptr
	Type   reflect.Type
	Source Source
	Layout string // of a time

	Optional, Descending bool
	Inline               bool // a struct whose fields count as its parent's
	Whole                bool // tagged inline, as a Keyed's key and aggregate are: none of its fields may go unwritten by accident
	Quoted               bool // its JSON is written inside a string
}

// Name returns the field's name as a column.
func (f Field) Name() string { return strings.Join(f.Path, ".") }

// Time is the type of times.
var Time = reflect.TypeFor[time.Time]()

// Of returns a struct's fields, without those that are unexported or tagged "-".
func Of(t reflect.Type) (fields []Field, err error) {
	for sf := range t.Fields() {
		tag, tagged := tagOf(sf)
		if tag == "-" || isUnexported(sf) {
			if tagged && tag != "-" {
				return nil, fmt.Errorf("field %s of %s has a tag, but is not exported: start its name with a capital", sf.Name, t)
			}
			continue
		}
		f, err := Parse(sf, tag)
		if err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", sf.Name, t, err)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// Hidden returns a struct's first field that [Of] leaves out though no tag says so.
func Hidden(t reflect.Type) (name string, ok bool) {
	for sf := range t.Fields() {
		if tag, _ := tagOf(sf); tag != "-" && sf.Name != "_" && isUnexported(sf) {
			return sf.Name, true
		}
	}
	return "", false
}

// isUnexported is false for an embedded struct, whose own fields may be exported.
func isUnexported(sf reflect.StructField) bool {
	return !sf.IsExported() && (!sf.Anonymous || sf.Type.Kind() != reflect.Struct)
}

// tagOf returns a field's `mrt` tag, or else what its `json` tag amounts to.
func tagOf(sf reflect.StructField) (tag string, own bool) {
	if tag, own = sf.Tag.Lookup("mrt"); !own {
		tag = fromJSON(sf.Tag.Get("json"))
	}
	return tag, own
}

// fromJSON turns a `json` tag into an `mrt` one. Of its options, only "string" counts.
func fromJSON(tag string) string {
	name, options, _ := strings.Cut(tag, ",")
	name = strings.ReplaceAll(name, ".", `\.`)
	if slices.Contains(strings.Split(options, ","), "string") {
		return name + ",string"
	}
	return name
}

// Parse reads one field's tag.
func Parse(sf reflect.StructField, tag string) (Field, error) {
	f := Field{GoName: sf.Name, Offset: sf.Offset, Type: sf.Type}
	// A layout may hold commas, so it comes last.
	tag, f.Layout, _ = strings.Cut(tag, ",layout=")
	name, options, _ := strings.Cut(tag, ",")
	f.Path = splitPath(name)
	if name == "" {
		f.Path, f.Alias, f.Inline = []string{snakeCase(sf.Name)}, sf.Name, sf.Anonymous
	}
	for option := range strings.FieldsFuncSeq(options, func(r rune) bool { return r == ',' }) {
		switch source := Source(strings.TrimSpace(option)); source {
		case Raw, File, Offset, Tag, Folder:
			f.Source = source
		case "optional":
			f.Optional = true
		case "string":
			f.Quoted = isQuotable(f.Type)
		case "desc":
			f.Descending = true
		case "inline":
			f.Inline, f.Whole = true, true
		default:
			return f, fmt.Errorf("its tag has the option %q: use optional, string, raw, file, offset, tag, folder, desc, inline or layout=", option)
		}
	}
	f.Inline = f.Inline && IsRecord(f.Type)
	return f, checkLayout(f.Layout)
}

// isQuotable reports whether encoding/json heeds the option "string" for t.
func isQuotable(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return t.Kind() == reflect.Bool || t.Kind() == reflect.String || IsSigned(t) || IsUnsigned(t) || IsFloat(t)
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
