// Package flowtest runs a pipeline in memory, for its author's tests. Rows and aggregates are
// encoded and merged as in a real job, and each input is a task of its own.
package flowtest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
	"github.com/mrt/mrt/plugin-sdk/wire"
)

// An Input is a file in memory. Package sdktest has more ways to make one, such as CSV without a header.
type Input = sdktest.Input

// Lines reads text as the format "lines" does.
func Lines(text string) Input { return sdktest.Lines("input", text) }

// JSONLines reads text as the format "jsonl" does.
func JSONLines(text string) Input { return sdktest.JSONLines("input", text) }

// CSV reads text with commas and a header as the format "csv" does.
func CSV(text string) Input { return sdktest.CSV("input", text) }

// Rows is an input of the very rows that flow.Read returns.
func Rows[T any](rows ...T) Input {
	t := reflect.TypeFor[T]()
	c, err := codec.Value(t)
	if err != nil {
		panic(fmt.Errorf("flowtest.Rows: %w", err))
	}
	records := make([]sdktest.Record, len(rows))
	for i := range rows {
		records[i].Value = string(c.Append(nil, unsafe.Pointer(&rows[i])))
	}
	return sdktest.Records("rows", records...).Tagged(stages.TestRows + codec.Describe(t))
}

// Options stand in for the spec.
type Options struct {
	// Params is the body of the [params] table, in TOML.
	Params string
	// Files holds the content of each side file by its name.
	Files map[string]string
	// Format is output.format: "text", which is the default, "csv" or "jsonl".
	Format string
}

// A Result is the output of a pipeline, as one part.
type Result struct {
	// Text is what the part would hold.
	Text string
	// Counters holds the pipeline's own.
	Counters map[string]int64

	rowType string
	rows    []sdktest.Record
}

// RowsOf returns the rows that the pipeline wrote. It panics if they are of another type.
func RowsOf[T any](r *Result) []T {
	t := reflect.TypeFor[T]()
	c, err := codec.Value(t)
	if err == nil && codec.Describe(t) != r.rowType {
		err = fmt.Errorf("the pipeline wrote %s, not %s", r.rowType, t)
	}
	if err != nil {
		panic(fmt.Errorf("flowtest.RowsOf: %w", err))
	}
	rows := make([]T, len(r.rows))
	for i, record := range r.rows {
		c.Read([]byte(record.Key), unsafe.Pointer(&rows[i]))
	}
	return rows
}

// Run runs the function that the job gives to flow.Serve, with the default [Options].
func Run(build func(p *flow.Pipeline), inputs ...Input) (*Result, error) {
	return Options{}.Run(build, inputs...)
}

// Run runs a pipeline. An error or a panic in it comes back with its step, and its offset or key.
func (o Options) Run(build func(p *flow.Pipeline), inputs ...Input) (*Result, error) {
	format := cmp.Or(o.Format, "text")
	separator, ok := map[string]string{"text": "\t", "csv": ",", "jsonl": ""}[format]
	if !ok {
		return nil, fmt.Errorf(`the format is %q: use "text", "csv" or "jsonl"`, format)
	}
	test := &stages.Test{Output: wire.RowFormat{Format: format, Separator: separator}}
	job := stages.Job(func(p *stages.Pipeline) { build((*flow.Pipeline)(p)) }, test)
	described := job.Mapper.(call.Pipeline).DescribePipeline(call.IdleTask(&wire.Start{Params: o.Params}))
	if described.Error != "" {
		return nil, errors.New(described.Error)
	}
	result := &Result{Counters: map[string]int64{}, rowType: described.RowType}
	for _, stage := range described.Stages {
		test.Stage = stage.Name
		ran, err := sdktest.Options{Params: o.Params, Files: o.Files, MapOnly: stage.Spread == ""}.Run(rolesOf(job, stage), inputs...)
		if err != nil && *test.Step > 0 {
			return nil, fmt.Errorf("step %s: %w", described.Steps[*test.Step-1], err)
		} else if err != nil {
			return nil, err
		}
		for name, n := range ran.Counters {
			if !slices.Contains(wire.EngineCounters, name) {
				result.Counters[name] += n
			}
		}
		inputs, result.rows = []Input{ran.Input("stage:" + stage.Name)}, ran.Records()
	}
	var text strings.Builder
	if len(described.Header) > 0 {
		text.WriteString(string(described.Header) + "\n")
	}
	for _, row := range result.rows {
		text.WriteString(row.Value + "\n")
	}
	result.Text = text.String()
	return result, nil
}

func rolesOf(job sdk.Job, stage wire.Stage) sdk.Job {
	if !stage.Maps {
		job.Mapper = nil
	}
	if !stage.Combines {
		job.Combiner = nil
	}
	return job
}
