package rowout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/rest"
	"github.com/mrt/mrt/internal/wire"
)

// A struct with a Rest has no fixed list of fields. JSON Lines takes the fields from each row. Where a header or a
// schema needs them all beforehand, the rows are surveyed first, and [Encoder.FixColumns] then turns each Rest into
// ordinary fields.

// A restField is a Rest in a struct.
type restField struct {
	before int                                    // how many of the struct's fields it follows
	find   func(record unsafe.Pointer) *rest.Rest // nil behind a nil pointer
	number int                                    // its index among all the Rests in the row's type
}

var noRest rest.Rest

func (f *restField) in(record unsafe.Pointer) *rest.Rest {
	if r := f.find(record); r != nil {
		return r
	}
	return &noRest
}

// Rests returns how many fields of type Rest the row's type has, at any depth.
func (e *Encoder) Rests() int { return e.plans.rests }

// Survey adds the columns of the row at p to the surveyors, of which there is one for each Rest.
func (e *Encoder) Survey(surveyors []rest.Surveyor, p unsafe.Pointer) { e.whole.survey(surveyors, p) }

func (v *valuePlan) survey(surveyors []rest.Surveyor, p unsafe.Pointer) {
	switch {
	case v.inner != nil && v.inner.scalarPlan == nil:
		if p = v.reach(p); p != nil {
			v.inner.survey(surveyors, p)
		}
	case v.element != nil && v.element.scalarPlan == nil:
		v.each(p, func(_ []byte, p unsafe.Pointer) { v.element.survey(surveyors, p) })
	}
	for i := range v.rests {
		refuse(surveyors[v.rests[i].number].Add(v.rests[i].in(p)))
	}
	for i := range v.fields {
		if f := &v.fields[i]; f.scalarPlan == nil {
			f.survey(surveyors, unsafe.Add(p, f.offset))
		}
	}
}

// FixColumns replaces each Rest with the columns of its survey.
func (e *Encoder) FixColumns(surveys []rest.Survey) (err error) {
	for _, v := range e.plans.withRests {
		if v.fields, err = v.withColumns(func(f *restField) []rest.Surveyed { return surveys[f.number].Columns }, true); err != nil {
			return err
		}
	}
	for _, v := range e.plans.withRests {
		v.rests = nil
	}
	e.plans.rests = 0
	return e.layOutColumns()
}

// membersOf returns the JSON members of one struct that has a Rest.
func (v *valuePlan) membersOf(record unsafe.Pointer) []jsonMember {
	shapes := rest.Shape(v.rests[0].in(record))
	for i := 1; i < len(v.rests); i++ {
		shapes += "\x00" + rest.Shape(v.rests[i].in(record))
	}
	return v.shapes.Get(shapes, func() []jsonMember {
		fields, err := v.withColumns(func(f *restField) []rest.Surveyed {
			var s rest.Surveyor
			refuse(s.AddShape(rest.Shape(f.in(record))))
			return s.Columns
		}, false)
		refuse(err)
		return nest(fields)
	})
}

// withColumns returns a struct's fields, with some columns in place of each Rest. A field that was read beside a Rest goes back
// to its place among those, with the name that it had there.
func (v *valuePlan) withColumns(columnsOf func(*restField) []rest.Surveyed, typed bool) ([]fieldPlan, error) {
	moved := make([]bool, len(v.fields))
	passed := make([][]fieldPlan, len(v.fields)+1) // what comes before each field
	for i := range v.rests {
		f := &v.rests[i]
		columns := columnsOf(f)
		cursor := rest.NewCursor(columns, typed)
		for number, c := range columns {
			if c.Field == "" {
				passed[f.before] = append(passed[f.before], fieldPlan{path: c.Path, valuePlan: restColumn(f, cursor, number, c.Type()), repeat: c.Repeat, fromRest: true})
				continue
			}
			if at := slices.IndexFunc(v.fields, func(own fieldPlan) bool { return own.name() == c.Field }); at >= 0 && !moved[at] {
				own := v.fields[at]
				moved[at] = true
				if !own.inFolder {
					own.path = c.Path
				}
				passed[f.before] = append(passed[f.before], own)
			}
		}
	}
	fields := []fieldPlan{}
	for at := range passed {
		fields = append(fields, passed[at]...)
		if at < len(moved) && !moved[at] {
			fields = append(fields, v.fields[at])
		}
	}
	return fields, checkRestColumns(fields)
}

// checkRestColumns refuses a column of a Rest that would be written twice, or both as a value and as an object. A
// column that the record itself had twice is allowed.
func checkRestColumns(fields []fieldPlan) error {
	values, objects := map[string]*fieldPlan{}, map[string]*fieldPlan{}
	for i := range fields {
		f := &fields[i]
		name := strings.Join(f.path, "\x00")
		other := cmp.Or(values[name], objects[name])
		for depth := 1; depth < len(f.path); depth++ {
			parent := strings.Join(f.path[:depth], "\x00")
			other, objects[parent] = cmp.Or(other, values[parent]), f
		}
		values[name] = f
		if other != nil && f.repeat == 0 && (f.fromRest || other.fromRest) {
			if other.fromRest {
				f, other = other, f
			}
			return wire.Lasting(fmt.Errorf("the rest of the row has a column %q, and the output has %q too: rename that, or give the row that is read a field for the column, "+
				`which takes it out of the rest unless the Rest is tagged ",raw"; with that tag, remove the tag or write the Rest without the field`, f.name(), other.name()))
		}
	}
	return nil
}

// restColumn returns the plan of one column of a Rest, which is found from the struct that holds the Rest.
func restColumn(f *restField, cursor *rest.Cursor, number int, t column.Type) *valuePlan {
	return optional(&valuePlan{scalarPlan: &scalarPlan{
		text: func(b []byte, p unsafe.Pointer) []byte { return (*rest.Value)(p).AppendText(b) },
		json: func(b []byte, p unsafe.Pointer) []byte {
			start := len(b)
			b = must((*rest.Value)(p).AppendJSON(b))
			checkUTF8(b[start:])
			return b
		},
		column: t,
		add:    func(out *column.Vector, p unsafe.Pointer) { refuse((*rest.Value)(p).AddTo(out)) },
		isText: func(p unsafe.Pointer) bool { return (*rest.Value)(p).IsText() },
	}}, func(record unsafe.Pointer) unsafe.Pointer { return unsafe.Pointer(cursor.Find(f.in(record), number)) })
}
