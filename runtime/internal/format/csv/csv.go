// Package csv is the format "csv". Package csvscan has its parser.
package csv

import (
	"github.com/mrt/mrt/internal/csvscan"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/spec"
)

// Format is aligned, since only a pass from the top can tell whether a line break is inside quotes.
type Format struct{ format.Text }

// Traits implements [format.Format].
func (Format) Traits() format.Traits { return format.Traits{Lines: true, Fields: true, Aligned: true} }

// Open reads the top of the file, and then moves to the split's first row.
func (Format) Open(f *format.File, o desc.ReadOptions) (format.Reader, error) {
	f.Text.Reset(f.Content, 0, textscan.NoLimit)
	if err := refuseJSON(f.Text, o); err != nil {
		return nil, err
	}
	rows, err := csvscan.Open(f.Text, csvscan.Options{
		Separator: o.Separator, Header: o.Header, SkipRows: o.SkipRows, Columns: o.Columns, NullRows: o.Fields != nil,
		NoQuoting: o.NoQuoting, SureQuoting: o.SureQuoting, Backslash: o.Backslash, ShortRows: o.ShortRows,
	})
	f.Table, rows.Warn = rows.Table, f.Warn
	f.Text.SetLimit(f.End)
	if f.Entry.Offset > f.Text.Offset() {
		f.Content.MoveTo(f.Entry.Offset)
		f.Text.Reset(f.Content, f.Entry.Offset, f.End)
	}
	return reader{rows, f.Text}, err
}

// refuseJSON keeps the commas of JSON from being taken for separators. It allows JSON if there is no header and the spec sets a
// separator, since the user may then mean to read a column of JSON.
func refuseJSON(text *textscan.Window, o desc.ReadOptions) error {
	text.Want(format.TopSize)
	if !format.OpensJSON(text.Rest()) || !o.Header && o.Separator != "" {
		return nil
	}
	switch top := format.TopOf(text.Rest()); {
	case top.IsOneArray(), top.Format() == spec.JSON:
		return format.Mistaken(spec.JSON, spec.CSV)
	case top.Format() == spec.JSONLines:
		return format.Mistaken(spec.JSONLines, spec.CSV)
	}
	return nil
}

type reader struct {
	rows *csvscan.Reader
	text *textscan.Window
}

func (r reader) Next(record *format.Record) error {
	err := r.rows.Next()
	record.Set(r.rows.Row, r.rows.Offset, r.rows.Flaw)
	return err
}

func (r reader) Take(room []byte) (rows []byte, offset int64) { return r.rows.Take(room) }

func (r reader) SkipTo(offset int64) (desc.FirstRecord, error) {
	err := r.rows.SkipTo(offset)
	return desc.FirstRecord{Offset: r.text.Offset()}, err
}
