package rowin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// A csvPlan holds what one header means for the row's fields.
type csvPlan struct {
	cells []cellField // sorted by their columns
	// required lists again the required fields of structs behind pointers. Such a field must not be null once another cell has allocated
	// its struct.
	required []cellField
	unquoted []byte
	spans    []block.Span
}

// A cellField is a field, and the column that it takes.
type cellField struct {
	tags.Field
	column int
	set    cellSetter
	fast   fastType
	mark   spelling.DecimalMark
}

// A cellSetter stores the text of a cell or of a folder's name in a row. A nil text is one that is empty and has no quotes.
type cellSetter func(row unsafe.Pointer, text []byte) error

// cell returns a field's setter, whose errors name the field.
func (b *Binder) cell(f tags.Field) cellSetter {
	set, target := b.fromText(f.Form), tags.Target(f.Type)
	mayBeNull, isText := f.Optional || tags.IsNilable(f.Type), isPlainString(target) || tags.IsBytes(target) || tags.IsAny(target)
	return func(row unsafe.Pointer, text []byte) error {
		isBlank := text == nil || !isText && len(bytes.TrimSpace(text)) == 0
		if mayBeNull && (isBlank || f.Via != nil && b.isNullIn(target, text)) { // a null must not allocate the structs on the way to the field
			return nil
		}
		err := set(locate(&f, row), textKind, text)
		if err == nil || mayBeNull && errors.Is(err, errNull) {
			return nil
		}
		if _, panicked := errors.AsType[*call.Panic](err); isBlank && !panicked {
			return missing(f, "empty")
		}
		return textMismatch(f, text, err)
	}
}

func (b *Binder) isNullIn(t reflect.Type, text []byte) bool {
	word := spelling.View(text)
	isValue := isPlainString(t) || tags.IsBytes(t) || tags.IsFloat(t) && strings.EqualFold(word, "NaN")
	return b.isListedNull(text) || !isValue && spelling.IsNull(word)
}

// fromText returns the setter that reads any type from text. A struct, a slice or a map must be written in JSON there.
func (b *Binder) fromText(f tags.Form) setter {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		values, set := chunk.Values{Type: t.Elem()}, b.fromText(f.Elem())
		return func(p unsafe.Pointer, k valueKind, text []byte) error {
			target := values.Take(1)
			return toPointer(p, target, set(target, k, text))
		}
	}
	if set := b.scalar(f); set != nil && (!readsOwnJSON(t) || unmarshalsText(t)) {
		return set
	}
	inJSON, unreadable := b.jsonValue(f)
	takesString := readsOwnJSON(t) || tags.IsAny(t) || tags.IsMessage(t)
	return func(p unsafe.Pointer, _ valueKind, text []byte) error {
		err := errNotJSON
		_, looksPlain := spelling.AsJSON(spelling.View(text), spelling.Point, nil)
		switch number, isNumber := spelling.AsJSON(spelling.View(text), b.mark, &b.digits); {
		case unreadable != nil:
			return unreadable
		case b.isListedNull(text):
			return errNull
		case isNumber:
			err = inJSON(p, []byte(number), false)
		case looksPlain: // it is not a number with this file's decimal mark
		case b.scanner.Scan(text, nil):
			err = inJSON(p, bytes.TrimSpace(text), false)
		}
		if err != nil && takesString && !errors.Is(err, errNull) {
			asString := inJSON(p, column.AppendString(nil, text, 0), false)
			if asString == nil || errors.Is(err, errNotJSON) {
				err = asString
			}
		}
		if err != nil && spelling.IsNull(spelling.View(text)) {
			return errNull
		}
		return err
	}
}

