package sdk

import "github.com/mrt/mrt/internal/call"

// A Record is a mapper's input. Its fields are
//
//	Key    []byte // empty, except on "keyvalue" and from an earlier stage
//	Value  []byte // the line or the whole CSV row, without its ending; on "files", the path
//	Offset int64  // of the record's first byte, in the file as it is after decompression
//
// Field, FieldAt, NumFields and Columns are for CSV rows. If there is no such field, or the record is
// not CSV, they return nothing and the call of Map fails as if it had returned an error.
type Record call.Record

func (r *Record) state() *call.Record { return (*call.Record)(r) }

// File returns the absolute path of the record's file.
func (r *Record) File() string { return r.state().File() }

// Tag returns the tag of the record's input.
func (r *Record) Tag() string { return r.state().Tag() }

// Field returns the field in the column of exactly this name, or else in the one that differs from it
// only in letter case and surrounding space. It has no quotes, and is valid during the call of Map.
func (r *Record) Field(name string) []byte { return r.state().Field(name) }

// FieldAt is Field by position, from 0.
func (r *Record) FieldAt(i int) []byte { return r.state().FieldAt(i) }

// NumFields returns how many fields the row has, less any empty ones after the header's last name.
func (r *Record) NumFields() int { return r.state().NumFields() }

// Columns returns the names in the file's header, or none if input.header is false. Do not change them.
func (r *Record) Columns() []string { return r.state().Columns() }
