package rowin

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A csvReader holds what one header means for the row's fields.
type csvReader struct {
	table   *wire.Table
	columns []column // up to the last that a field takes
	cutter  wire.FieldCutter
	scanner jsonscan.Scanner
}

// A column is what to do with one cell. Its setter is nil if no field takes it.
type column struct {
	set   setter
	field *tags.Field
	also  *column // for another field that takes the same cell
}

// cell returns the setter of a field whose value is plain text. One that has parts is written in JSON.
func (d *Decoder) cell(f tags.Field) setter {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		f.Type = t.Elem()
		values, target := chunk.Values{Type: t.Elem()}, d.cell(f)
		isText := keepsSpaces(t)
		return func(p unsafe.Pointer, text []byte) error {
			if len(text) == 0 || !isText && len(bytes.TrimSpace(text)) == 0 {
				return nil
			}
			*(*unsafe.Pointer)(p) = values.Take(1)
			return target(*(*unsafe.Pointer)(p), text)
		}
	}
	set := d.scalar(t, f.Layout)
	if (tags.IsSigned(t) || tags.IsUnsigned(t)) && !tags.Implements[encoding.TextUnmarshaler](t) {
		set = integerSetter(t, withoutZeroFraction)
	} else if set == nil {
		inJSON, err := d.jsonValue(t, f.Layout)
		set = func(p unsafe.Pointer, text []byte) error {
			if err != nil || !d.csv.scanner.Scan(text, nil) {
				return cmp.Or(err, errNotJSON)
			}
			return inJSON(p, bytes.TrimSpace(text), false)
		}
	}
	if keepsSpaces(t) || !f.Optional && !isNilable(t) {
		return set
	}
	return func(p unsafe.Pointer, text []byte) error {
		if len(bytes.TrimSpace(text)) == 0 {
			return nil
		}
		return set(p, text)
	}
}

// keepsSpaces reports whether a cell of spaces is a value of t, and not a gap.
func keepsSpaces(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.String || tags.IsBytes(t)
}

// planColumns finds each field's column: by its name, or without a header by its number or its place among the fields.
func (d *Decoder) planColumns(table *wire.Table) error {
	var columns []column
	next := 0
	for i := range d.data {
		f := &d.data[i]
		at := next
		if len(table.Columns) > 0 {
			var err error
			if at, err = columnOf(*f, table.Columns); err != nil {
				return err
			} else if at < 0 {
				continue
			}
		} else if number, err := strconv.Atoi(f.Name()); err == nil && number > 0 && number <= 1<<16 {
			at = number - 1
		}
		next = at + 1
		columns = append(columns, make([]column, max(next-len(columns), 0))...)
		c := column{set: d.cell(*f), field: f}
		if columns[at].set != nil {
			c.also = new(columns[at])
		}
		columns[at] = c
	}
	d.csv.table, d.csv.columns = table, columns
	return nil
}

// columnOf returns -1 for an optional field that has no column.
func columnOf(f tags.Field, names []string) (int, error) {
	var exact, alike []int
	for i, name := range names {
		if name == f.Name() {
			exact = append(exact, i)
		} else if hasName(f, name) || f.Alias != "" && hasName(f, strings.NewReplacer(" ", "_", "-", "_").Replace(name)) {
			alike = append(alike, i)
		}
	}
	if len(exact) > 0 {
		alike = exact
	}
	switch {
	case len(alike) == 1:
		return alike[0], nil
	case len(alike) > 1:
		return 0, fmt.Errorf("%d columns among %.80q have the name of %s: rename one", len(alike), names, label(f))
	case f.Optional:
		return -1, nil
	}
	return 0, fmt.Errorf("there is no column for %s among %.80q: correct its tag, or check input.header, input.skip_rows and input.separator", label(f), names)
}

func (d *Decoder) decodeCSV(r *call.Record, p unsafe.Pointer) error {
	c, table, row := &d.csv, r.Table(), r.Padded()
	if c.table != table {
		if err := d.planColumns(table); err != nil {
			return call.Blameless(err)
		}
	}
	rest, more, plain := row, true, r.Unchecked() && bytes.IndexByte(row, '"') < 0
	if !plain {
		c.cutter.Reset(row, table.Separator)
	} else if len(row) == 0 || row[0] == ' ' || row[0] == table.Separator || table.Fields > 0 {
		if err := check(table, row); err != nil {
			return err
		}
	}
	for i := range c.columns {
		var text []byte
		switch {
		case !more:
			return short(c.columns[i:], i)
		case !plain:
			text = c.cutter.Next()
			more = c.cutter.More()
		default: // such a row has no quotes
			text, rest, more = bytes.Cut(rest, []byte{table.Separator})
		}
		for col := &c.columns[i]; col != nil && col.set != nil; col = col.also {
			if err := col.set(unsafe.Add(p, col.field.Offset), text); err != nil {
				return cellError(*col.field, text, err)
			}
		}
	}
	return nil
}

// check does what the host does for a row that it reads by itself.
func check(table *wire.Table, row []byte) error {
	if table.IsEmpty(row) {
		return call.ErrBlank
	}
	if table.Fields == 0 {
		return nil
	}
	if err := table.CheckFields(row, 1+bytes.Count(row, []byte{table.Separator})); err != nil {
		return call.Malformed(err)
	}
	return nil
}

// short fails a row of so many cells if a column beyond them is required.
func short(beyond []column, cells int) error {
	for i := range beyond {
		for col := &beyond[i]; col != nil && col.set != nil; col = col.also {
			if !col.field.Optional {
				return missing(*col.field, fmt.Sprintf("in column %d, and the row has only %d", cells+i+1, cells))
			}
		}
	}
	return nil
}

func cellError(f tags.Field, text []byte, err error) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return missing(f, "empty")
	}
	if _, inner := errors.AsType[fieldError](err); inner {
		return fmt.Errorf("in %s: %w", label(f), err)
	}
	return mismatch(f, text, err)
}
