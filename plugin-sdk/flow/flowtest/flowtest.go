// Package flowtest runs a pipeline in memory, in the test's own process:
//
//	got, err := flowtest.Run(bestShops, flowtest.CSV("shop,cents\na,5\nb,9\n"))
//	if want := "b\t1\t9\na\t1\t5\n"; err != nil || got.Text != want {
//		t.Errorf("got %v, %v; want %q", got, err, want)
//	}
//
// The pipeline is planned as a real job is, and its rows and aggregates are encoded and merged in the same way. Each
// input is a task of its own. [Options] stand in for the spec.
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

// An Input is a file in memory. Make one with [Lines], [JSONLines], [CSV], [Bytes] or [Rows]; package sdktest has more
// ways.
//
// Its method Tagged gives it a tag that flow.Read can ask for. At gives it a path, such as "dt=2026-03-01/a" for the
// values of Hive folders. Without that, the paths are input-1, input-2 and so on.
type Input = sdktest.Input

// Lines returns an input that holds text as the format "lines" reads it.
func Lines(text string) Input { return sdktest.Lines("", text) }

// JSONLines returns an input that holds text as the format "jsonl" reads it.
func JSONLines(text string) Input { return sdktest.JSONLines("", text) }

// CSV returns an input that holds text as the format "csv" reads it, with a header. It finds the separator as a job
// does, and takes a comma where a job would ask for input.separator. A quoted field may have several lines. For records
// that input.record_start would make of several lines, use [Rows], or sdktest.Records with one record for each.
func CSV(text string) Input { return sdktest.CSVOptions{NullRows: true}.CSV("", text) }

// Bytes returns an input for flow.Decode: one file with this content, which is not decompressed.
func Bytes(content []byte) Input {
	return sdktest.Records("", sdktest.Record{Key: fileMark, Value: string(content)})
}

// Rows returns an input that makes flow.Read or flow.Decode give exactly these rows, with no parsing. T must be the
// type that the step reads. Rows panics if T could not cross a shuffle.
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
	// Formats is output.formats: the format of each output of flow.WriteTo that differs from Format.
	Formats map[string]string
	// LookupSize is pipeline.lookup_size, in bytes. With 1, every join shuffles both its sides.
	LookupSize int64
	// BatchRows is pipeline.batch_rows. With 1, each row passes through all steps before the next is read.
	BatchRows int
	// Commands holds the program and the arguments of each [commands.NAME] table, by name. The real program runs, as
	// one process in the test's directory, and gets batches of up to 64 rows.
	Commands map[string][]string
}

// A Result is one output of a pipeline, as if it had been written to one part. [RowsOf] returns its rows.
type Result struct {
	// Text is the content of that part.
	Text string

	// The fields below are set only in the result that Run returns, and not in its Outputs.

	// Outputs holds what flow.WriteTo wrote, by name.
	Outputs map[string]*Result
	// Files holds the content of the files that steps made with Pipeline.Create, by name.
	Files map[string]string
	// Counters holds the totals of the pipeline's own counters. Those at zero are left out.
	Counters map[string]int64
	// Rounds holds how many rounds each loop took, by the name of its step.
	Rounds map[string]int

	types string
	rows  []string
}

// String returns the text of all outputs, for the message of a failed test.
func (r *Result) String() string {
	if r == nil {
		return "no result"
	}
	if len(r.Outputs) > 0 {
		return fmt.Sprintf("%q and %v", r.Text, r.Outputs)
	}
	return fmt.Sprintf("%q", r.Text)
}

// RowsOf returns the rows of an output. It panics if they are not of type T.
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

// Run runs a pipeline, and returns its main output. An error or a panic in a step is returned with the step's name, and
// with the record's offset or the key.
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
