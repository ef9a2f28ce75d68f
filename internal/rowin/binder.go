// Package rowin fills rows from the records of any format. A Binder matches names and chooses conversions once for
// each file, and then fills a batch of rows at a time.
package rowin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// A Binder fills rows of one type, for one goroutine.
type Binder struct {
	// Warnings are about the input, by kind.
	Warnings map[string]string

	size    uintptr      // of a row
	data    []tags.Field // the fields that come from the record's own fields
	names   []names.Name // the names of those fields
	reports []wire.FieldReport
	tagged  []tags.Field // the fields whose tags name another source, such as the file or the offset
	rests   []*restField
	whole   jsonSetter // sets a row that is read as one value: see isWhole
	message string     // the name of the row's type, if that is a protobuf message
	json    *object
	objects map[reflect.Type]*object // each struct's reader is made once, so that a type may refer to itself

	callsUserCode  bool // a field unmarshals itself
	foundInMessage bool // a record has had some field of a message
	looked         int  // how many records have come while a field was not found

	// These are buffers that are reused.
	bytes          chunk.Bytes
	text           []byte // a JSON string without its escapes
	digits         []byte // a number without its marks
	printed        []byte // a value of a column
	unmarshalInput []byte // the copy of the input that is passed to a type's own unmarshaler
	number         spelling.Number
	scanner        jsonscan.Scanner
	scanners       scannerPool

	// These depend on the current source.
	source  *wire.Source
	misfit  error // why none of its records can fill a row
	nulls   []string
	mark    spelling.DecimalMark
	folders []folder
	context []contextField
	csv     csvPlan
	columns columnPlan

	// These describe the current batch.
	cutter   *block.Cutter
	records  []block.Record
	rows     unsafe.Pointer
	position *wire.Position
	dropped  []Dropped
}

// Dropped names a record that has filled no row, and says why.
type Dropped struct {
	Position wire.Position
	Err      error
}

// New returns the binder of a struct, a map or a protobuf message, or of a string or []byte, which takes the whole record.
func New(t reflect.Type) (*Binder, error) {
	b := &Binder{Warnings: map[string]string{}, size: t.Size(), objects: map[reflect.Type]*object{}, json: new(object)}
	fields, err := b.fieldsOf(t)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		switch {
		case f.Type == tags.Rest && (f.Path == nil || len(f.Path) == 1 && f.Alias != ""):
			b.rests = append(b.rests, &restField{Field: f})
		case f.Source == tags.Data:
			b.data, b.reports = append(b.data, f), append(b.reports, wire.FieldReport{Field: f.GoName, Name: f.Name()})
		case f.Source == tags.Offset && f.Type.Kind() != reflect.Int64 && f.Type.Kind() != reflect.Int:
			return nil, fmt.Errorf("field %s takes the offset, so make it an int64", f.GoName)
		default:
			b.tagged = append(b.tagged, f)
		}
	}
	for i := range b.reports {
		b.reports[i].BesideRest = len(b.rests) > 0
	}
	b.names = namesOf(b.data)
	return b, cmp.Or(b.checkRests(), b.planObject(b.json, b.data))
}

// fieldsOf lists a row's fields, and sets b.whole if it is read as one value.
func (b *Binder) fieldsOf(t reflect.Type) (fields []tags.Field, err error) {
	isMessage := tags.IsMessage(tags.Target(t))
	switch {
	case t == tags.Rest, t.Kind() == reflect.String, tags.IsBytes(t):
		return []tags.Field{{GoName: "line", Form: tags.Form{Type: t}, Source: tags.Raw}}, nil
	case isMessage:
		b.message = tags.Target(t).String()
	case tags.IsRecord(t):
		fields, err = flatten(t)
	case t.Kind() != reflect.Map && !tags.IsAny(t) && !readsOwnJSON(t):
		return nil, fmt.Errorf("%s is no row: read a struct, or a string for the whole line", t)
	}
	switch {
	case err != nil:
	case isMessage || !tags.IsRecord(t) || readsOwnJSON(t):
		b.whole, err = b.jsonValue(tags.Form{Type: t})
	case len(fields) == 0:
		err = fmt.Errorf("%s has no exported field to read: start their names with capitals", t)
	}
	return fields, err
}

// isWhole reports whether a row of CSV or Parquet is read as one value. A struct that has both fields and UnmarshalJSON uses the
// method only for JSON input.
func (b *Binder) isWhole() bool { return b.whole != nil && len(b.data) == 0 }

