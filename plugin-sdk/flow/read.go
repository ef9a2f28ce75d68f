package flow

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/rowin"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Read returns the spec's input, one row for each record. T is a struct, and input.format is "jsonl" or "csv".
//
// Each exported field takes the JSON member or CSV column of its name, in any letter case, and
// UserID also takes user_id. A tag says otherwise:
//
//	Route  string    `mrt:"request.route"`          // a nested member
//	Agent  string    `mrt:"agent,optional"`         // zero if it is missing or null; a pointer is nil
//	Day    time.Time `mrt:"day,layout=2006-01-02"`  // or unix, unixmilli...; the default is RFC 3339
//	Line   string    `mrt:",raw"`                   // the whole record; also ",file", ",offset" and ",tag"
//	Date   string    `mrt:"dt,folder"`              // from a folder such as dt=2026-03-01
//	Note   string    `mrt:"-"`                      // not read
//
// A record that lacks a field, or has another type there, is a bad record. JSON is read as package
// encoding/json reads it. CSV without a header is read in the order of the fields, or by tags
// such as `mrt:"3"`, which count from 1.
func Read[T any](p *Pipeline) *Rows[T] {
	state := p.state()
	out := &Rows[T]{pipeline: state, step: state.AddStep("read")}
	out.segment = state.Begin(out.step)
	decoder, err := rowin.New(reflect.TypeFor[T]())
	if err != nil {
		state.Fail(out.step, err)
		return out
	}
	state.Description.ReadsFields = decoder.HasFields()
	row, running, step := new(T), state.Step, out.step
	out.segment.Map = func(r *call.Record) error {
		var zero T
		*running, *row = step, zero
		if err := decoder.Decode(r, unsafe.Pointer(row)); err != nil {
			return err
		}
		return out.next(row)
	}
	out.segment.MapStride = strideMapper(out, decoder)
	if state.Testing {
		acceptTestRows(out)
	}
	return out
}

// strideMapper passes on the rows of a stride, up to the first line that needs more care. The rest wait for the next call.
func strideMapper[T any](out *Rows[T], decoder *rowin.Decoder) func(*call.Record, []byte, uint64) (int, error) {
	var rows []T
	var lines []rowin.Line
	var next int     // line
	var first uint64 // the position of the first line
	task, running := out.pipeline.Task, out.pipeline.Step
	return func(r *call.Record, block []byte, position uint64) (int, error) {
		if next >= len(lines) {
			if !decoder.DecodesStrides(r) {
				return 0, nil
			}
			if rows == nil {
				rows = make([]T, rowin.StrideLines)
			}
			clear(rows[:len(lines)])
			*running = out.step
			lines, next, first = decoder.DecodeStride(block, unsafe.Pointer(&rows[0]), unsafe.Sizeof(rows[0])), 0, position
		}
		at, current, i := position, task.Position(), next
		for ; i < len(lines) && lines[i].Decoded; i++ {
			*current = at
			if err := out.next(&rows[i]); err != nil || task.Err() != nil {
				return 0, err
			}
			at = first + uint64(lines[i].End) + 1
		}
		next = i + 1 // the caller takes one line by itself
		return int(at - position), nil
	}
}

// Lines returns the spec's input as text, one record at a time, for a parser of your own.
func Lines(p *Pipeline) *Rows[string] { return Read[string](p) }

// acceptTestRows lets a test give rows in place of records.
func acceptTestRows[T any](out *Rows[T]) {
	decode, own := out.segment.Map, reflect.TypeFor[T]()
	out.segment.Map = func(r *call.Record) error {
		given, isRow := strings.CutPrefix(r.Tag(), stages.TestRows)
		if !isRow {
			return decode(r)
		}
		*out.pipeline.Step = out.step
		if given != codec.Describe(own) {
			return fmt.Errorf("it reads %s, and the test gives rows of %s", own, given)
		}
		row := new(T)
		newValueCodec[T](out.pipeline, out.step).read(r.Value, row)
		return out.next(row)
	}
}
