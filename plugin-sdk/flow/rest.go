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

// Rest is the rest of a row: the columns of its record that the row's other fields do not name, including those of Hive
// folders. It lets a job change some columns and pass the others on, in their order and with their types.
//
//	type event struct {
//		User string
//		Rest flow.Rest
//	}
//
// [Read] fills it, shuffles carry it, and [Write] writes its columns in its place. A field that was read beside it goes
// back to its place among them, under the name that it had there, and with its Go type. One that the written struct
// lacks is dropped. A new field must not have the name of a column in the Rest, and a column that output.folder names
// needs a field. To reach into an object, use a plain struct and not a pointer to one. With the tag `mrt:",raw"`, a
// Rest has all the columns, named or not.
//
// A header or a schema needs all the columns before the first row. So unless JSON or Parquet goes to JSON Lines, the
// rows are stored once, while the added steps "columns" and "hold" find their columns. Every part then has the same
// ones, up to 10,000, and a row that lacks one has a null there.
//
// A column keeps its type from Parquet, or takes one that holds the values of all files. From JSON or CSV it takes the
// type that all its values have, or else is JSON or a string. Numbers that a float would change become decimals. To fix
// a column's type whatever the data, give it a field.
type Rest = rest.Rest

// restColumns are the columns that one task has seen in the Rests that go to an output.
type restColumns struct {
	Written []rest.Survey // one for each Rest in the rows' type
	Read    rest.Survey   // the columns of the Rests that the task has read, which are used if no row is written
}

// addColumnSteps adds the steps that find all the columns of some rows before any is written. It returns the same rows,
// delayed until the columns are known.
func addColumnSteps[T any](rows *Rows[T], encoder *rowout.Encoder, format wire.RowFormat) (_ *Rows[T], gather *stages.Step) {
	p := rows.pipeline
	gather = p.AddStep("columns", wire.Gather)
	codec := newValueCodec[restColumns](p, gather)
	gather.Types = fmt.Sprintf("findings %s, rows %s, %+v, header %v", codec.description, newValueCodec[T](p, gather).description, format, !p.Work.Formats.NoHeader)
	rows.feed(gather, func(port int) consumer[T] {
		sink, surveyors := p.Sink(gather, port, false), make([]rest.Surveyor, encoder.Rests())
		for i := range surveyors {
			surveyors[i].Types = format.Format == "parquet" || format.Format == "jsonl"
		}
		p.AddHolder(func() { sink(nil, nil, codec.bytes(restColumnsOf(p, surveyors))) })
		add := toSink(p, gather, func(row *T) { encoder.Survey(surveyors, unsafe.Pointer(row)) })
		return func(rows batch[T]) {
			noteEffects(p, rows)
			add(rows)
		}
	})
	gather.Enter = func(int) stages.SegmentInput {
		sink, all := p.Sink(gather, wire.SideInput, false), restColumns{Written: make([]rest.Survey, encoder.Rests())}
		return stages.SegmentInput{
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
				sink([]byte(wire.HeadingKey), nil, fixColumns(p, encoder, all.Written))
			},
		}
	}
	held := filter(rows, "hold", func(*T) bool { return true })
	p.Use(held.step, gather)
	return held, gather
}

func restColumnsOf(p *stages.Pipeline, surveyors []rest.Surveyor) *restColumns {
	var read rest.Surveyor
	for _, shapes := range p.RestShapes {
		for _, shape := range shapes() {
			_ = read.AddShape(shape) // too many columns matter only if they are written
		}
	}
	found := &restColumns{Read: read.Survey}
	for i := range surveyors {
		found.Written = append(found.Written, surveyors[i].Survey)
	}
	return found
}

func (f *restColumns) merge(later *restColumns) {
	for i := range f.Written {
		if err := f.Written[i].Merge(&later.Written[i]); err != nil {
			Fail(err)
		}
	}
	_ = f.Read.Merge(&later.Read) // too many columns matter only if they are written
}

// fixColumns gives an encoder its columns, and returns the encoded heading of the output for the host.
func fixColumns(p *stages.Pipeline, encoder *rowout.Encoder, surveys []rest.Survey) []byte {
	if err := encoder.FixColumns(surveys); err != nil {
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

// loadColumns gives an encoder the columns that the gather step has found.
func loadColumns(p *stages.Pipeline, gather *stages.Step, encoder *rowout.Encoder) {
	var found restColumns
	records := sideRecords(p, gather)
	value, _ := records.Next()
	newValueCodec[restColumns](p, gather).read(value, &found)
	p.Fail(gather, encoder.FixColumns(found.Written))
}

// needsColumnSteps reports whether the rows' columns must be found first. Only JSON Lines can write each row by itself,
// and not from CSV, where a cell's type depends on the other cells of its column.
func needsColumnSteps(p *stages.Pipeline, encoder *rowout.Encoder, format wire.RowFormat) bool {
	return encoder.Rests() > 0 && (format.Format != "jsonl" || slices.Contains(p.Work.Formats.Inputs, "csv"))
}
