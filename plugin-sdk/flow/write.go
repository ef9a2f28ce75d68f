package flow

import (
	"cmp"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/rowout"
)

// Write makes rows the job's output, in the spec's output.format: "text" joins their fields with
// output.separator, "csv" adds a header and quotes, and "jsonl" writes objects.
//
// Fields have the names and layouts of their tags, as in [Read], or else their own names in snake
// case. In text and CSV each field of a nested struct is a column, and a slice or a map is JSON.
// An aggregate is written as its Value.
func Write[T any](rows *Rows[T]) {
	p := rows.pipeline
	step := p.AddStep("write")
	p.End(rows.segment, step)
	encoder, err := rowout.New(reflect.TypeFor[T](), cmp.Or(p.Output.Format, "text"), p.Output.Separator)
	if err != nil {
		p.Fail(step, err)
		return
	}
	p.Description.Columns, p.Description.Header = encoder.Columns, encoder.Header()
	p.Description.RowType = codec.Describe(reflect.TypeFor[T]())
	// A test gets each row too, if it can be encoded.
	key := func(*T) []byte { return nil }
	if binary, err := codec.Value(reflect.TypeFor[T]()); p.Testing && err == nil {
		key = (&typedCodec[T]{Codec: binary}).bytes
	}
	var line []byte
	rows.feed(step, func(row *T) error {
		*p.Step = step
		line = encoder.Append(line[:0], unsafe.Pointer(row))
		p.Task.EmitOrdered(key(row), nil, line)
		return nil
	})
}
