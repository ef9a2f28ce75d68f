package wire

import "github.com/mrt/mrt/internal/column"

// A FieldName is a field that a typed row reads. With no path, it is the whole record as JSON.
type FieldName struct {
	Path  []string `json:"path,omitempty"`
	Alias string   `json:"alias,omitempty"` // for the last name of the path
}

// A Layout describes records that are not text. They are encoded columns, one for each field. A single record is columns of one row.
type Layout struct {
	Fields  []FieldName   `json:"fields"`
	Types   []column.Type `json:"types"`             // of each field, named by its dotted path
	Columns []string      `json:"columns,omitempty"` // of the file, if a field is absent
}

// Text shows a single record as a JSON object of its fields. It returns any other bytes as they are.
func (l *Layout) Text(record []byte) []byte {
	vectors, err := column.Decode(nil, record)
	if err != nil || len(vectors) != len(l.Types) {
		return record
	}
	for i, field := range l.Fields {
		if len(field.Path) == 0 {
			return vectors[i].Text(0)
		}
	}
	return column.AppendObject(nil, l.Types, vectors, 0, false)
}
