package sdk

import "github.com/mrt/mrt/internal/call"

// A Record is one record of a mapper's input. It has these fields:
//
//	Key    []byte // on "keyvalue", what comes before the separator; from an earlier stage, its key; else empty
//	Value  []byte // the line or CSV row without its ending, or what follows the separator; on "files", the path
//	Offset int64  // where the record begins in its file, after decompression
//
// Field, FieldAt, NumFields and Columns are for CSV rows. If there is no such field, or the record is not CSV, they
// return nothing, and the call of Map fails as if it had returned an error. The message lists the columns.
type Record call.Record

func (r *Record) state() *call.Record { return (*call.Record)(r) }

// File returns the absolute path or the URL of the record's file.
func (r *Record) File() string { return r.state().File() }

// Tag returns the tag that the spec gives the record's input. To join two inputs, emit the tag as the order in
// [Task.EmitOrdered]. The reducer then gets one side first, and tells the sides apart by [Task.Order].
func (r *Record) Tag() string { return r.state().Tag() }

// Field returns a CSV field without its quotes. It takes the column of exactly this name, or else the one whose name
// differs only in letter case and surrounding space. The slice is valid during the call of Map.
func (r *Record) Field(name string) []byte { return r.state().Field(name) }

// FieldAt is like Field, but takes the column's position, counted from 0.
func (r *Record) FieldAt(i int) []byte { return r.state().FieldAt(i) }

// NumFields returns how many fields the row has. Empty fields beyond the header's last column do not count.
func (r *Record) NumFields() int { return r.state().NumFields() }

// Columns returns the names in the file's header, or none if input.header is false. Do not change them.
func (r *Record) Columns() []string { return r.state().Columns() }