func (b *Binder) setWhole(row unsafe.Pointer, value []byte) error {
	value = bytes.TrimSpace(value)
	if value[0] == 'n' {
		return errors.New("null is not a JSON object")
	}
	if err := b.whole(row, value, false); err != nil {
		return explain("the record", value, err)
	}
	return nil
}

// flatten lists a struct's fields, and replaces each nested struct with its own fields.
func flatten(t reflect.Type) (flat []tags.Field, err error) {
	fields, err := tags.Of(t)
	for _, f := range fields {
		f.Optional = f.Optional || f.Type.Kind() == reflect.Pointer || tags.StandsForNull(f.Type)
		if !tags.IsRecord(f.Type) || readsOwnJSON(f.Type) || tags.IsMessage(f.Type) {
			flat = append(flat, f)
			continue
		}
		inner, err := flatten(f.Type)
		if err != nil {
			return nil, err
		}
		for _, member := range inner {
			flat = append(flat, member.Within(f))
		}
	}
	return flat, err
}

func nameOf(f tags.Field) names.Name { return names.Name{Path: f.Path, Alias: f.Alias} }

func namesOf(fields []tags.Field) (all []names.Name) {
	for _, f := range fields {
		all = append(all, nameOf(f))
	}
	return all
}

// locate returns the address of a field in a row, and allocates the structs on the way to it that are still nil.
func locate(f *tags.Field, p unsafe.Pointer) unsafe.Pointer {
	for _, hop := range f.Via {
		pointer := (*unsafe.Pointer)(unsafe.Add(p, hop.Offset))
		if *pointer == nil {
			*pointer = reflect.New(hop.Type).UnsafePointer()
		}
		p = *pointer
	}
	return unsafe.Add(p, f.Offset)
}

// reaches reports whether a row has all the structs on the way to a field.
func reaches(f *tags.Field, p unsafe.Pointer) bool {
	for i := 0; i < len(f.Via) && p != nil; i++ {
		p = *(*unsafe.Pointer)(unsafe.Add(p, f.Via[i].Offset))
	}
	return p != nil
}

// HasFields reports whether rows need records that have fields, as JSON, CSV and Parquet do.
func (b *Binder) HasFields() bool { return len(b.data)+len(b.rests) > 0 || b.whole != nil }

// TakesText reports whether rows get the text of their whole records.
func (b *Binder) TakesText() bool {
	return slices.ContainsFunc(b.tagged, func(f tags.Field) bool { return f.Source == tags.Raw })
}

// FieldNames lists the names that the row needs from a record. A last, empty name asks for the whole record.
func (b *Binder) FieldNames() []names.Name {
	if b.HasFields() && b.needsWhole() {
		return append(slices.Clip(b.names), names.Name{})
	}
	return b.names
}

func (b *Binder) needsWhole() bool { return b.TakesText() || b.rests != nil || b.isWhole() }

// Fill fills one zeroed row for each of a cutter's latest records. Records that do not fit are marked as bad, and are returned in no
// particular order. Before it calls user code, it stores the record's position in position, so that a crash can be blamed on that
// record.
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
	case b.HasFields() || c.Source.JSON:
		b.fillFromJSON()
	}
	for i := range b.context {
		b.fillContext(&b.context[i])
	}
	return b.dropped
}

// bind plans how a source's records fill rows. Each batch brings a new Source value, which usually equals the last, and the plan is then kept.
func (b *Binder) bind(source *wire.Source) {
	same := reflect.DeepEqual(source, b.source)
	b.source = source
	if same {
		return
	}
	b.misfit, b.context, b.nulls, b.mark, b.folders = nil, nil, source.Nulls, spelling.Unstated, foldersOf(string(source.File[source.Home:]))
	if source.Decimal != "" {
		b.mark = spelling.DecimalMark(source.Decimal[0])
	}
	b.planRests()
	for _, o := range b.objects {
		o.plan()
	}
	err := b.planContext()
	switch {
	case err != nil:
	case source.Layout != nil:
		err = b.planColumns(source.Layout)
	case source.Table != nil:
		err = b.planCells(source.Table)
	default:
		for i := range b.json.fields {
			b.json.fields[i].folder = b.fromFolder(i)
		}
		b.json.plan()
	}
	if err != nil {
		b.misfit = call.Blameless(err)
	}
}

// field returns the address of the field at an offset in one row of the batch.
func (b *Binder) field(row int, offset uintptr) unsafe.Pointer {
	return unsafe.Add(b.rows, uintptr(row)*b.size+offset)
}

func (b *Binder) drop(row int, err error) {
	b.records[row].Bad = true
	b.dropped = append(b.dropped, Dropped{b.records[row].Position, wire.Lasting(err)})
}
