// Package sdk lets you write an mrt job as a mapper and a reducer, whose keys and values are bytes. It is the layer
// below package flow, which works on structs and is the shorter way to write most jobs.
//
// A job is a main package that hands its code to [Serve], and a spec that names that package. mrt builds it, and runs
// it in child processes:
//
//	func main() { sdk.Serve(sdk.Job{Mapper: sdk.MapFunc(lengths)}) }
//
//	func lengths(t *sdk.Task, r *sdk.Record) error {
//		for word := range sdk.Words(r.Value) {
//			t.EmitInt(word[:1], int64(len(word)))
//		}
//		return nil
//	}
//
// Start with a [Mapper]. Add a [Reducer] if none of the builtins (sum, min, max and first) does what you need. Package
// sdktest runs a job in a test.
//
// # Keys and values
//
// Keys and values may hold any bytes, and nil is the same as empty. A slice that mrt passes in is valid only during the
// call, and a reducer's value only until the next value. To keep one, copy it with bytes.Clone or string(b).
//
// # Failures
//
// An error or a panic fails the task's attempt, and mrt names the record or the key. The task is then tried in a fresh
// process, up to runtime.attempts times in all, unless mrt knows that the error would come again. To pass over a bad
// record, count it and return nil. Since a task may run more than once, any effect other than emitting and counting
// must be safe to repeat.
package sdk

import "iter"

// A Job is the code that one plugin serves. Each of Mapper, Combiner, Reducer and Partitioner is a role. A spec uses
// only the roles that it names, and a role that it leaves out passes records on unchanged.
//
// Each role of each task has a process of its own, so tasks share no variables, unless Reusable is set.
type Job struct {
	// Name tells the jobs of one plugin apart. In the spec, a role's entry key chooses a job by its name.
	Name string
	// Mapper is used when the spec sets map.plugin.
	Mapper Mapper
	// Combiner is used when the spec sets combine.plugin. It shrinks map output before the shuffle, and is called with
	// values of equal key and order. It may run on any stretch of a key's values, on its own output, or not at all. So
	// it must be associative, emit the key that it was given, and emit values of the kind that it reads. If a job has
	// reduce tasks but no reducer, the combiner runs once more at the end. A builtin is faster where one fits, since it
	// runs inside mrt.
	Combiner Reducer
	// Reducer is used when the spec sets reduce.plugin.
	Reducer Reducer
	// Partitioner is used when shuffle.partitioner is "plugin" and there are several reduce tasks.
	Partitioner Partitioner
	// Reusable lets one process serve many tasks, which saves starting one for each. Set it only if no task can see
	// what another left behind, as when Setup resets all the state.
	Reusable bool
}

// A Mapper turns each input record into any number of records, which it passes to [Task.Emit].
//
// It may also have the methods Setup(*Task) error and Cleanup(*Task) error, which run before a task's first record and
// after its last. Both may emit. Serve a mapper that has state as a pointer:
//
//	func (f *filter) Setup(t *sdk.Task) error { return t.Params(f) }
//
//	sdk.Serve(sdk.Job{Mapper: &filter{MinLength: 1}})
type Mapper interface {
	Map(t *Task, r *Record) error
}

// A Reducer is called once for each key of a part, in the bytewise order of the keys. A key's values are sorted by
// their order (see [Task.EmitOrdered]). Values of equal order come in input order: by file as listed, then by offset,
// then in the order of the emits.
//
// The values stream by, so a key may have more of them than fit in memory, and they can be read only once. A reducer
// need not read them all. If it breaks out of a loop over them, a later loop goes on with the next value. A loop that
// starts after the values have ended, or after the call has returned, fails the task. A failure inside the loop is
// reported with the value at hand.
//
// A Reducer may have Setup and Cleanup, as a [Mapper] may. Those of a combiner cannot emit.
type Reducer interface {
	Reduce(t *Task, key []byte, values iter.Seq[[]byte]) error
}

// A Partitioner chooses the reduce task of each key that the mapper emits, from 0 to partitions-1. It runs in a process
// of its own. It may have Setup and Cleanup, as a [Mapper] may, but they cannot emit.
type Partitioner interface {
	Partition(key []byte, partitions int) int
}

// MapFunc lets a function be a [Mapper].
type MapFunc func(t *Task, r *Record) error

// Map calls f.
func (f MapFunc) Map(t *Task, r *Record) error { return f(t, r) }

// ReduceFunc lets a function be a [Reducer].
type ReduceFunc func(t *Task, key []byte, values iter.Seq[[]byte]) error

// Reduce calls f.
func (f ReduceFunc) Reduce(t *Task, key []byte, values iter.Seq[[]byte]) error {
	return f(t, key, values)
}

// PartitionFunc lets a function be a [Partitioner].
type PartitionFunc func(key []byte, partitions int) int

// Partition calls f.
func (f PartitionFunc) Partition(key []byte, partitions int) int { return f(key, partitions) }
