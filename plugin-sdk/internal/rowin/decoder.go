// Package rowin reads records into rows. Reflection is used once, to make a Decoder.
package rowin

import (
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A Decoder fills rows of one type, for one goroutine.
type Decoder struct {
	data    []tags.Field // that come from the record's fields
	context []contextField
	json    *object
	objects map[reflect.Type]*object // so that a type may refer to itself
	csv     csvReader
	values  valueReader
	bytes   chunk.Bytes
	text    []byte // a JSON string without its escapes

	stride        *stride
	callsUserCode bool // a field unmarshals itself
}

// A contextField comes from around the record's fields.
type contextField struct {
	tags.Field
	set   setter
	file  string // that value was found for
	value []byte // nil if the file has no such folder
}

// New returns the decoder of a struct, or of a string or []byte, which takes the whole record.
func New(t reflect.Type) (*Decoder, error) {
	d := &Decoder{objects: map[reflect.Type]*object{}}
	fields := []tags.Field{{GoName: "line", Type: t, Source: tags.Raw}}
	var err error
	if tags.IsRecord(t) {
		fields, err = flatten(t, tags.Field{})
	} else if t.Kind() != reflect.String && !tags.IsBytes(t) {
		err = fmt.Errorf("%s is no row: read a struct, or a string for the whole line", t)
	}
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported field to read: start their names with capitals", t)
	}
	for _, f := range fields {
		if f.Source == tags.Data {
			d.data = append(d.data, f)
			continue
		}
		set := d.cell(f)
		if f.Source == tags.Offset && f.Type.Kind() != reflect.Int64 && f.Type.Kind() != reflect.Int {
			return nil, fmt.Errorf("field %s takes the offset, so make it an int64", f.GoName)
		}
		d.context = append(d.context, contextField{Field: f, set: set})
	}
	d.json = new(object)
	return d, d.planObject(d.json, d.data)
}

// flatten lists a struct's fields, with those of the structs in it in their places.
func flatten(t reflect.Type, parent tags.Field) (flat []tags.Field, err error) {
	fields, err := tags.Of(t)
	for _, f := range fields {
		f.GoName, f.Offset = strings.TrimPrefix(parent.GoName+"."+f.GoName, "."), parent.Offset+f.Offset
		f.Optional = f.Optional || parent.Optional || f.Type.Kind() == reflect.Pointer
		f.Path = slices.Concat(parent.Path, f.Path)
		if f.Inline {
			f.Path = parent.Path
		}
		if !tags.IsRecord(f.Type) || readsOwnJSON(f.Type) {
			flat = append(flat, f)
			continue
		}
		inner, err := flatten(f.Type, f)
		if err != nil {
			return nil, err
		}
		flat = append(flat, inner...)
	}
	return flat, err
}

// HasFields reports whether rows need records that have fields, as JSON, CSV and Parquet do.
func (d *Decoder) HasFields() bool { return len(d.data) > 0 }

// Decode fills the zero row at p.
func (d *Decoder) Decode(r *call.Record, p unsafe.Pointer) (err error) {
	raw := r.Value
	switch {
	case len(d.data) == 0:
	case r.Layout() != nil:
		raw, err = d.decodeValues(r, p)
	case r.Table() != nil:
		d.values.layout = nil
		err = d.decodeCSV(r, p)
	default:
		d.values.layout = nil
		err = d.decodeJSON(r, p)
	}
	for i := 0; i < len(d.context) && err == nil; i++ {
		err = d.context[i].decode(r, raw, unsafe.Add(p, d.context[i].Offset))
	}
	return err
}

func (f *contextField) decode(r *call.Record, raw []byte, p unsafe.Pointer) error {
	var text []byte
	switch f.Source {
	case tags.Offset:
		*(*int64)(p) = r.Offset
		return nil
	case tags.Raw:
		text = raw
	case tags.File:
		text = view(r.File())
	case tags.Tag:
		text = view(r.Tag())
	default:
		if f.file != r.File() {
			f.file, f.value = r.File(), folderValue(r.File(), f.Field)
		}
		if f.value == nil && f.Optional {
			return nil
		} else if f.value == nil {
			return call.Blameless(fmt.Errorf("field %s needs a folder %s=VALUE in the file's path: correct its tag, or make it optional", f.GoName, f.Name()))
		}
		text = f.value
	}
	if err := f.set(p, text); err != nil {
		return mismatch(f.Field, text, err)
	}
	return nil
}

// view returns bytes that must not be changed.
func view(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// folderValue finds the innermost folder NAME=VALUE of a path, and undoes the escapes of Hive and of output.folder.
func folderValue(path string, f tags.Field) []byte {
	for _, folder := range slices.Backward(strings.Split(filepath.Dir(path), "/")) {
		name, value, ok := strings.Cut(folder, "=")
		if !ok || !hasName(f, name) {
			continue
		}
		if value == "%empty" || value == "__HIVE_DEFAULT_PARTITION__" {
			return []byte{}
		}
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		return []byte(value)
	}
	return nil
}

func hasName(f tags.Field, name string) bool {
	return strings.EqualFold(name, f.Name()) || f.Alias != "" && len(f.Path) == 1 && strings.EqualFold(name, f.Alias)
}

func label(f tags.Field) string {
	if f.Source != tags.Data && f.Source != tags.Folder {
		return "field " + f.GoName
	}
	return fmt.Sprintf("field %s (%q)", f.GoName, f.Name())
}

func mismatch(f tags.Field, text []byte, wanted error) error {
	return fmt.Errorf("%s is %.60q, which is not %w", label(f), text, wanted)
}

func missing(f tags.Field, how string) error {
	return fmt.Errorf(`%s is %s: if it may be, make it a pointer or tag it "optional"`, label(f), how)
}
