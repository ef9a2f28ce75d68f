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

// Write makes rows the job's output, in the spec's output.format: "text" joins their fields with
// output.separator, "csv" adds a header and quotes, "jsonl" writes objects, and "parquet" keeps
// the fields' types. With output.folder, fields choose each row's folder.
//
// Fields have the names and layouts of their tags, as in [Read], or else their own names in snake
// case. In text and CSV each field of a nested struct is a column, and a slice or a map is JSON.
// An aggregate is written as its Value, and a [Rest] as its columns. In JSON Lines, a row that is
// one raw line of JSON, as [Lines] gives, is written as that line.
func Write[T any](rows *Rows[T]) { write(rows, "write", "") }

// WriteTo writes rows to a folder of the output, which is committed with the rest. Their format is
// output.formats.NAME, or else output.format.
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

// Discard ends rows that no output needs, as when their step is there to write a file with [Pipeline.Create].
func Discard[T any](rows *Rows[T]) {
	step := rows.pipeline.AddStep("discard", wire.Write)
	step.Output = wire.NoOutput
	rows.feed(step, func(int) taker[T] { return func(batch[T]) {} })
}

func write[T any](rows *Rows[T], verb, output string) *stages.Step {
	p, t := rows.pipeline, reflect.TypeFor[T]()
	format := p.Work.Formats.Of(output)
	newEncoder := rowout.New
	if p.Work.Formats.Until != "" {
		newEncoder = rowout.NewRevealing
	}
	encoder, err := newEncoder(t, format)
	var gather *stages.Step
	if err == nil && needsSurvey(p, encoder, format) {
		rows, gather = survey(rows, encoder, format)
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
	rows.feed(step, func(port int) taker[T] {
		if gather != nil {
			settleFrom(p, gather, encoder)
		}
		// A test gets each row too, if it can be encoded.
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
