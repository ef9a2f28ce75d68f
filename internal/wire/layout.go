package wire

import (
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
)

// A Layout describes records that are not text. They are encoded columns, one for each field. A single record is columns of one row.
type Layout struct {
	Fields  []names.Name  `json:"fields"`            // one with no path is the whole record
	Types   []column.Type `json:"types"`             // of each field, named by its dotted path
	Columns []string      `json:"columns,omitempty"` // the file's columns and the members of its structs, for the message if a field is absent
	// InFrames says that the rows come only in [Framed] blocks, and that their offsets count bytes as those of text do.
	InFrames bool `json:"in_frames,omitempty"`
}

// HasColumns reports whether the source's records come in blocks of [Columns], whose offsets count rows.
func (s *Source) HasColumns() bool { return s.Layout != nil && !s.Layout.InFrames }

// Text shows a single record as a JSON object of its fields. It returns any other bytes as they are.
func (l *Layout) Text(record []byte) []byte {
	vectors, err := column.Decode(nil, record)
	if err != nil || len(vectors) != len(l.Types) {
		return record
	}
	for i, field := range l.Fields {
		if len(field.Path) == 0 {
			return l.AppendWhole(nil, vectors, i, 0)
		}
	}
	return column.AppendObject(nil, l.Types, vectors, 0, column.SpeltBytes)
}

// AppendWhole appends, as JSON, one row of the field that holds the whole record. In a failure that release 2fb61ee stored, that
// field is JSON text already.
func (l *Layout) AppendWhole(out []byte, vectors []column.Vector, field, row int) []byte {
	if t := &l.Types[field]; t.Kind == column.Struct {
		return t.AppendJSON(out, &vectors[field], row, column.SpeltBytes)
	}
	return append(out, vectors[field].Text(row)...)
}