// planCells finds each field's column by its name. If the columns have no names, it goes by the number in the field's tag, or else
// by the order of the fields.
func (b *Binder) planCells(table *wire.CSVLayout) (err error) {
	b.csv.cells, b.csv.required = nil, nil
	switch {
	case b.isWhole():
	case len(table.Columns) == 0:
		err = b.planByPosition(table)
	default:
		b.offerNames(table.Columns)
		for i := 0; i < len(b.data) && err == nil; i++ {
			err = b.planByName(table, i)
		}
	}
	slices.SortStableFunc(b.csv.cells, func(x, y cellField) int { return x.column - y.column })
	return err
}

func (b *Binder) addCell(table *wire.CSVLayout, f tags.Field, at int) {
	c := cellField{f, at, b.cell(f), b.fastTypeOf(&f), b.mark}
	if c.mark == spelling.Unstated && slices.Contains(table.CommaColumns, at) {
		c.mark = spelling.Doubtful
	}
	if c.fast == fastFloat && (c.mark == spelling.Doubtful || c.mark == spelling.Comma) {
		c.fast = notFast
	}
	b.csv.cells = append(b.csv.cells, c)
}

// numberIn returns the index of the column that a tag such as "3" names.
func numberIn(f tags.Field) (at int, ok bool) {
	number, err := strconv.Atoi(f.Name())
	return number - 1, err == nil && number > 0 && number <= 1<<16
}

func (b *Binder) planByPosition(table *wire.CSVLayout) error {
	next := 0
	for i, f := range b.data {
		at, numbered := numberIn(f)
		switch {
		case numbered:
		case b.takeFromFolder(i):
			continue
		case f.Alias == "":
			return fmt.Errorf(`%s names its column, and the file has no header: name the file's columns in input.columns, or tag the field with its column's number, as in mrt:"3"`, label(f))
		default:
			at = next
		}
		next, b.reports[i].Found = at+1, true
		b.addCell(table, f, at)
	}
	return nil
}

func (b *Binder) planByName(table *wire.CSVLayout, i int) error {
	f := b.data[i]
	found, err := b.findCells(table, f, nil)
	if at, numbered := numberIn(f); !found && numbered && table.Named && at < len(table.Columns) {
		b.addCell(table, f, at)
		found = true
	}
	b.reports[i].Found = b.reports[i].Found || found
	if err == nil && !found && !b.takeFromFolder(i) && !f.Optional {
		return noColumn(table, f)
	}
	return err
}

// findCells plans a field. A pointer to a struct may have a column for each of its fields, as mrt writes it.
func (b *Binder) findCells(table *wire.CSVLayout, f tags.Field, above []reflect.Type) (found bool, err error) {
	at, _, err := nameOf(f).Find(b.names, names.Flat(table.Columns))
	if at >= 0 {
		b.addCell(table, f, at)
	}
	target := tags.Target(f.Type)
	if at >= 0 || !tags.IsRecord(target) || readsOwnJSON(target) || slices.Contains(above, target) {
		return at >= 0, err
	}
	inner, err := flatten(target)
	var lacking error
	for i := 0; i < len(inner) && err == nil; i++ {
		var foundInner bool
		member := inner[i].Within(f)
		foundInner, err = b.findCells(table, member, append(above, target))
		found, member.Optional = found || foundInner, false
		switch {
		case inner[i].Optional:
		case !foundInner:
			lacking = noColumn(table, member)
		case member.Via != nil:
			c := b.csv.cells[len(b.csv.cells)-1]
			c.Optional, c.set = false, b.cell(member)
			b.csv.required = append(b.csv.required, c)
		}
	}
	if found {
		err = cmp.Or(err, lacking)
	}
	return found, err
}

func noColumn(table *wire.CSVLayout, f tags.Field) error {
	return fmt.Errorf("there is no column for %s among %.80q: correct its tag, or check input.header, input.skip_rows and input.separator", label(f), table.Columns)
}

