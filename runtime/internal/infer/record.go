// Package infer proposes the Go type that holds some records without loss. It reads values with package spelling, as the
// binder does, and is stricter only where a value that fits would not come back the same, as 007 would not from an integer.
package infer

import (
	"fmt"
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/runtime/internal/escape"
)

// A File is what is known of a file or a member of an archive, apart from its records.
type File struct {
	Name string
	// Columns come from its header or its schema. A column from a header has no kind.
	Columns []column.Type
	// CountsRows says that its offsets count rows, and not bytes.
	CountsRows bool
	// LineAt, if set, returns the line of an offset, or 0.
	LineAt func(offset int64) int64
}

// Place names a record's place for a message.
func (f *File) Place(offset int64) string {
	if f.CountsRows {
		return fmt.Sprintf("%s, row %d", escape.Name(f.Name), offset)
	}
	if f.LineAt != nil {
		if line := f.LineAt(offset); line > 0 {
			return fmt.Sprintf("%s, line %d, offset %d", escape.Name(f.Name), line, offset)
		}
	}
	return fmt.Sprintf("%s, offset %d", escape.Name(f.Name), offset)
}

// A Record is a row's top-level values.
type Record struct {
	File    *File
	Offset  int64
	Members []Member
}

// A Member is a column, a member of an object or a folder.
type Member struct {
	Name string
	Value
}

// A Notation says how a value is spelt.
type Notation uint8

// The notations.
const (
	Cell   Notation = iota // the text of CSV, which has no type
	Folder                 // the text in a folder's name, which has no type either
	JSON                   // JSON text, or a Parquet value printed as JSON
	Whole                  // a whole record of JSON that is not an object
	Line                   // text that is the whole record
)

// A Value is the text of one member of a record.
type Value struct {
	Text     string
	Notation Notation
	Null     bool
}

// IsJSON reports whether the value's text is JSON.
func (v Value) IsJSON() bool { return v.Notation == JSON || v.Notation == Whole }

func (v Value) isQuoted() bool { return v.IsJSON() && v.Text[0] == '"' }

// Unquoted returns the value's text, without the quotes and escapes of a string in JSON.
func (v Value) Unquoted() string {
	if v.Null || !v.isQuoted() {
		return v.Text
	}
	text := v.Text[1 : len(v.Text)-1]
	if !strings.Contains(text, `\`) {
		return text
	}
	return string(jsonscan.AppendUnquoted(nil, []byte(text)))
}

// A sampleValue is a value, and where it was found.
type sampleValue struct {
	Value
	parent int32 // the index of the object that holds it, among the objects of its field
	record *Record
}

// String shows the value and its place in a note.
func (v sampleValue) String() string {
	shown := fmt.Sprintf("%.40s", v.Text)
	if !v.IsJSON() || v.isQuoted() {
		shown = fmt.Sprintf("%.40q", v.Unquoted())
	}
	return fmt.Sprintf("%s (%s)", shown, v.record.File.Place(v.record.Offset))
}

// A declaredType is the type that a file gives to a field.
type declaredType struct {
	*column.Type
	file *File
}

// A fieldSample is all that the sample has of one field.
type fieldSample struct {
	name     string
	values   []sampleValue
	declared []declaredType
	absent   int // how many objects lack it
	isFolder bool
	notes    []string
}
