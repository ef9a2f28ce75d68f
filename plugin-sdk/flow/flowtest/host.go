package flowtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/asof"
	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// rowsMark starts the key of each record that [Rows] makes. The rest of the key describes the row's type.
const rowsMark = "rows of "

// fileMark is the key of the one record that [Bytes] makes.
const fileMark = "a whole file"

// A taskInput is all the input of one task, as one batch.
type taskInput struct {
	role  wire.Role
	bytes []byte
	block *wire.Block // nil unless the role is Map
	rows  string      // see stages.Test.Rows
}

// fileInput frames an input's records. It runs a mapper to get them, since package sdktest exposes them in no other
// way.
func fileInput(in Input) (taskInput, error) {
	source := &wire.Source{File: []byte(in.Path()), Tag: in.Tag()}
	input := taskInput{role: wire.Map}
	_, err := sdktest.Options{MapOnly: true}.Run(sdk.Job{Mapper: sdk.MapFunc(func(_ *sdk.Task, r *sdk.Record) error {
		if string(r.Key) == fileMark {
			source.Decoded, input.bytes = true, fileFrames(r.Value)
			return nil
		}
		if rows, marked := bytes.CutPrefix(r.Key, []byte(rowsMark)); marked {
			input.rows = string(rows)
		}
		source.Table, input.bytes = (*call.Record)(r).Table(), wire.AppendInput(input.bytes, r.Key, nil, r.Value, r.Offset)
		return nil
	})}, in)
	input.block = &wire.Block{Form: wire.Framed, Length: len(input.bytes), Source: source}
	return input, err
}

func fileFrames(content []byte) []byte {
	frames := wire.AppendInput(nil, []byte(wire.FileStart), nil, []byte("{}"), 0)
	frames = wire.AppendInput(frames, []byte(wire.FileBytes), nil, content, 0)
	return wire.AppendInput(frames, []byte(wire.FileEnd), nil, nil, 0)
}

// storedInput returns the input of a map task that reads what earlier stages stored.
func storedInput(stage string, records []byte) taskInput {
	return taskInput{role: wire.Map, bytes: records, block: &wire.Block{Form: wire.Stored, Length: len(records), Source: &wire.Source{File: []byte("stage:" + stage)}}}
}

// sortedInput sorts and groups records as the input of a reducer or a combiner.
func sortedInput(role wire.Role, records []byte, isAsOfJoin bool) (taskInput, error) {
	type record struct{ key, order, value []byte }
	var all []record
	add := func(key, order, value []byte) error {
		all = append(all, record{slices.Clone(key), order, slices.Clone(value)})
		return nil
	}
	err := wire.Each(records, add)
	slices.SortStableFunc(all, func(a, b record) int { return cmp.Or(bytes.Compare(a.key, b.key), bytes.Compare(a.order, b.order)) })
	if isAsOfJoin {
		var pairer asof.Pairer
		sorted := all
		all = nil
		for _, r := range sorted {
			err = cmp.Or(err, pairer.Add(r.key, r.order, r.value, add))
		}
	}
	input := taskInput{role: role}
	for i, r := range all {
		if i > 0 && bytes.Equal(r.key, all[i-1].key) {
			input.bytes = wire.Append(input.bytes, nil, r.order, r.value)
		} else {
			input.bytes = wire.AppendMarked(input.bytes, wire.NewKey, r.key, r.order, r.value)
		}
	}
	return input, err
}

// describePosition names the record or the phase at a position, for an error message.
func (in *taskInput) describePosition(at wire.Position) string {
	_, offset := at.InBatch()
	switch {
	case at == wire.InSetup:
		return "at the start of its task"
	case at.Batch() != wire.At(0, 0):
		return "at the end of its task"
	case in.block == nil:
		key, _, _ := wire.GroupAt(in.bytes, offset)
		return fmt.Sprintf("on key %.80q", key)
	case in.block.Source.Decoded:
		return fmt.Sprintf("on %s at row %d", in.block.Source.File, offset)
	}
	var c block.Cutter
	c.Reset(in.block.Source, *in.block, in.bytes, wire.At(0, 0))
	return fmt.Sprintf("on %s at offset %d", in.block.Source.File, c.Offset(c.Seek(at)))
}

// A fakeHost stands in for mrt in one task. It implements serve.Host and call.Port.
type fakeHost struct {
	taskInput
	fed          bool
	buffer, sent []byte
	failure      *wire.Failure
}

func (h *fakeHost) Next([]wire.Position) (serve.Batch, error) {
	if h.fed || len(h.bytes) == 0 {
		clear(h.bytes) // mrt would reuse this memory
		return serve.Batch{}, nil
	}
	h.fed, h.bytes = true, slices.Clone(h.bytes)
	batch := serve.Batch{Input: new(wire.Input), Bytes: h.bytes}
	if h.block != nil {
		batch.Blocks = []wire.Block{*h.block}
	}
	return batch, nil
}

func (h *fakeHost) Send(out wire.Output) ([]byte, error) {
	h.sent = append(h.sent, h.buffer[:out.Length]...)
	return h.buffer, nil
}

func (h *fakeHost) Report(f *wire.Failure) error {
	h.failure = f
	return nil
}

// execute runs one role of a segment, and returns what it emitted.
func (r *pipelineRun) execute(in taskInput, work wire.Work) ([]byte, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	h, start := &fakeHost{taskInput: in, buffer: make([]byte, 4096)}, r.dir.Start(in.role, r.Params)
	work.Formats, work.BatchRows, work.Commands = r.formats, r.BatchRows, r.commands
	start.Work = &work
	task := call.NewTask(call.Config{
		Start: start, Context: ctx, Port: h, Buffer: h.buffer, Activity: new(wire.Activity),
		Logger: hclog.New(&hclog.LoggerOptions{Name: string(in.role), Level: hclog.Debug}),
	})
	role, _, err := stages.Code{Build: r.build, Test: &stages.Test{Tables: r.tables, Rows: in.rows, Broker: r.broker}}.Role(start)
	if err == nil {
		_, err = serve.NewSession(h, task).Run(role)
	}
	if f := h.failure; f != nil {
		culprit := "the pipeline"
		if f.Step > 0 {
			culprit = fmt.Sprintf("step %s: it", r.described.Steps[f.Step-1])
		}
		err = fmt.Errorf("%s failed %s: %w%s", culprit, in.describePosition(f.Position), f.Err, strings.TrimRight("\n"+f.Stack, "\n"))
	}
	for name, n := range task.Counters() {
		r.result.Counters[name] += n
	}
	return h.sent, cmp.Or(err, r.dir.TakeCreated())
}
