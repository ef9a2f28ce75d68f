package explore

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/rest"
	"github.com/mrt/mrt/internal/rowin"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/infer"
	"github.com/mrt/mrt/runtime/spec"
)

// These are the column names given to a record that has no fields.
const (
	lineName  = "line"
	wholeName = "value"
)

// batchRows is how many rows the binder fills at once.
const batchRows = 256

// A blockDecoder adds the records of blocks to a sample, as the binder gives them to a flow.Rest.
type blockDecoder struct {
	sample         *sample
	isLines        bool
	binder         *rowin.Binder
	cutter         block.Cutter
	rows           []rest.Rest
	columnsByShape rest.Cache[[]restColumn]
	printed        []byte

	// These describe the current file.
	file    *infer.File
	source  *wire.Source // without its folders
	folders []infer.Member
}

// A restColumn is a column of a flow.Rest, with a vector for printing one typed value.
type restColumn struct {
	rest.Column
	vector column.Vector
}

func newBlockDecoder(format spec.InputFormat, s *sample) *blockDecoder {
	binder, _ := rowin.New(reflect.TypeFor[rest.Rest]()) // the binder always accepts this type
	return &blockDecoder{sample: s, isLines: format == spec.Lines, binder: binder, rows: make([]rest.Rest, batchRows)}
}

// shortName returns a path relative to the current directory, if it lies below that.
func shortName(path string) string {
	dir, _ := os.Getwd() // if this fails, the path stays absolute
	if below, found := strings.CutPrefix(path, dir+"/"); found && dir != "" {
		return below
	}
	return path
}

func (d *blockDecoder) startFile(source *wire.Source) {
	d.file, d.folders = &infer.File{Name: shortName(string(source.File)), CountsRows: source.HasColumns()}, nil
	for name, value := range rowin.Folders(source) {
		isNull := value == nil || slices.Contains(source.Nulls, string(value))
		d.folders = append(d.folders, infer.Member{Name: name, Value: infer.Value{Text: string(value), Notation: infer.Folder, Null: isNull}})
	}
	d.source = new(*source)
	d.source.Home = len(source.File)
	switch {
	case source.Table != nil:
		for _, name := range distinctNames(source.Table.Columns) {
			d.file.Columns = append(d.file.Columns, column.Type{Name: name})
		}
	case source.HasColumns():
		d.file.Columns = source.Layout.Types[0].Parts
	case source.Layout != nil: // a web archive's headers are all text, so their types are inferred from their values
		d.file.Columns = slices.Clone(source.Layout.Types[0].Parts)
		for i, c := range d.file.Columns {
			if c.Kind == column.Text {
				d.file.Columns[i].Kind = ""
			}
		}
	}
	d.sample.weight += fileWeight
	if d.file.Columns != nil {
		d.listFile()
	}
}

// listFile adds the current file to the sample, once. It is not called for an empty file that has no columns.
func (d *blockDecoder) listFile() {
	s := d.sample
	if len(s.files) > 0 && s.files[len(s.files)-1] == d.file {
		return
	}
	s.files = append(s.files, d.file)
	if d.source.Table != nil {
		s.tables = append(s.tables, d.source.Table)
	}
}

func (d *blockDecoder) add(b keptBlock) {
	d.listFile()
	d.cutter.Reset(d.source, b.Block.Block, b.Bytes, 0)
	for records := d.cutter.Next(batchRows); records != nil; records = d.cutter.Next(batchRows) {
		reasons := map[wire.Position]error{}
		if !d.isLines {
			clear(d.rows)
			for _, dropped := range d.binder.Fill(&d.cutter, records, unsafe.Pointer(&d.rows[0]), new(wire.Position)) {
				reasons[dropped.Position] = dropped.Err
			}
		}
		for i := range records {
			d.addRecord(&records[i], &d.rows[i], reasons[records[i].Position])
		}
	}
}

func (d *blockDecoder) addRecord(r *block.Record, row *rest.Rest, reason error) {
	s, offset := d.sample, d.cutter.Offset(r)
	var text []byte
	if d.source.Layout == nil {
		text = d.cutter.Bytes[r.Start:r.End]
	}
	_, isMalformed := errors.AsType[call.MalformedError](reason)
	isJSON := !d.isLines && d.source.Table == nil && d.source.Layout == nil
	var members []infer.Member
	switch trimmed := bytes.TrimSpace(text); {
	case d.isLines:
		members = []infer.Member{{Name: lineName, Value: infer.Value{Text: string(text), Notation: infer.Line}}}
	case isJSON && !isMalformed && trimmed[0] != '{':
		members = []infer.Member{{Name: wholeName, Value: infer.Value{Text: string(trimmed), Notation: infer.Whole}}}
	case reason != nil:
		s.bad, s.weight = append(s.bad, badRecord{d.file, offset, describe(reason), len(s.records)}), s.weight+int64(len(text))+fileWeight
		return
	case d.source.Table != nil && d.source.Table.Fields != 1 && d.source.Table.IsEmpty(text): // spreadsheets leave such rows of empty cells
		s.weight += int64(len(text))
		return
	default:
		members = d.membersOf(row)
	}
	for _, folder := range d.folders {
		if !slices.ContainsFunc(members, func(m infer.Member) bool { return m.Name == folder.Name }) {
			members = append(members, folder)
		}
	}
	s.weight += valueWeight
	for _, m := range members {
		s.weight += int64(len(m.Text)) + valueWeight
	}
	s.records = append(s.records, infer.Record{File: d.file, Offset: offset, Members: members})
}

// describe turns the binder's reason for dropping a record into a sentence.
func describe(reason error) string {
	if _, isMalformed := errors.AsType[call.MalformedError](reason); isMalformed {
		return "the record " + reason.Error()
	}
	return reason.Error()
}

func (d *blockDecoder) membersOf(row *rest.Rest) []infer.Member {
	columns := d.columnsByShape.Get(rest.Shape(row), func() (columns []restColumn) {
		for _, c := range rest.Columns(rest.Shape(row)) {
			columns = append(columns, restColumn{c, c.Type.NewVector()})
		}
		return columns
	})
	members, values := make([]infer.Member, len(columns), len(columns)+len(d.folders)), rest.Values(row)
	for i := range columns {
		var body []byte
		body, values = column.CutValue(values)
		c, m := &columns[i], &members[i]
		m.Name, m.Notation, m.Null = c.Path[0], infer.JSON, body == nil
		if c.Origin == rest.Cell {
			m.Notation = infer.Cell
			if i < len(d.file.Columns) {
				m.Name = d.file.Columns[i].Name
			}
		}
		if c.Origin == rest.Typed && body != nil {
			c.vector.Truncate(0)
			c.Type.AddBody(&c.vector, body)
			c.vector.Complete()
			d.printed = c.Type.AppendJSON(d.printed[:0], &c.vector, 0, column.ISODurations)
			body, m.Null = d.printed, d.printed[0] == 'n'
		}
		m.Text = string(body)
	}
	return members
}
