package flow

import (
	"fmt"
	"maps"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/rowin"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Read gives one row for each record of the spec's inputs, or of the inputs with the given tags. Their format is
// "jsonl", "json", "csv", "parquet" or "warc". T is a struct, a map such as map[string]any, or a generated protobuf
// message, which is read from columns or from what protojson or encoding/json writes. A struct whose fields are all
// tagged ",raw", ",file", ",offset" or ",tag" needs no columns, so it can read "lines" too. Each call of Read reads its
// inputs anew.
//
// A value fills a field if it can without loss or doubt. Otherwise its record is a bad one, and the message names the
// field. A field is required unless it is a pointer or is tagged optional. A record that lacks a required field is bad
// too, and so is one with a null in a required field that cannot be nil. A CSV or Parquet file that lacks a required
// column fails the job.
//
// # Names
//
// An exported field takes the column or the JSON member of its name: the name in its mrt tag, or else in its json tag,
// or else its Go name in snake case. An exact name wins. Failing that, letter case does not count, nor do the spaces,
// dots, dashes and underscores between words. Two names that fit equally well are an error. If a record lacks the
// field, a Hive folder such as region=north in its file's path fills it, unless that folder is above the spec's own.
//
// The fields of a nested struct take a nested object, or flat names such as request.route; behind a pointer, they take
// flat names only in CSV. The fields of an embedded struct count as its parent's. A field of type [Rest] takes all the
// other columns. In JSON, the last of a repeated key counts. CSV with no header and no input.columns fills the fields
// in turn, or by tags such as `mrt:"3"`, which count from 1.
//
// A field that no record of the job had gets a warning. The job fails if the step found none of its fields, or if T has
// a Rest and the data has a name within two letters of the missing field's.
//
// # Tags
//
//	Route string          `mrt:"request.route"`           // a nested member or that flat name; \\. is a literal dot
//	Agent string          `mrt:"agent,optional"`          // zero if missing or null; also omitempty and omitzero
//	Day   time.Time       `mrt:"day,layout=02/01/2006"`   // a time in that layout, which comes last in the tag
//	Took  time.Duration   `mrt:"took,unit=ms"`            // a number of s, ms, us or ns
//	Price decimal.Decimal `mrt:"price,digits=15,scale=2"` // the column's type in Parquet output
//	ID    int64           `mrt:"id,string"`               // in quotes in JSON output
//	Date  string          `mrt:"dt,folder"`               // only from a folder such as dt=2026-03-01
//	Line  string          `mrt:",raw"`                    // the whole record
//	Path  string          `mrt:",file"`                   // its file's path; also ",offset" and ",tag"
//	Note  string          `mrt:"-"`                       // neither read nor written
//
// # Types
//
//   - An integer or a big.Int takes a number that is whole and fits, such as 12, 12.0 or 1e+05. It refuses a rounded
//     float such as 1.23457E+11, whose last digits are lost.
//   - A float takes a number, NaN or Infinity. It rounds, but an integer must keep all its digits.
//   - A decimal.Decimal (of github.com/shopspring/decimal) or a json.Number takes a number exactly.
//   - A bool takes true, yes, t, y, on and 1, and their opposites, in any letter case.
//   - A string takes text with whatever bytes it has, a number's digits, true or false, and a time or a duration in ISO
//     8601. A []byte takes text or bytes, and in JSON base64.
//   - A time.Time takes a timestamp, a date, or text as ISO 8601 and SQL databases write it. With no zone it is in UTC.
//     An abbreviation other than UTC or GMT needs a numeric offset too. The layouts unix, unixmilli, unixmicro and
//     unixnano count from 1970, and refuse a count that is evidently of another unit.
//   - A time.Duration takes text such as 1m30s, 00:01:30, 1 day 02:00:00 or PT90S, an interval with no months, or a
//     number of nanoseconds or of its tag's unit.
//   - A slice, an array or a map takes a list, an object or a map, or JSON in a CSV cell.
//   - An any takes what encoding/json would give it, but a json.Number where a float would change the digits.
//   - A type with UnmarshalText or UnmarshalJSON gets the value's text or JSON.
//
// A number in text may have a decimal point or comma, and commas, points, spaces or apostrophes between its thousands.
// (20.00) and 20.00- are negative. Text with two readings, such as 1,250, is refused until input.decimal says which
// sign stands before the fraction. In CSV a string keeps its spaces, and other types ignore those around them.
//
// # Nulls
//
// A null leaves a pointer, a slice, a map, an any or an optional field nil or zero. The same goes for elements, so use
// []*float64 if some may be null. NA, NULL, n/a, #N/A, None, NaN, \N and blank text are null wherever they cannot be
// the value itself, and input.null lists more words and numbers, for fields of any type. In CSV an empty cell is null
// and "" is the empty string; a plain string takes either as empty. A CSV row of only separators is a row of nulls, and
// so is an empty line in a file of one column. If T cannot hold such a row, it is passed over with a warning.
func Read[T any](p *Pipeline, tags ...string) *Rows[T] {
	state := p.state()
	out := newRows[T](state, inputVerb("read", tags), wire.Read)
	binder, err := rowin.New(reflect.TypeFor[T]())
	if err != nil {
		state.Fail(out.step, err)
		return out
	}
	out.step.Tags, out.step.ReadsFields, out.step.Fields = tags, binder.HasFields(), binder.FieldNames()
	state.ReadsText, state.RestShapes = state.ReadsText || binder.TakesText(), append(state.RestShapes, binder.Shapes)
	out.step.Enter = func(int) stages.SegmentInput {
		if state.Test != nil && state.Test.Rows != "" {
			return takeTestRows(out, state.Test.Rows)
		}
		return stages.SegmentInput{Map: bind(out, binder)}
	}
	return out
}

// inputVerb returns the default name of a step that reads. If it reads one tag, the name includes that tag, unless that
// would not be valid.
func inputVerb(verb string, tags []string) string {
	if len(tags) == 1 && stages.CheckName(verb+"-"+tags[0]) == nil {
		return verb + "-" + tags[0]
	}
	return verb
}

// bind returns a function that fills a batch of rows from a block's next records, and passes it on.
func bind[T any](out *Rows[T], binder *rowin.Binder) func(*block.Cutter) bool {
	p, rows := out.pipeline, newBuffer(out.pipeline, out.connect())
	p.OnEnd(func() error {
		maps.Copy(p.Task.Warnings, binder.Warnings)
		for _, report := range binder.Reports() {
			report.Step = out.step.Name
			p.Task.Fields = append(p.Task.Fields, report)
		}
		return nil
	})
	all := make(batch[T], len(rows.values))
	for i := range all {
		all[i].row = &rows.values[i]
	}
	var good batch[T]
	return func(c *block.Cutter) bool {
		records := c.Next(rows.tuner.Rows)
		if records == nil {
			return false
		}
		p.Activity.Position, p.Activity.Step = records[0].Position, out.step.Number
		for _, dropped := range binder.Fill(c, records, unsafe.Pointer(&rows.values[0]), &p.Activity.Position) {
			p.Drop(out.step, dropped.Position, dropped.Err)
		}
		if rows.rows = all[:len(records)]; notePositions(rows.rows, records) {
			good = good[:0]
			for i, it := range rows.rows {
				if !records[i].Bad {
					good = append(good, it)
				}
			}
			rows.rows = good
		}
		rows.pass(len(records))
		return true
	}
}

// notePositions gives each row its record's position. It is not inlined, so that its loop has the registers to itself.
//
//go:noinline
func notePositions[T any](rows batch[T], records []block.Record) (anyBad bool) {
	rows = rows[:len(records)]
	for i := range records {
		r := &records[i]
		rows[i].from, anyBad = r.Position, r.Bad || anyBad
	}
	return anyBad
}

// Lines gives each record of the inputs as a string, for a parser of your own. The tags choose inputs as in [Read].
func Lines(p *Pipeline, tags ...string) *Rows[string] { return Read[string](p, tags...) }

// takeTestRows is the entry of a reading step when a test gives it encoded rows in place of records.
func takeTestRows[T any](out *Rows[T], given string) stages.SegmentInput {
	if own := reflect.TypeFor[T](); given != codec.Describe(own) {
		out.pipeline.Fail(out.step, fmt.Errorf("it reads %s, and the test gives rows of %s", own, given))
	}
	return restore(out.pipeline, out.step, out.connect())
}
