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
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// A run stands in for the host.
type run struct {
	Options
	inputs    []Input
	test      stages.Test
	job       sdk.Job
	described wire.Pipeline
	stored    map[planner.Ref][][]byte // a batch from each task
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

func newRun(o Options, build func(p *flow.Pipeline), inputs []Input) (r *run, err error) {
	r = &run{
		Options: o, stored: map[planner.Ref][][]byte{}, texts: map[*Result]*strings.Builder{},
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
	r.test.Work.Formats = formats
	r.job = stages.Job(func(p *stages.Pipeline) { build((*flow.Pipeline)(p)) }, &r.test)
	r.described = r.job.Mapper.(call.Pipeline).DescribePipeline(call.IdleTask(&wire.Start{Params: o.Params}))
	if r.described.Error != "" {
		return nil, errors.New(r.described.Error)
	}
	var tags []string
	for i, in := range inputs {
		r.inputs = append(r.inputs, in.At(cmp.Or(in.Path(), fmt.Sprint("input-", i+1))))
		tags = append(tags, in.Tag())
	}
	return r, r.described.CheckTags(tags)
}

// InputBytes implements planner.Facts. Inputs are small, so they are read in the order of their steps.
func (r *run) InputBytes(*wire.Node) int64 { return 1 }

// Size implements planner.Facts.
func (r *run) Size(ref planner.Ref) (records, bytes int64) {
	for _, batch := range r.stored[ref] {
		count, _ := wire.Count(batch) // the run made it
		records, bytes = records+count, bytes+int64(len(batch))
	}
	return records, bytes
}

func (r *run) runStages() (*Result, error) {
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
		// A stage that read what the host has freed would find nothing here either.
		wanted := plan.Wanted()
		maps.DeleteFunc(r.stored, func(ref planner.Ref, _ [][]byte) bool { return !wanted[ref] })
	}
	for output, text := range r.texts {
		output.Text = text.String()
	}
	r.result.Rounds = plan.Rounds
	return r.result, nil
}

func (r *run) runStage(index int, s *planner.Stage) error {
	r.test.Tables = map[string][]byte{}
	for name, ref := range s.Tables {
		records, bytes := r.Size(ref)
		table, err := lookup.Build(make([]byte, lookup.Size(records, bytes)), records, func(sink func([]byte) error) error {
			return sink(slices.Concat(r.stored[ref]...))
		})
		if r.test.Tables[name] = table; err != nil {
			return err
		}
	}
	if err := r.runMaps(planner.Ref{Stage: index}, s); err != nil || s.Reduce == nil {
		return err
	}
	shuffled := r.stored[planner.Ref{Stage: index}]
	if s.Kept != nil {
		shuffled = slices.Concat(r.stored[*s.Kept], shuffled)
	}
	job := sdk.Job{Mapper: sdk.MapFunc(unpack), Reducer: r.job.Reducer}
	if r.described.Node(s.Shuffled()).Folds {
		job.Combiner = &stages.Role{Build: r.job.Combiner.(*stages.Role).Build, Role: wire.Combine, Test: &stages.Test{Work: wire.Work{Segment: s.Map, Formats: r.test.Work.Formats}}}
	}
	var inputs []Input
	for _, batch := range shuffled {
		inputs = append(inputs, sdktest.Records(s.Name, sdktest.Record{Value: string(batch)}))
	}
	return r.runTask(planner.Ref{Stage: index, Reduced: true}, s.Reduce, job, inputs...)
}

// unpack emits the records of a batch.
func unpack(t *sdk.Task, r *sdk.Record) error {
	return wire.Each(r.Value, func(key, order, value []byte) error { t.EmitOrdered(key, order, value); return nil })
}

func (r *run) runMaps(ref planner.Ref, s *planner.Stage) error {
	var batches [][]byte
	for _, in := range s.Inputs {
		batches = append(batches, r.stored[in]...)
	}
	if s.Map.From.Node == "" {
		r.stored[ref] = batches
		return nil
	}
	var inputs []Input
	if n := r.described.Node(s.Map.From.Node); n.Kind == wire.Read {
		inputs = slices.DeleteFunc(slices.Clone(r.inputs), func(in Input) bool { return !n.Reads(in.Tag()) })
	} else {
		var records []sdktest.Record
		if err := wire.Each(slices.Concat(batches...), func(key, _, value []byte) error {
			records = append(records, sdktest.Record{Key: string(key), Value: string(value)})
			return nil
		}); err != nil {
			return err
		}
		inputs = []Input{sdktest.Records("stage:"+s.Name, records...)}
	}
	for number, in := range inputs {
		r.test.Work.Task = number
		if err := r.runTask(ref, &s.Map, sdk.Job{Mapper: r.job.Mapper}, in); err != nil {
			return err
		}
	}
	return nil
}

// runTask runs a segment once, and stores or writes what reaches its sinks.
func (r *run) runTask(ref planner.Ref, segment *wire.Segment, job sdk.Job, inputs ...Input) error {
	batches := make([][]byte, len(segment.Sinks))
	r.test.Work.Segment, r.test.Running = *segment, new(uint64)
	r.test.Emit = func(sink int, key, order, value []byte) {
		batches[sink] = wire.Append(batches[sink], key, order, value)
	}
	ran, err := sdktest.Options{Params: r.Params, Files: r.Files, MapOnly: job.Reducer == nil}.Run(job, inputs...)
	if step := *r.test.Running; err != nil && step > 0 {
		return fmt.Errorf("step %s: %w", r.described.Steps[step-1], err)
	} else if err != nil {
		return err
	}
	for name, n := range ran.Counters {
		if !slices.Contains(wire.EngineCounters, name) {
			r.result.Counters[name] += n
		}
	}
	for name, content := range ran.Files {
		r.result.Files[name] += content
	}
	for i, sink := range segment.Sinks {
		if ref.Sink = i; sink.Kind != wire.ToPart {
			r.stored[ref] = append(r.stored[ref], batches[i])
		} else if err := r.write(r.described.Node(sink.Node), batches[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) write(n *wire.Node, batch []byte) error {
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
		if len(n.Header) > 0 {
			text.WriteString(string(n.Header) + "\n")
		}
	}
	return wire.Each(batch, func(row, _, line []byte) error {
		output.rows = append(output.rows, string(row))
		text.WriteString(string(line) + "\n")
		return nil
	})
}
