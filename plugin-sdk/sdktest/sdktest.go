// Package sdktest runs a job in memory, for its author's tests.
//
// It keeps the contract of package sdk by the plainest means and shares no sorting, grouping or
// partitioning with the engine, whose own tests take its results as the truth.
//
// Like mrt, it reuses the slices that it passes in, so code that keeps one fails here too. Where
// mrt starts a process for each task, sdktest makes a shallow copy of the role's struct: make maps
// in Setup, and keep no state in package variables.
package sdktest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/internal/testdir"
)

// Options stand in for the spec.
type Options struct {
	// Params is the body of the [params] table, in TOML.
	Params string
	// ReduceTasks is the number of parts. Zero means one.
	ReduceTasks int
	// MapOnly runs only the mapper, and gives a part for each input.
	MapOnly bool
	// Named lists the outputs of Task.EmitTo, as output.named does.
	Named []string
	// Files holds the content of each side file by its name. A name such as "geo/cities.csv" makes a directory.
	Files map[string]string
}

// A Record is a key and its value, which may hold any bytes.
type Record struct{ Key, Value string }

// A Result is the output of a job.
type Result struct {
	// Parts holds the records of each part file.
	Parts [][]Record
	// Named holds the records of each named output that has any, task after task.
	Named map[string][]Record
	// Files holds the content of each file of Task.Create by its name, in which "{task}" stays as it is. Several tasks' files of one name follow one another.
	Files map[string]string
	// Counters holds the job's own, with MAP_INPUT_RECORDS, MAP_OUTPUT_RECORDS, REDUCE_INPUT_GROUPS,
	// REDUCE_INPUT_RECORDS and REDUCE_OUTPUT_RECORDS. Those at zero are left out.
	Counters map[string]int64

	orders map[int]string // for the next stage, by the number of the record
}

// Records returns the records of all parts, one part after another.
func (r *Result) Records() []Record { return slices.Concat(r.Parts...) }

// Text returns [Result.Records] in the default output format: key, tab, value, newline.
func (r *Result) Text() string {
	var text strings.Builder
	for _, record := range r.Records() {
		text.WriteString(record.Key + "\t" + record.Value + "\n")
	}
	return text.String()
}

// Run runs a job with the default [Options]: no params, and one reduce task.
func Run(job sdk.Job, inputs ...Input) (*Result, error) { return Options{}.Run(job, inputs...) }

// Run runs every role that the job has, with a map task for each input. A role left out is the
// identity, and keys are partitioned by Hadoop's hash unless the job has a Partitioner.
//
// An error or a panic in the job's code comes back with its file and offset, or its key.
func (o Options) Run(job sdk.Job, inputs ...Input) (*Result, error) {
	if o.ReduceTasks < 0 || o.MapOnly && o.ReduceTasks > 0 {
		return nil, fmt.Errorf("ReduceTasks is %d: set a positive number or MapOnly, not both", o.ReduceTasks)
	}
	r := &run{Options: o, job: job, counters: map[string]int64{}, named: map[string][]Record{}}
	var err error
	r.dir, err = testdir.New(o.Files)
	defer r.dir.Remove()
	if err != nil {
		return nil, err
	}

	var parts [][]emitted
	if o.MapOnly {
		parts, err = r.mapOnly(inputs)
	} else {
		parts, err = r.mapReduce(inputs, max(o.ReduceTasks, 1))
	}
	if err != nil {
		return nil, err
	}
	result := &Result{Parts: make([][]Record, len(parts)), Named: r.named, Files: r.dir.Created, Counters: r.counters}
	for i, part := range parts {
		for _, e := range part {
			result.Parts[i] = append(result.Parts[i], Record{e.key, e.value})
		}
	}
	// An order that has sorted this stage's values is used up.
	if o.MapOnly || job.Reducer != nil {
		result.orders = ordersOf(slices.Concat(parts...))
	}
	return result, nil
}

func ordersOf(records []emitted) (orders map[int]string) {
	for i, e := range records {
		if e.order == "" {
			continue
		}
		if orders == nil {
			orders = map[int]string{}
		}
		orders[i] = e.order
	}
	return orders
}

type emitted struct{ key, order, value string }

type run struct {
	Options
	job      sdk.Job
	dir      *testdir.Dir
	named    map[string][]Record
	counters map[string]int64
}

func (r *run) count(name string, n int64) {
	r.counters[name] += n
	if r.counters[name] == 0 {
		delete(r.counters, name)
	}
}

func (r *run) mapOnly(inputs []Input) (parts [][]emitted, err error) {
	parts = make([][]emitted, len(inputs))
	for i, input := range inputs {
		if parts[i], err = r.mapInput(input); err != nil {
			return nil, err
		}
		r.count(wire.MapInputRecords, int64(len(input.records)))
		r.count(wire.MapOutputRecords, int64(len(parts[i])))
	}
	return parts, nil
}

func (r *run) mapReduce(inputs []Input, partitions int) ([][]emitted, error) {
	mapped, err := r.mapOnly(inputs)
	if err != nil {
		return nil, err
	}
	parts := make([][]emitted, partitions)
	for _, records := range mapped {
		if r.job.Combiner != nil {
			if records, err = r.reduce(wire.Combine, onMapSide(r.job.Combiner), records); err != nil {
				return nil, err
			}
		}
		if err := r.partition(records, parts); err != nil {
			return nil, err
		}
	}
	for i, records := range parts {
		r.count(wire.ReduceInputRecords, int64(len(records)))
		r.count(wire.ReduceInputGroups, int64(len(group(records, wire.Reduce))))
		switch {
		case r.job.Reducer != nil:
			parts[i], err = r.reduce(wire.Reduce, r.job.Reducer, records)
		case r.job.Combiner != nil:
			parts[i], err = r.reduce(wire.Combine, r.job.Combiner, records)
		default:
			parts[i] = sorted(records)
		}
		if err != nil {
			return nil, err
		}
		r.count(wire.ReduceOutputRecords, int64(len(parts[i])))
	}
	return parts, nil
}
