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

// A struct with a Rest has no fixed fields. JSON Lines takes them from each row. Where a header or a schema needs
// them all beforehand, the rows are surveyed first, and the encoder is then settled: it has ordinary fields from there on.

// A restField is a Rest in a struct.
type restField struct {
	before int                                    // how many of the struct's fields it follows
	find   func(record unsafe.Pointer) *rest.Rest // nil behind a nil pointer
	number int                                    // among all those of the row's type
}

var noRest rest.Rest

func (f *restField) in(record unsafe.Pointer) *rest.Rest {
	if r := f.find(record); r != nil {
		return r
	}
	return &noRest
}

// Rests returns how many places of the row's type hold a Rest.
func (e *Encoder) Rests() int { return e.planner.rests }

// Survey adds the row at p to the surveyors, of which there is one for each of those places.
func (e *Encoder) Survey(surveyors []rest.Surveyor, p unsafe.Pointer) { e.whole.survey(surveyors, p) }

func (v *value) survey(surveyors []rest.Surveyor, p unsafe.Pointer) {
	switch {
	case v.inner != nil && v.inner.scalar == nil:
		if p = v.reach(p); p != nil {
			v.inner.survey(surveyors, p)
		}
	case v.element != nil && v.element.scalar == nil:
		v.each(p, func(_ []byte, p unsafe.Pointer) { v.element.survey(surveyors, p) })
	}
	for i := range v.rests {
		refuse(surveyors[v.rests[i].number].Add(v.rests[i].in(p)))
	}
	for i := range v.fields {
		if f := &v.fields[i]; f.scalar == nil {
			f.survey(surveyors, unsafe.Add(p, f.offset))
		}
	}
}

// Settle gives each Rest the columns of its survey.
func (e *Encoder) Settle(surveys []rest.Survey) (err error) {
	for _, v := range e.planner.open {
		if v.fields, err = v.withColumns(func(f *restField) []rest.Surveyed { return surveys[f.number].Columns }, true); err != nil {
			return err
		}
	}
	for _, v := range e.planner.open {
		v.rests = nil
	}
	e.planner.rests = 0
	return e.arrange()
}

// membersOf returns the members of one record, which has a Rest.
func (v *value) membersOf(record unsafe.Pointer) []member {
	shapes := rest.Shape(v.rests[0].in(record))
	for i := 1; i < len(v.rests); i++ {
		shapes += "\x00" + rest.Shape(v.rests[i].in(record))
	}
	return v.shapes.Get(shapes, func() []member {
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
func (v *value) withColumns(columnsOf func(*restField) []rest.Surveyed, typed bool) ([]field, error) {
	moved := make([]bool, len(v.fields))
	passed := make([][]field, len(v.fields)+1) // what comes before each field
	for i := range v.rests {
		f := &v.rests[i]
		columns := columnsOf(f)
		cursor := rest.NewCursor(columns, typed)
		for number, c := range columns {
			if c.Field == "" {
				passed[f.before] = append(passed[f.before], field{path: c.Path, value: passedColumn(f, cursor, number, c.Type()), repeat: c.Repeat, passed: true})
				continue
			}
			if at := slices.IndexFunc(v.fields, func(own field) bool { return own.name() == c.Field }); at >= 0 && !moved[at] {
				own := v.fields[at]
				moved[at] = true
				if !own.inFolder {
					own.path = c.Path
				}
				passed[f.before] = append(passed[f.before], own)
			}
		}
	}
	fields := []field{}
	for at := range passed {
		fields = append(fields, passed[at]...)
		if at < len(moved) && !moved[at] {
			fields = append(fields, v.fields[at])
		}
	}
	return fields, checkPassed(fields)
}

// checkPassed refuses a column that would be written twice, or both as a value and as an object. One that a record itself had twice stays so.
func checkPassed(fields []field) error {
	values, objects := map[string]*field{}, map[string]*field{}
	for i := range fields {
		f := &fields[i]
		name := strings.Join(f.path, "\x00")
		other := cmp.Or(values[name], objects[name])
		for depth := 1; depth < len(f.path); depth++ {
			parent := strings.Join(f.path[:depth], "\x00")
			other, objects[parent] = cmp.Or(other, values[parent]), f
		}
		values[name] = f
		if other != nil && f.repeat == 0 && (f.passed || other.passed) {
			if other.passed {
				f, other = other, f
			}
			return wire.Lasting(fmt.Errorf("the rest of the row has a column %q, and the output has %q too: rename that, or give the row that is read a field for the column, "+
				"which takes it out of the rest", f.name(), other.name()))
		}
	}
	return nil
}

// passedColumn returns one column of a Rest, as a value of the Rest's struct.
func passedColumn(f *restField, cursor *rest.Cursor, number int, t column.Type) *value {
	return optional(&value{scalar: &scalar{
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
