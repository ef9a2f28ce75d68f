// Package rowin fills rows from the records of any format. A Binder matches names and chooses conversions once for
// each file, and then fills a batch of rows at a time.
package rowin

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A Binder fills rows of one type, for one goroutine.
type Binder struct {
	size    uintptr      // of a row
	data    []tags.Field // that come from the record's fields
	context []contextField
	json    *object
	objects map[reflect.Type]*object // so that a type may refer to itself
	bytes   chunk.Bytes
	text    []byte // a JSON string without its escapes
	lent    []byte // what a field that unmarshals itself is given
	scanner jsonscan.Scanner

	callsUserCode bool // a field unmarshals itself

	// These follow from the current source.
	source  *wire.Source
	misfit  error // why none of its records can fill a row
	csv     csvPlan
	columns columnPlan

	// These are the current batch.
	cutter   *block.Cutter
	records  []block.Record
	rows     unsafe.Pointer
	position *wire.Position
	dropped  []Dropped
}

// Dropped is why a record has filled no row.
type Dropped struct {
	Position wire.Position
	Err      error
}

// New returns the binder of a struct, or of a string or []byte, which takes the whole record.
func New(t reflect.Type) (*Binder, error) {
	b := &Binder{size: t.Size(), objects: map[reflect.Type]*object{}}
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
			b.data = append(b.data, f)
			continue
		}
		if f.Source == tags.Offset && f.Type.Kind() != reflect.Int64 && f.Type.Kind() != reflect.Int {
			return nil, fmt.Errorf("field %s takes the offset, so make it an int64", f.GoName)
		}
		b.context = append(b.context, contextField{Field: f, set: b.cell(f)})
	}
	b.json = new(object)
	return b, b.planObject(b.json, b.data)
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
func (b *Binder) HasFields() bool { return len(b.data) > 0 }

// FieldNames lists what the row needs of a record that has fields.
func (b *Binder) FieldNames() (names []wire.FieldName) {
	for _, f := range b.data {
		names = append(names, wire.FieldName{Path: f.Path, Alias: f.Alias})
	}
	if names != nil && slices.ContainsFunc(b.context, func(f contextField) bool { return f.Source == tags.Raw }) {
		names = append(names, wire.FieldName{})
	}
	return names
}

// Fill fills a zero row for each of a cutter's latest records. Those that fill none are marked as bad, and are returned
// in no particular order. Before it calls user code, it notes the position of that code's record.
func (b *Binder) Fill(c *block.Cutter, records []block.Record, rows unsafe.Pointer, position *wire.Position) []Dropped {
	b.cutter, b.records, b.rows, b.position, b.dropped = c, records, rows, position, b.dropped[:0]
	if c.Source != b.source {
		b.bind(c.Source)
	}
	for i := 0; i < len(records) && (c.AnyBad || b.misfit != nil); i++ {
		if r := &records[i]; r.Bad {
			b.dropped = append(b.dropped, Dropped{r.Position, call.Malformed(c.Flaw(r))})
		} else if b.misfit != nil {
			b.drop(i, b.misfit)
		}
	}
	if b.misfit != nil {
		return b.dropped
	}
	switch {
	case c.Source.Layout != nil:
		b.fillFromColumns()
	case c.Source.Table != nil:
		b.fillFromCSV()
	case len(b.data) > 0 || c.Source.JSON:
		b.fillFromJSON()
	}
	for i := range b.context {
		b.fillContext(&b.context[i])
	}
	return b.dropped
}

// bind plans for a source. Each batch names its source anew, which is mostly the same.
func (b *Binder) bind(source *wire.Source) {
	same := reflect.DeepEqual(source, b.source)
	if b.source = source; same {
		return
	}
	b.misfit = nil
	var err error
	if source.Layout != nil {
		err = b.planColumns(source.Layout)
	} else if source.Table != nil {
		err = b.planCells(source.Table)
	}
	for i := 0; i < len(b.context) && err == nil; i++ {
		err = b.context[i].bind(source)
	}
	if err != nil {
		b.misfit = call.Blameless(err)
	}
}

// field returns where a row of the batch has the field at an offset.
func (b *Binder) field(row int, offset uintptr) unsafe.Pointer {
	return unsafe.Add(b.rows, uintptr(row)*b.size+offset)
}

func (b *Binder) drop(row int, err error) {
	b.records[row].Bad = true
	b.dropped = append(b.dropped, Dropped{b.records[row].Position, err})
}

// unmarshal calls a method of the user's with a copy of some input, and returns a panic in it as an error.
func (b *Binder) unmarshal(input []byte, method func([]byte) error) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = call.Recovered(reason)
		}
	}()
	b.lent = append(b.lent[:0], input...)
	return method(slices.Clip(b.lent))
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
