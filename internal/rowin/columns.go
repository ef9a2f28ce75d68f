package rowin

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
)

// A columnPlan holds which column fills each field.
type columnPlan struct {
	fields []columnField
	whole  int // the column of whole records, if the row wants those
}

type columnField struct {
	offset uintptr
	column int
	fill   filler
	report *wire.FieldReport
}

// A destination is n addresses at equal distances: one field of several rows, or the elements of a slice.
type destination struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

func one(p unsafe.Pointer) destination { return destination{first: p, n: 1} }

func (to destination) at(i int) unsafe.Pointer { return unsafe.Add(to.first, uintptr(i)*to.stride) }

// part returns n of the addresses, from the ith on.
func (to destination) part(i, n int) destination { return destination{to.at(i), to.stride, n} }

// A filler fills a target from a vector's rows, starting at the row from. It stops at a value that does not fit, and returns how
// many came before it. Its error is like a [setter]'s.
type filler func(v *column.Vector, from int, to destination) (done int, err error)

// planColumns matches columns to fields by name and not by index, since a replayed record may have been read before the row's type
// was changed.
func (b *Binder) planColumns(layout *wire.Layout) error {
	named := func(path []string) int {
		return slices.IndexFunc(layout.Fields, func(name names.Name) bool { return slices.Equal(name.Path, path) })
	}
	b.columns = columnPlan{whole: named(nil)}
	if at := b.columns.whole; b.needsWhole() && (at < 0 || b.rests != nil && layout.Types[at].Kind != column.Struct) {
		return errors.New("the record was read before the row took all of it: submit the job again")
	}
	for _, f := range b.rests {
		b.shapeColumns(f, &layout.Types[b.columns.whole])
	}
	b.offerNames(layout.Columns)
	for i, f := range b.data {
		at := i // two fields may have one path, and different aliases
		if i >= len(layout.Fields) || !slices.Equal(layout.Fields[i].Path, f.Path) {
			at = named(f.Path)
		}
		switch {
		case at < 0:
			return fmt.Errorf("the record was read before the row had %s: submit the job again", label(f))
		case layout.InFrames && layout.Types[at].Kind == column.Text && layout.Types[at].Meaning == "" && b.takeFromFolder(i):
		case layout.Types[at].Kind != column.Absent:
			f.Optional = f.Optional || layout.Types[at].Meaning == column.Sparse
			offset, fill := b.fieldFiller(f, &layout.Types[at])
			b.columns.fields = append(b.columns.fields, columnField{offset, at, fill, &b.reports[i]})
			b.reports[i].Found = b.reports[i].Found || !layout.InFrames
		case !b.takeFromFolder(i) && !f.Optional:
			return missing(f, fmt.Sprintf("not among the file's columns %.80q", layout.Columns[:min(len(layout.Columns), 100)]))
		}
	}
	return nil
}

func (b *Binder) fillFromColumns() {
	records := b.records
	for _, f := range b.columns.fields {
		if !f.report.Found { // a framed layout has a column for every name that is asked for, so only a value proves that the name is right
			valid := b.cutter.Vectors[f.column].Valid
			f.report.Found = len(valid) == 0 || slices.Contains(valid, 1)
		}
		for i := 0; i < len(records); {
			if records[i].Bad {
				i++
				continue
			}
			n := len(records) - i
			if b.callsUserCode {
				n, *b.position = 1, records[i].Position
			} else if len(b.dropped) > 0 {
				for n = 1; i+n < len(records) && !records[i+n].Bad; {
					n++
				}
			}
			done, err := f.fill(&b.cutter.Vectors[f.column], int(records[i].Start), destination{b.field(i, f.offset), b.size, n})
			i += done
			if err != nil {
				b.drop(i, err)
			}
		}
	}
	if b.isWhole() {
		b.wholeFromColumns()
	} else if b.rests != nil {
		b.restsFromColumns()
	}
}

func (b *Binder) wholeFromColumns() {
	record, whole, style := &b.source.Layout.Types[b.columns.whole], &b.cutter.Vectors[b.columns.whole], column.ISODurations
	if b.message != "" {
		style |= column.Base64Bytes
	}
	for i := range b.records {
		if r := &b.records[i]; !r.Bad {
			*b.position, b.printed = r.Position, record.AppendJSON(b.printed[:0], whole, int(r.Start), style)
			if err := b.setWhole(b.field(i, 0), b.printed); err != nil {
				b.drop(i, err)
			}
		}
	}
}

