package flowtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/internal/testdir"
)

// A pipelineRun plans a pipeline and runs its stages one after another, as the host would.
type pipelineRun struct {
	Options
	inputs    []Input
	build     func(*stages.Pipeline)
	formats   wire.Formats
	dir       *testdir.Dir
	broker    *localBroker
	commands  map[string]wire.CommandSize
	tables    map[string][]byte // the lookup tables of the current stage
	described wire.Pipeline
	stored    map[planner.SinkRef][][]byte // one batch from each task
	result    *Result
	texts     map[*Result]*strings.Builder
}

func rowFormat(name string) (wire.RowFormat, error) {
	separator, ok := map[string]string{"text": "\t", "csv": ",", "jsonl": ""}[name]
	if !ok {
		return wire.RowFormat{}, fmt.Errorf(`the format is %q: use "text", "csv" or "jsonl"`, name)
	}
	return wire.RowFormat{Format: name, Separator: separator}, nil
}

func newRun(o Options, build func(p *flow.Pipeline), inputs []Input) (r *pipelineRun, err error) {
	r = &pipelineRun{
		Options: o, stored: map[planner.SinkRef][][]byte{}, texts: map[*Result]*strings.Builder{},
		result: &Result{Outputs: map[string]*Result{}, Files: map[string]string{}, Counters: map[string]int64{}},
	}
	formats := wire.Formats{Named: map[string]wire.RowFormat{}}
	formats.Default, err = rowFormat(cmp.Or(o.Format, "text"))
	for output, name := range o.Formats {
		if err == nil {
			formats.Named[output], err = rowFormat(name)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		format := "jsonl"
		if records, _ := fileInput(in); records.block.Source.Table != nil { // an error is reported when it is read
			format = "csv"
		}
		formats.Inputs, formats.Tags = append(formats.Inputs, format), append(formats.Tags, in.Tag())
	}
	r.formats, r.build = formats, func(p *stages.Pipeline) { build((*flow.Pipeline)(p)) }
	r.described = *stages.Code{Build: r.build}.Describe(&wire.Question{Params: o.Params, Formats: formats}).Pipeline
	if r.described.Error != "" {
		return nil, errors.New(r.described.Error)
	}
	r.broker = &localBroker{commands: o.Commands, running: map[string]*commandProcess{}}
	if r.commands, err = r.broker.sizes(r.described.Steps); err != nil {
		return nil, err
	}
	for i, in := range inputs {
		r.inputs = append(r.inputs, in.At(cmp.Or(in.Path(), fmt.Sprint("input-", i+1))))
	}
	return r, r.described.CheckTags(formats)
}

// InputBytes implements planner.Facts. Inputs are small, so they are read in the order of their steps.
func (r *pipelineRun) InputBytes(*wire.Node) int64 { return 1 }

// Size implements planner.Facts.
func (r *pipelineRun) Size(ref planner.SinkRef) (size planner.Size) {
	for _, batch := range r.stored[ref] {
		count, _ := wire.Count(batch) // the batch was encoded here, so it is sound
		size.Records, size.Bytes = size.Records+count, size.Bytes+int64(len(batch))
	}
	return size
}

// MaySample implements planner.Facts.
func (r *pipelineRun) MaySample() bool { return false }

// Ranged implements planner.Facts.
func (r *pipelineRun) Ranged(*wire.Node) bool { return false }

func (r *pipelineRun) runStages() (*Result, error) {
	plan := planner.New(&r.described, r, cmp.Or(r.LookupSize, planner.DefaultLookupSize))
	for index := 0; ; index++ {
		stage, err := plan.Next()
		if err == nil && stage != nil {
			err = r.runStage(index, stage)
		}
		if err != nil {
			return nil, err
		}
		if stage == nil {
			break
		}
		// Free stored rows when the host would, so that a plan which reads freed rows fails in a test too.
		wanted := plan.Wanted()
		maps.DeleteFunc(r.stored, func(ref planner.SinkRef, _ [][]byte) bool { return !wanted[ref] })
	}
	for output, text := range r.texts {
		output.Text = text.String()
	}
	r.result.Rounds = plan.Rounds
	maps.Copy(r.result.Files, r.dir.Created)
	return r.result, nil
}

func (r *pipelineRun) runStage(index int, s *planner.Stage) error {
	r.tables = map[string][]byte{}
	for name, ref := range s.Tables {
		size := r.Size(ref)
		builder := lookup.Builder{Sorted: r.described.Node(name).Join == wire.AsOf}
		_, table, err := builder.Build(make([]byte, lookup.Size(size.Records, size.Bytes)), size.Records, func(sink func([]byte) error) error {
			return sink(slices.Concat(r.stored[ref]...))
		})
		r.tables[name] = table
		if err != nil {
			return err
		}
	}
	if err := r.runMaps(planner.SinkRef{Stage: index}, s); err != nil || s.Reduce == nil {
		return err
	}
	shuffled := r.stored[planner.SinkRef{Stage: index}]
	if s.Kept != nil {
		shuffled = slices.Concat(r.stored[*s.Kept], shuffled)
	}
	var records []byte
	for _, batch := range shuffled {
		if r.described.Node(s.Shuffled()).Combines() {
			partials, err := sortedInput(wire.Combine, batch, false)
			if err == nil {
				batch, err = r.execute(partials, wire.Work{Segment: s.Map})
			}
			if err != nil {
				return err
			}
		}
		records = append(records, batch...)
	}
	groups, err := sortedInput(wire.Reduce, records, r.described.Node(s.Shuffled()).Join == wire.AsOf)
	if err != nil {
		return err
	}
	return r.runTask(planner.SinkRef{Stage: index, Reduced: true}, groups, wire.Work{Segment: *s.Reduce})
}

func (r *pipelineRun) runMaps(ref planner.SinkRef, s *planner.Stage) error {
	var batches [][]byte
	for _, in := range s.Inputs {
		batches = append(batches, r.stored[in]...)
	}
	if s.Map.From.Node == "" {
		r.stored[ref] = batches
		return nil
	}
	n := r.described.Node(s.Map.From.Node)
	if n.Kind != wire.Read {
		return r.runTask(ref, storedInput(s.Name, slices.Concat(batches...)), wire.Work{Segment: s.Map})
	}
	for number, in := range slices.DeleteFunc(slices.Clone(r.inputs), func(in Input) bool { return !n.Reads(in.Tag()) }) {
		records, err := fileInput(in)
		if err == nil && records.rows == "" && records.block.Source.Decoded != n.Decodes {
			err = fmt.Errorf("step %s cannot take %s: flow.Decode, and no other step, takes flowtest.Bytes", n.Name, in.Path())
		}
		if err == nil {
			source := records.block.Source
			source.Nulls, source.Decimal = r.Null, r.Decimal
			err = r.runTask(ref, records, wire.Work{Segment: s.Map, Task: number})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runTask runs a segment once, and stores or writes what reaches its sinks.
func (r *pipelineRun) runTask(ref planner.SinkRef, in taskInput, work wire.Work) error {
	emitted, err := r.execute(in, work)
	if err != nil {
		return err
	}
	sinks := work.Segment.Sinks
	batches := make([][]byte, len(sinks))
	if err := wire.Each(emitted, func(key, order, value []byte) error {
		var sink byte
		if len(sinks) > 1 {
			sink, order = order[len(order)-1], order[:len(order)-1]
		}
		batches[sink] = wire.Append(batches[sink], key, order, value)
		return nil
	}); err != nil {
		return err
	}
	for i, sink := range sinks {
		ref.Sink = i
		if sink.Kind != wire.ToPart {
			r.stored[ref] = append(r.stored[ref], batches[i])
		} else if err := r.write(r.described.Node(sink.Node), batches[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *pipelineRun) write(n *wire.Node, batch []byte) error {
	output := r.result
	if n.Output == wire.NoOutput {
		output = new(Result)
	} else if n.Output != "" {
		output = cmp.Or(r.result.Outputs[n.Output], new(Result))
		r.result.Outputs[n.Output] = output
	}
	text := r.texts[output]
	if text == nil {
		text = new(strings.Builder)
		r.texts[output], output.types = text, n.Types
		heading := &wire.Heading{Header: n.Header}
		if n.ColumnsFrom != "" {
			var err error
			if heading, err = lookup.Heading(r.tables[n.ColumnsFrom]); err != nil {
				return err
			}
		}
		if len(heading.Header) > 0 {
			text.WriteString(string(heading.Header) + "\n")
		}
	}
	return wire.Each(batch, func(row, _, line []byte) error {
		output.rows = append(output.rows, string(row))
		text.WriteString(string(line) + "\n")
		return nil
	})
}
