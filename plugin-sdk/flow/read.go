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

// Read returns one row for each record of the spec's inputs, or of those with some tags. T is a struct, a map or a
// protobuf message, and input.format is "jsonl", "json", "csv", "parquet" or "warc". Each call reads its inputs anew.
//
// Each exported field takes the JSON member, the column or the Hive folder of its name. An exact name wins, and otherwise
// letter case does not count, nor do the spaces, dots, dashes and underscores between words. A tag says otherwise:
//
//	Route  string        `mrt:"request.route"`         // a nested member, or one with that flat name
//	Agent  string        `mrt:"agent,optional"`        // zero if it is missing or null; a pointer is nil
//	Day    time.Time     `mrt:"day,layout=02/01/2006"` // or unix, unixmilli...; ISO 8601 and SQL need none
//	Took   time.Duration `mrt:"took,unit=ms"`          // a number of milliseconds
//	Line   string        `mrt:",raw"`                  // the whole record; also ",file", ",offset" and ",tag"
//	Date   string        `mrt:"dt,folder"`             // only from a folder such as dt=2026-03-01
//	Note   string        `mrt:"-"`                     // not read
//
// A value fills a field if it can without loss or doubt. Otherwise, or if a required field is missing or null, the record is
// bad. A field of type [Rest] takes all the other columns. CSV with no header and no input.columns is read in the order of
// the fields, or by tags such as `mrt:"3"`, which count from 1.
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
	out.step.Enter = func(int) stages.Entry {
		if state.Test != nil && state.Test.Rows != "" {
			return takeTestRows(out, state.Test.Rows)
		}
		return stages.Entry{Map: bind(out, binder)}
	}
	return out
}

// inputVerb names a step after the one input that it takes, if that makes a name.
func inputVerb(verb string, tags []string) string {
	if len(tags) == 1 && stages.CheckName(verb+"-"+tags[0]) == nil {
		return verb + "-" + tags[0]
	}
	return verb
}

// bind fills a batch of rows from a block's next records.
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
		records := c.Next(rows.pace.Rows)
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

// notePositions gives each row its record's position. It is kept apart from its caller, so that its loop has the registers to itself.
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

// Lines is [Read] of each record as text, for a parser of your own.
func Lines(p *Pipeline, tags ...string) *Rows[string] { return Read[string](p, tags...) }

// takeTestRows lets a test give rows of some type in place of records.
func takeTestRows[T any](out *Rows[T], given string) stages.Entry {
	if own := reflect.TypeFor[T](); given != codec.Describe(own) {
		out.pipeline.Fail(out.step, fmt.Errorf("it reads %s, and the test gives rows of %s", own, given))
	}
	return restore(out.pipeline, out.step, out.connect())
}