// fieldFiller returns a filler whose errors name its field, and the offset in the struct at which the filler's target must start.
func (b *Binder) fieldFiller(f tags.Field, from *column.Type) (offset uintptr, _ filler) {
	fill := b.filler(f.Form, from)
	offset = f.Offset
	if f.Via != nil {
		direct := fill
		offset, fill = 0, eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
			_, err := direct(v, row, one(locate(&f, p)))
			return err
		})
	}
	return offset, nullable(func(v *column.Vector, row int, to destination) (int, error) {
		done, err := fill(v, row, to)
		if err != nil && !errors.Is(err, errNull) {
			err = jsonMismatch(f, shown(from, v, row+done), err)
		}
		return done, err
	}, ifNull(f))
}

// shown returns a value as an error message shows it.
func shown(t *column.Type, v *column.Vector, row int) []byte {
	return t.AppendJSON(nil, v, row, column.SpeltBytes|column.ISODurations)
}

// ifNull returns the error for a null in a field, or nil if the field may be null.
func ifNull(f tags.Field) error {
	if f.Optional || tags.IsNilable(f.Type) {
		return nil
	}
	return fieldError{missing(f, "null")}
}

// nullable passes fill only the rows that are not null. A null row, and one in which fill finds a null, stays zero, or fails with
// ifNull if that is set.
//
//go:noinline
func nullable(fill filler, ifNull error) filler {
	return func(v *column.Vector, from int, to destination) (int, error) {
		for i := 0; i < to.n; i++ {
			n := to.n - i
			if len(v.Valid) > 0 {
				n = textscan.IndexOrLength(v.Valid[from+i:][:n], 0)
			}
			if n > 0 {
				done, err := fill(v, from+i, to.part(i, n))
				i += done
				if err != nil && !errors.Is(err, errNull) {
					return i, err
				}
			}
			if i < to.n && ifNull != nil {
				return i, ifNull
			}
		}
		return to.n, nil
	}
}

// eachRow returns a filler that calls fill for one row at a time.
//
//go:noinline
func eachRow(fill func(v *column.Vector, row int, p unsafe.Pointer) error) filler {
	return func(v *column.Vector, from int, to destination) (int, error) {
		for i := range to.n {
			if err := fill(v, from+i, to.at(i)); err != nil {
				return i, err
			}
		}
		return to.n, nil
	}
}

// filler chooses how values that are not null fill a type.
func (b *Binder) filler(f tags.Form, from *column.Type) filler {
	var fill filler
	switch t := f.Type; {
	case t.Kind() == reflect.Pointer:
		values, fillTarget := chunk.Values{Type: t.Elem()}, b.filler(f.Elem(), from)
		return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
			place := values.Take(1)
			_, err := fillTarget(v, row, one(place))
			return toPointer(p, place, err)
		})
	case readsOwnJSON(t) && (!unmarshalsText(t) || !isText(from)), from.Excerpt, tags.IsMessage(t):
	case t == tags.Duration && from.Meaning == column.Interval:
		fill = eachRow(fillFromInterval)
	case len(from.Parts) == 0:
		fill = b.scalarFiller(f, from)
	case unmarshalsText(t):
	case from.Kind == column.List && !tags.IsBytes(t) && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		fill = b.listFiller(f, from)
	case from.Kind != column.List && t.Kind() == reflect.Map:
		fill = b.mapFiller(f, from)
	case from.Kind == column.Struct && tags.IsRecord(t):
		fill = b.structFiller(t, from)
	}
	if fill == nil {
		return b.asJSON(f, from)
	}
	return fill
}

// asJSON prints each value as JSON and reads that. It serves the types that are defined by their JSON, and gives the error for any
// type that does not fit the column.
func (b *Binder) asJSON(f tags.Form, from *column.Type) filler {
	set, _ := b.jsonValue(f) // New has checked the type
	style := column.ISODurations
	if tags.IsMessage(f.Type) {
		style |= column.Base64Bytes
	}
	var text []byte
	return eachRow(func(v *column.Vector, row int, p unsafe.Pointer) error {
		text = from.AppendJSON(text[:0], v, row, style)
		return set(p, text, false)
	})
}
