package flow

import (
	"encoding/json"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/rest"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/rowout"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Rest is the rest of a row: the columns of its record that the row's other fields do not name, in their order and with their types.
//
//	type event struct {
//		User string
//		Rest flow.Rest
//	}
//
// [Read] fills it, shuffles carry it, and [Write] writes its columns in its place. A field that was read beside it goes back
// to where it was among them. With the tag `mrt:",raw"`, a Rest has all the columns, named or not.
type Rest = rest.Rest

// findings are what one task has seen of the Rests that go to an output.
type findings struct {
	Written []rest.Survey // for each Rest in the rows' type
	Read    rest.Survey   // of the Rests that the task has read, which stands in if no row is written
}

// survey adds the steps that find all the columns of some rows before any is written, and returns the rows as they come after that.
func survey[T any](rows *Rows[T], encoder *rowout.Encoder, format wire.RowFormat) (_ *Rows[T], gather *stages.Step) {
	p := rows.pipeline
	gather = p.AddStep("columns", wire.Gather)
	codec := newValueCodec[findings](p, gather)
	gather.Types = fmt.Sprintf("findings %s, rows %s, %+v, header %v", codec.description, newValueCodec[T](p, gather).description, format, !p.Work.Formats.NoHeader)
	rows.feed(gather, func(port int) taker[T] {
		sink, surveyors := p.Sink(gather, port, false), make([]rest.Surveyor, encoder.Rests())
		for i := range surveyors {
			surveyors[i].Types = format.Format == "parquet" || format.Format == "jsonl"
		}
		p.Hold(func() { sink(nil, nil, codec.bytes(findingsOf(p, surveyors))) })
		add := toSink(p, gather, func(row *T) { encoder.Survey(surveyors, unsafe.Pointer(row)) })
		return func(rows batch[T]) {
			noteEffects(p, rows)
			add(rows)
		}
	})
	gather.Enter = func(int) stages.Entry {
		sink, all := p.Sink(gather, wire.SideInput, false), findings{Written: make([]rest.Survey, encoder.Rests())}
		return stages.Entry{
			Map: eachStored(p, gather, func(_, value []byte) {
				codec.read(value, &codec.value)
				all.merge(&codec.value)
			}),
			Finish: func() {
				p.Activity.Step = gather.Number
				if len(all.Written) == 1 && len(all.Written[0].Columns) == 0 {
					all.Written[0] = all.Read
				}
				sink(nil, nil, codec.bytes(&all))
				sink([]byte(wire.HeadingKey), nil, settle(p, encoder, all.Written))
			},
		}
	}
	held := filter(rows, "hold", func(*T) bool { return true })
	p.Use(held.step, gather)
	return held, gather
}

func findingsOf(p *stages.Pipeline, surveyors []rest.Surveyor) *findings {
	var read rest.Surveyor
	for _, shapes := range p.RestShapes {
		for _, shape := range shapes() {
			_ = read.AddShape(shape) // too many columns matter only if they are written
		}
	}
	found := &findings{Read: read.Survey}
	for i := range surveyors {
		found.Written = append(found.Written, surveyors[i].Survey)
	}
	return found
}

func (f *findings) merge(later *findings) {
	for i := range f.Written {
		if err := f.Written[i].Merge(&later.Written[i]); err != nil {
			Fail(err)
		}
	}
	_ = f.Read.Merge(&later.Read) // as in findingsOf
}

// settle gives an encoder its columns, and returns its heading for the host.
func settle(p *stages.Pipeline, encoder *rowout.Encoder, surveys []rest.Survey) []byte {
	if err := encoder.Settle(surveys); err != nil {
		Fail(err)
	}
	heading := wire.Heading{Schema: encoder.Schema}
	if !p.Work.Formats.NoHeader {
		heading.Header = encoder.Header()
	}
	encoded, err := json.Marshal(heading)
	if err != nil {
		Fail(err)
	}
	return encoded
}

// settleFrom gives an encoder the columns that a survey has found.
func settleFrom(p *stages.Pipeline, gather *stages.Step, encoder *rowout.Encoder) {
	var found findings
	records := findAll(p, gather)
	value, _ := records.Next()
	newValueCodec[findings](p, gather).read(value, &found)
	p.Fail(gather, encoder.Settle(found.Written))
}

// needsSurvey is false where each row can be written by itself. A cell has a type only beside the others of its column.
func needsSurvey(p *stages.Pipeline, encoder *rowout.Encoder, format wire.RowFormat) bool {
	return encoder.Rests() > 0 && (format.Format != "jsonl" || slices.Contains(p.Work.Formats.Inputs, "csv"))
}
