package rowin

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/chunk"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A csvPlan holds what one header means for the row's fields.
type csvPlan struct {
	cells    []cellField // by their columns
	unquoted []byte
	spans    []block.Span
}

// A cellField is a field, and the column that it takes.
type cellField struct {
	*tags.Field
	column int
	set    setter
	usual  usualType
}

// cell returns the setter of a field whose value is plain text. One that has parts is written in JSON.
func (b *Binder) cell(f tags.Field) setter {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		f.Type = t.Elem()
		values, target := chunk.Values{Type: t.Elem()}, b.cell(f)
		isText := keepsSpaces(t)
		return func(p unsafe.Pointer, text []byte) error {
			if len(text) == 0 || !isText && len(bytes.TrimSpace(text)) == 0 {
				return nil
			}
			*(*unsafe.Pointer)(p) = values.Take(1)
			return target(*(*unsafe.Pointer)(p), text)
		}
	}
	set := b.scalar(t, f.Layout)
	if (tags.IsSigned(t) || tags.IsUnsigned(t)) && !tags.Implements[encoding.TextUnmarshaler](t) {
		set = integerSetter(t, withoutZeroFraction)
	} else if set == nil {
		inJSON, err := b.jsonValue(t, f.Layout)
		set = func(p unsafe.Pointer, text []byte) error {
			if err != nil || !b.scanner.Scan(text, nil) {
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

// planCells finds each field's column: by its name, or without a header by its number or its place among the fields.
func (b *Binder) planCells(table *wire.Table) error {
	b.csv.cells = nil
	next := 0
	for i := range b.data {
		f := &b.data[i]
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
		next, b.csv.cells = at+1, append(b.csv.cells, cellField{f, at, b.cell(*f), usualTypeOf(f.Type)})
	}
	slices.SortStableFunc(b.csv.cells, func(x, y cellField) int { return x.column - y.column })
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

// fillFromCSV goes column by column. The processor can then work on many cells at once, where a
// whole row is one long chain of waits. BenchmarkStations measures it.
func (b *Binder) fillFromCSV() {
	records := b.records
	b.csv.spans = slices.Grow(b.csv.spans[:0], len(records))
	for k := range b.csv.cells {
		f := &b.csv.cells[k]
		for i := 0; i < len(records); {
			spans := b.cutter.PlainCells(b.csv.spans, records[i:], f.column)
			for len(spans) > 0 {
				done := f.usual.fill(&b.bytes, b.cutter.Bytes, spans, target{b.field(i, f.Offset), b.size, len(spans)})
				if i, spans = i+done, spans[done:]; len(spans) > 0 {
					b.setCell(f, i, b.cutter.Bytes[spans[0].Start:spans[0].End])
					i, spans = i+1, spans[1:]
				}
			}
			if i < len(records) {
				b.fillOddCell(f, i)
				i++
			}
		}
	}
}

func (b *Binder) fillOddCell(f *cellField, row int) {
	switch r := &b.records[row]; {
	case r.Bad:
	case f.column < int(r.Cells):
		start, end := r.Cell(b.cutter.Marks(), f.column)
		b.setCell(f, row, block.Unquote(b.cutter.Bytes[start:end], &b.csv.unquoted))
	case !f.Optional:
		b.drop(row, missing(*f.Field, fmt.Sprintf("in column %d, and the row has only %d", f.column+1, r.Cells)))
	}
}

func (b *Binder) setCell(f *cellField, row int, cell []byte) {
	*b.position = b.records[row].Position
	if err := f.set(b.field(row, f.Offset), cell); err != nil {
		b.drop(row, cellError(*f.Field, cell, err))
	}
}

func cellError(f tags.Field, text []byte, err error) error {
	if _, panicked := errors.AsType[*call.Panic](err); !panicked && len(bytes.TrimSpace(text)) == 0 {
		return missing(f, "empty")
	}
	if _, inner := errors.AsType[fieldError](err); inner {
		return fmt.Errorf("in %s: %w", label(f), err)
	}
	return mismatch(f, text, err)
}
