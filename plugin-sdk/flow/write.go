package flow

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/rowout"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Write makes rows the job's main output. The spec's output.format says how they are written:
//
//   - "text" joins the fields with output.separator, a tab by default, and quotes nothing. A line end in a field fails,
//     and so does the separator in one of several fields.
//   - "csv" has a header in each part, unless output.header is false, and quotes where they are needed. A null is an
//     empty cell, and the empty string is "".
//   - "jsonl" has one object for each row.
//   - "parquet" has columns of the fields' types, nested ones too.
//
// Fields have the names and layouts of their tags, as in [Read], or else their own names in snake case. Unexported
// fields are not written. In text and CSV, each field of a nested struct is a column, and a slice or a map is JSON. An
// aggregate is written as its Value, and a [Rest] as its columns. With output.folder, fields choose each row's folder.
//
// JSON is as encoding/json writes it, including omitempty, omitzero and MarshalJSON, but a nil slice or map is written
// as an empty one. A protobuf message is written by protojson, with the names of its .proto file. The other formats
// prefer a type's MarshalText. A method that a struct has only from one of several embedded fields does not count.
//
// A decimal keeps all its digits. In Parquet it is DECIMAL(38, 9), unless its tag has digits= and scale=, and a value
// that does not fit is refused. A duration is a number of nanoseconds or of its tag's unit. Parquet stores a time
// without its zone. JSON and Parquet refuse a string that is not UTF-8.
//
// In JSON Lines, a row that is only a raw line of JSON is written as that line, byte for byte. That is a
// json.RawMessage, a struct of one raw field, or a string that holds an object in a job that reads whole records, as
// with [Lines].
func Write[T any](rows *Rows[T]) { write(rows, "write", "") }

// WriteTo writes rows to the folder of this name in the output, as [Write] does. Their format is output.formats.NAME,
// or else output.format. All outputs come from one pass over the input, and are committed together or not at all.
//
// The name follows the rules of [Rows.Named], and must not start with "part-". Only one step may write each output.
func WriteTo[T any](rows *Rows[T], name string) {
	p, err := rows.pipeline, stages.CheckName(name)
	if strings.HasPrefix(name, "part-") {
		err = errors.New(`its name starts with "part-", as the part files do: use another`)
	}
	if err != nil {
		p.Fail(write(rows, "write", name), err)
		return
	}
	write(rows, "write-"+name, name)
}

// Discard ends rows that no output needs, as when their step is there to write a file with [Pipeline.Create]. A
// pipeline is refused if some step's rows lead nowhere.
func Discard[T any](rows *Rows[T]) {
	step := rows.pipeline.AddStep("discard", wire.Write)
	step.Output = wire.NoOutput
	rows.feed(step, func(int) consumer[T] { return func(batch[T]) {} })
}

func write[T any](rows *Rows[T], verb, output string) *stages.Step {
	p, t := rows.pipeline, reflect.TypeFor[T]()
	format := p.Work.Formats.Of(output)
	newEncoder := rowout.New
	if p.Work.Formats.Until != "" {
		newEncoder = rowout.NewWithUnexported
	}
	encoder, err := newEncoder(t, format)
	var gather *stages.Step
	if err == nil && needsColumnSteps(p, encoder, format) {
		rows, gather = addColumnSteps(rows, encoder, format)
	}
	step := p.AddStep(verb, wire.Write)
	step.Output = output
	if gather != nil {
		step.Heading = gather
	}
	p.Fail(step, err)
	if err == nil {
		encoder.Lines = linesOf(p)
		step.Columns, step.Schema = encoder.Columns, encoder.Schema
		if !p.Work.Formats.NoHeader {
			step.Header = encoder.Header()
		}
		step.Types = fmt.Sprintf("rows %s, columns %q, %+v", codec.Describe(t), step.Columns, format)
	}
	rows.feed(step, func(port int) consumer[T] {
		if gather != nil {
			loadColumns(p, gather, encoder)
		}
		// In a test, each record's key is the row in binary form, for flowtest.RowsOf.
		var line, folders []byte
		key, emit := func(row *T) []byte {
			folders = encoder.AppendFolders(folders[:0], unsafe.Pointer(row))
			return folders
		}, p.Sink(step, port, false)
		if binary, err := codec.Value(t); p.Test != nil && err == nil {
			key = (&typedCodec[T]{Codec: binary}).bytes
		}
		if encoder.Schema == nil {
			return toSink(p, step, func(row *T) {
				line = encoder.Append(line[:0], unsafe.Pointer(row))
				emit(key(row), nil, line)
			})
		}
		columns := encoder.NewBatch(p.Task.Start().MaxRecord, emit)
		addRows := toSink(p, step, func(row *T) { columns.Add(key(row), unsafe.Pointer(row)) })
		return func(rows batch[T]) {
			addRows(rows)
			columns.Flush()
		}
	})
	return step
}

func linesOf(p *stages.Pipeline) rowout.Lines {
	switch {
	case !p.ReadsText:
		return rowout.NoLines
	case slices.ContainsFunc(p.Work.Formats.Inputs, func(format string) bool { return format != "json" && format != "jsonl" }):
		return rowout.TextLines
	}
	return rowout.JSONLines
}
