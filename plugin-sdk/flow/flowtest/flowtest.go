// Package flowtest runs a pipeline in memory, for its author's tests. It is planned as a real job is,
// rows and aggregates are encoded and merged likewise, and each input is a task of its own.
package flowtest

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
	"github.com/mrt/mrt/plugin-sdk/internal/testdir"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// An Input is a file in memory. Its method Tagged gives it the tag that flow.Read may ask for, and At a path,
// for folder values; without one it is input-1, input-2 and so on. Package sdktest has more ways to make one.
type Input = sdktest.Input

// Lines reads text as the format "lines" does.
func Lines(text string) Input { return sdktest.Lines("", text) }

// JSONLines reads text as the format "jsonl" does.
func JSONLines(text string) Input { return sdktest.JSONLines("", text) }

// CSV reads text with commas and a header as the format "csv" does.
func CSV(text string) Input { return sdktest.CSVOptions{NullRows: true}.CSV("", text) }

// Bytes is a file for flow.Decode, as it is once it has been unpacked.
func Bytes(content []byte) Input {
	return sdktest.Records("", sdktest.Record{Key: fileMark, Value: string(content)})
}

// Rows is an input of the very rows that flow.Read or flow.Decode returns.
func Rows[T any](rows ...T) Input {
	t := reflect.TypeFor[T]()
	c, err := codec.Value(t)
	if err != nil {
		panic(fmt.Errorf("flowtest.Rows: %w", err))
	}
	records := make([]sdktest.Record, len(rows))
	for i := range rows {
		records[i] = sdktest.Record{Key: rowsMark + codec.Describe(t), Value: string(c.Append(nil, unsafe.Pointer(&rows[i])))}
	}
	return sdktest.Records("", records...)
}

// Options stand in for the spec.
type Options struct {
	// Params is the body of the [params] table, in TOML.
	Params string
	// Files holds the content of each side file by its name.
	Files map[string]string
	// Null and Decimal are input.null and input.decimal, for all inputs.
	Null    []string
	Decimal string
	// Format is output.format: "text", which is the default, "csv" or "jsonl".
	Format string
	// Formats is output.formats.
	Formats map[string]string
	// LookupSize is pipeline.lookup_size, in bytes. With 1, every join shuffles both its sides.
	LookupSize int64
	// BatchRows is pipeline.batch_rows. With 1, each row passes through all steps before the next is read.
	BatchRows int
	// Commands has the command of each [commands.NAME] table. One process of each runs in the test's directory.
	Commands map[string][]string
}

// A Result is one output of a pipeline, as one part.
type Result struct {
	// Text is what the part would hold.
	Text string

	// The rest is set only in the result that Run returns.

	// Outputs holds what flow.WriteTo wrote, by name.
	Outputs map[string]*Result
	// Files holds what the steps created, by name.
	Files map[string]string
	// Counters holds the pipeline's own.
	Counters map[string]int64
	// Rounds holds how many each loop took, by the name of its step.
	Rounds map[string]int

	types string
	rows  []string
}

// String shows the outputs, for the message of a test.
func (r *Result) String() string {
	if r == nil {
		return "no result"
	}
	if len(r.Outputs) > 0 {
		return fmt.Sprintf("%q and %v", r.Text, r.Outputs)
	}
	return fmt.Sprintf("%q", r.Text)
}

// RowsOf returns the rows of an output. It panics if they are of another type.
func RowsOf[T any](r *Result) []T {
	t := reflect.TypeFor[T]()
	c, err := codec.Value(t)
	if err == nil && !strings.HasPrefix(r.types, "rows "+codec.Describe(t)+", columns") {
		err = fmt.Errorf("the output has %s, not rows of %s", r.types, t)
	}
	if err != nil {
		panic(fmt.Errorf("flowtest.RowsOf: %w", err))
	}
	rows := make([]T, len(r.rows))
	for i, row := range r.rows {
		c.Read([]byte(row), unsafe.Pointer(&rows[i]))
	}
	return rows
}

// Run runs the function that the job gives to flow.Serve, with the default [Options].
func Run(build func(p *flow.Pipeline), inputs ...Input) (*Result, error) {
	return Options{}.Run(build, inputs...)
}

// Run runs a pipeline, and returns its main output. An error or a panic in it comes back with its step, and its offset or key.
func (o Options) Run(build func(p *flow.Pipeline), inputs ...Input) (*Result, error) {
	r, err := newRun(o, build, inputs)
	if err != nil {
		return nil, err
	}
	r.dir, err = testdir.New(o.Files)
	defer r.dir.Remove()
	if err != nil {
		return nil, err
	}
	defer r.broker.close()
	return r.runStages()
}