// fillFromCSV goes column by column. The processor can then work on many cells at once, whereas each cell of a row depends on the
// one before. BenchmarkStations measures it.
func (b *Binder) fillFromCSV() {
	records, mark := b.records, b.mark
	b.csv.spans = slices.Grow(b.csv.spans[:0], len(records))
	for k := range b.csv.cells {
		f := &b.csv.cells[k]
		b.mark = f.mark
		for i := 0; i < len(records); {
			spans := b.cutter.PlainCells(b.csv.spans, records[i:], f.column)
			for len(spans) > 0 {
				done := f.fast.fill(&b.bytes, b.cutter.Bytes, spans, destination{b.field(i, f.Offset), b.size, len(spans)})
				if i, spans = i+done, spans[done:]; len(spans) > 0 {
					b.setCell(f, i)
					i, spans = i+1, spans[1:]
				}
			}
			if i < len(records) {
				b.setCell(f, i)
				i++
			}
		}
	}
	for k := range b.csv.required {
		f := &b.csv.required[k]
		b.mark = f.mark
		for i := range records {
			if reaches(&f.Field, b.field(i, 0)) {
				b.setCell(f, i)
			}
		}
	}
	b.mark = mark
	if b.isWhole() {
		b.wholeFromCSV()
	} else if b.rests != nil {
		b.restsFromCSV()
	}
}

// cellText returns nil for a cell that is empty and has no quotes. Any other text is valid until the next call.
func (b *Binder) cellText(r *block.Record, column int) []byte {
	start, end := r.Cell(b.cutter.Marks(), column)
	if start == end {
		return nil
	}
	return block.Unquote(b.cutter.Bytes[start:end], &b.csv.unquoted)
}

func (b *Binder) setCell(f *cellField, row int) {
	var err error
	switch r := &b.records[row]; {
	case r.Bad:
	case f.column < int(r.Cells):
		*b.position = r.Position
		err = f.set(b.field(row, 0), b.cellText(r, f.column))
	case !f.Optional:
		err = missing(f.Field, fmt.Sprintf("in column %d, and the row has only %d", f.column+1, r.Cells))
	}
	if err != nil {
		b.dropRow(row, &f.Field, err)
	}
}

// dropRow drops a row that does not fit. A row of only separators is left out without an error, since spreadsheets end their files
// with such rows.
func (b *Binder) dropRow(row int, f *tags.Field, err error) {
	r := &b.records[row]
	if !b.source.Table.IsEmpty(b.cutter.Bytes[r.Start:r.End]) {
		b.drop(row, err)
		return
	}
	r.Bad, b.cutter.Count = true, b.cutter.Count-1
	if b.source.Table.Fields != 1 {
		b.Warnings["empty rows"] = cmp.Or(b.Warnings["empty rows"],
			fmt.Sprintf("%s: rows of only separators are passed over, since %s cannot be null; if they are data, make it a pointer", b.source.File, label(*f)))
	}
}

// columnName numbers the columns of a file that has no names for them.
func columnName(table *wire.CSVLayout, at int) string {
	if at < len(table.Columns) {
		return table.Columns[at]
	}
	return fmt.Sprint("column", at+1)
}

// width returns how many cells of a row belong to columns.
func width(table *wire.CSVLayout, r *block.Record) int {
	return min(int(r.Cells), cmp.Or(len(table.Columns), int(r.Cells)))
}

// wholeFromCSV fills rows that are read as one value, each from a JSON object that has its cells as strings.
func (b *Binder) wholeFromCSV() {
	var object []byte
	for i := range b.records {
		r := &b.records[i]
		if r.Bad {
			continue
		}
		object = append(object[:0], '{')
		for at := range width(b.source.Table, r) {
			if at > 0 {
				object = append(object, ',')
			}
			object = append(column.AppendString(object, []byte(columnName(b.source.Table, at)), 0), ':')
			if text := b.cellText(r, at); text == nil || b.isListedNull(text) {
				object = append(object, "null"...)
			} else {
				object = column.AppendString(object, text, 0)
			}
		}
		*b.position, object = r.Position, append(object, '}')
		if err := b.setWhole(b.field(i, 0), object); err != nil {
			b.drop(i, err)
		}
	}
}
