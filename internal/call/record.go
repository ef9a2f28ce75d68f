package call

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

var errNoFields = errors.New(`it asked for a field of a record that is not a CSV row: set input.format = "csv", or read Record.Value, with sdk.JSON if the input is JSON or Parquet`)

// A Record is the state behind sdk.Record.
type Record struct {
	Key    []byte
	Value  []byte
	Offset int64

	task      *Task
	file, tag string
	table     *wire.CSVLayout
	asked     []namedColumn // the columns that were asked for by name, which are too few for a map to be faster
	fields    [][]byte      // the fields that have been cut so far
	cutter    wire.FieldCutter
}

// NewRecord returns a record whose misuse fails the task's current call.
func (t *Task) NewRecord() *Record { return &Record{task: t} }

// SetSource says where the records from here on come from.
func (r *Record) SetSource(s wire.Source) {
	r.file, r.tag, r.table, r.asked = string(s.File), s.Tag, s.Table, r.asked[:0]
}

// Table says how to cut the record into fields, or is nil if it is not CSV.
func (r *Record) Table() *wire.CSVLayout { return r.table }

// Set moves on to another record.
func (r *Record) Set(key, value []byte, offset int64) {
	r.Key, r.Value, r.Offset, r.fields = key, value, offset, r.fields[:0]
}

// File implements sdk.Record.
func (r *Record) File() string { return r.file }

// Tag implements sdk.Record.
func (r *Record) Tag() string { return r.tag }

// Columns implements sdk.Record.
func (r *Record) Columns() []string {
	if !r.isRow() {
		return nil
	}
	return r.table.Columns
}

func (r *Record) isRow() bool {
	if r.table != nil {
		return true
	}
	if r.task == nil { // a test made the record itself
		panic("a Record has fields only when mrt or sdktest made it: use sdktest.CSV")
	}
	r.task.failSetting(errNoFields)
	return false
}

// Field implements sdk.Record.
func (r *Record) Field(name string) []byte {
	for _, c := range r.asked {
		if c.name == name {
			return r.FieldAt(c.index)
		}
	}
	if !r.isRow() {
		return nil
	}
	i, err := columnIndex(r.table.Columns, name)
	if err != nil {
		r.task.failSetting(err)
		return nil
	}
	r.asked = append(r.asked, namedColumn{strings.Clone(name), i})
	return r.FieldAt(i)
}

type namedColumn struct {
	name  string
	index int
}

func columnIndex(columns []string, name string) (int, error) {
	if len(columns) == 0 {
		return 0, fmt.Errorf("it asked for column %q, and the file has no header: set input.header = true, or call FieldAt", name)
	}
	var exact, alike []int
	for i, c := range columns {
		if c == name {
			exact = append(exact, i)
		} else if strings.EqualFold(c, strings.TrimSpace(name)) {
			alike = append(alike, i)
		}
	}
	if len(exact) > 0 {
		alike = exact
	}
	switch len(alike) {
	case 0:
		return 0, fmt.Errorf("there is no column %q among %.80q: correct the name, or check input.header, input.skip_rows and input.separator", name, columns)
	case 1:
		return alike[0], nil
	}
	return 0, fmt.Errorf("%d columns are named %q among %.80q: rename one, or call FieldAt", len(alike), name, columns)
}

// FieldAt implements sdk.Record.
func (r *Record) FieldAt(i int) []byte {
	if uint(i) < uint(len(r.fields)) {
		return r.fields[i]
	}
	if !r.isRow() {
		return nil
	}
	if i >= 0 {
		r.cutThrough(i)
		if i < len(r.fields) {
			return r.fields[i]
		}
	}
	var columns string
	if len(r.table.Columns) > 0 {
		columns = fmt.Sprintf("; the columns are %.80q", r.table.Columns)
	}
	r.task.fail(fmt.Errorf("it asked for field %d, and the row has fields 0 to %d%s", i, r.NumFields()-1, columns))
	return nil
}

func (r *Record) cutThrough(i int) {
	if len(r.fields) == 0 {
		r.cutter.Reset(r.Value, r.table.Separator)
	}
	r.fields = r.cutter.AppendUpTo(r.fields, i+1)
}

// NumFields implements sdk.Record.
func (r *Record) NumFields() int {
	if !r.isRow() {
		return 0
	}
	r.cutThrough(len(r.Value))
	n, named := len(r.fields), len(r.table.Columns)
	for named > 0 && n > named && len(r.fields[n-1]) == 0 {
		n--
	}
	return n
}
