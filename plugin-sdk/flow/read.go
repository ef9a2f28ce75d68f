package flow

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/rowin"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Read returns one row for each record of the spec's inputs, or of those with some tags. T is a
// struct, and input.format is "jsonl", "json", "csv" or "parquet". Each call reads its inputs anew.
//
// Each exported field takes the JSON member or the column of its name, in any letter case, and
// UserID also takes user_id. A tag says otherwise:
//
//	Route  string    `mrt:"request.route"`          // a nested member
//	Agent  string    `mrt:"agent,optional"`         // zero if it is missing or null; a pointer is nil
//	Day    time.Time `mrt:"day,layout=2006-01-02"`  // or unix, unixmilli...; the default is RFC 3339
//	Price  float64   `mrt:"price,string"`            // a number in quotes
//	Line   string    `mrt:",raw"`                   // the whole record; also ",file", ",offset" and ",tag"
//	Date   string    `mrt:"dt,folder"`              // from a folder such as dt=2026-03-01
//	Note   string    `mrt:"-"`                      // not read
//
// A record that lacks a field, or has another type there, is a bad record. JSON is read as package
// encoding/json reads it. CSV without a header is read in the order of the fields, or by tags
// such as `mrt:"3"`, which count from 1.
func Read[T any](p *Pipeline, tags ...string) *Rows[T] {
	state := p.state()
	verb := "read"
	if len(tags) == 1 && stages.CheckName("read-"+tags[0]) == nil {
		verb += "-" + tags[0]
	}
	out := newRows[T](state, verb, wire.Read)
	decoder, err := rowin.New(reflect.TypeFor[T]())
	if err != nil {
		state.Fail(out.step, err)
		return out
	}
	out.step.Tags, out.step.ReadsFields, out.step.Fields = tags, decoder.HasFields(), decoder.FieldNames()
	out.step.Enter = func(int) stages.Entry {
		row, running, step, next := new(T), state.Running, out.step.Number, out.connect()
		decode := func(r *call.Record) error {
			var zero T
			*running, *row = step, zero
			if err := decoder.Decode(r, unsafe.Pointer(row)); err != nil {
				return err
			}
			return next(row)
		}
		if state.Test != nil {
			decode = acceptTestRows(out, decode)
		}
		return stages.Entry{Map: decode, MapStride: strideMapper(out, decoder)}
	}
	return out
}

// strideMapper passes on the rows of a stride, up to the first line that needs more care. The rest wait for the next call.
func strideMapper[T any](out *Rows[T], decoder *rowin.Decoder) func(*call.Record, []byte, uint64) (int, error) {
	var rows []T
	var lines []rowin.Line
	var next int     // line
	var first uint64 // the position of the first line
	task, running, take := out.pipeline.Task, out.pipeline.Running, out.connect()
	return func(r *call.Record, block []byte, position uint64) (int, error) {
		if next >= len(lines) {
			if !decoder.DecodesStrides(r) {
				return 0, nil
			}
			if rows == nil {
				rows = make([]T, rowin.StrideLines)
			}
			clear(rows[:len(lines)])
			*running = out.step.Number
			lines, next, first = decoder.DecodeStride(block, unsafe.Pointer(&rows[0]), unsafe.Sizeof(rows[0])), 0, position
		}
		at, current, i := position, task.Position(), next
		for ; i < len(lines) && lines[i].Decoded; i++ {
			*current = at
			if err := take(&rows[i]); err != nil || task.Err() != nil {
				return 0, err
			}
			at = first + uint64(lines[i].End) + 1
		}
		next = i + 1 // the caller takes one line by itself
		return int(at - position), nil
	}
}

// Lines is [Read] of each record as text, for a parser of your own.
func Lines(p *Pipeline, tags ...string) *Rows[string] { return Read[string](p, tags...) }

// acceptTestRows lets a test give rows in place of records.
func acceptTestRows[T any](out *Rows[T], decode func(*call.Record) error) func(*call.Record) error {
	own := reflect.TypeFor[T]()
	described := codec.Describe(own)
	return func(r *call.Record) error {
		given, isRow := strings.CutPrefix(string(r.Key), stages.TestRows)
		if !isRow {
			return decode(r)
		}
		*out.pipeline.Running = out.step.Number
		if given != described {
			return fmt.Errorf("it reads %s, and the test gives rows of %s", own, given)
		}
		return restore(out.pipeline, out.step, out.connect()).Map(r)
	}
}
