// Package sdktest runs a job of package sdk in memory, in the test's own process:
//
//	result, err := sdktest.Run(job, sdktest.Lines("a.txt", "to be\nthat is\n"))
//
// Like mrt, it overwrites each slice that it has passed in once that slice is no longer valid. Question marks in a
// result thus mean that the job kept one without copying it.
//
// Where mrt starts a process for each task, sdktest makes a shallow copy of the role's struct. So make maps in Setup,
// and keep no state in package variables. Otherwise tasks share in a test what they do not share in mrt.
//
// It shares no code for sorting, grouping or partitioning with the engine, whose own tests use it as their reference.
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
	// Named lists the outputs that Task.EmitTo may write to, as output.named does.
	Named []string
	// Files holds the content (not the path) of each side file, by its name. A name such as "geo/cities.csv" makes a
	// directory.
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
	// Files holds the content of each file made with Task.Create, by its name, in which "{task}" is not replaced. If
	// several tasks create one name, their contents are concatenated.
	Files map[string]string
	// Counters holds the job's own counters, and also MAP_INPUT_RECORDS, MAP_OUTPUT_RECORDS, REDUCE_INPUT_GROUPS,
	// REDUCE_INPUT_RECORDS and REDUCE_OUTPUT_RECORDS. Those at zero are left out.
	Counters map[string]int64

	orders map[int]string // what the next stage gets as each record's order, by the record's index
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

// Run runs every role that the job has, with one map task for each input. A role that is left out passes records on
// unchanged. Keys are partitioned by Hadoop's hash, unless the job has a Partitioner. A combiner runs once for each
// input; to check that it is harmless, compare the result with that of a run without it.
//
// An error or a panic in the job's code is returned with the record's file and offset, or with its key.
func (o Options) Run(job sdk.Job, inputs ...Input) (*Result, error) {
	if o.ReduceTasks < 0 || o.MapOnly && o.ReduceTasks > 0 {
		return nil, fmt.Errorf("ReduceTasks is %d: set a positive number or MapOnly, not both", o.ReduceTasks)
	}
	r := &jobRun{Options: o, job: job, counters: map[string]int64{}, named: map[string][]Record{}}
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
	// Without a reducer, the mapper's orders have done their work in this stage's sort, and do not reach the next
	// stage.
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

type jobRun struct {
	Options
	job      sdk.Job
	dir      *testdir.Dir
	named    map[string][]Record
	counters map[string]int64
}

func (r *jobRun) count(name string, n int64) {
	r.counters[name] += n
	if r.counters[name] == 0 {
		delete(r.counters, name)
	}
}

func (r *jobRun) mapOnly(inputs []Input) (parts [][]emitted, err error) {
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

func (r *jobRun) mapReduce(inputs []Input, partitions int) ([][]emitted, error) {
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
