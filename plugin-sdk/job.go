// Package sdk is all that the author of an mrt job imports.
//
// A job is a main package that hands its code to [Serve]. Start with a [Mapper]; add a
// [Reducer] if the builtins (sum, min, max, first) do not do, and test both with package
// sdktest.
//
// Keys and values are bytes, and nil is empty. A slice that mrt passes in is valid only
// during the call, and a reducer's value only until the next value: copy what you keep.
package sdk

import "iter"

// A Job is the code that one plugin serves. A spec uses the roles that it names.
type Job struct {
	// Name tells the jobs of one plugin apart: a role's entry key chooses by it.
	Name   string
	Mapper Mapper
	// Combiner shrinks map output before the shuffle. It sees values of equal key and order,
	// may run any number of times, and must be associative and keep its key.
	Combiner Reducer
	Reducer  Reducer
	// Partitioner is used when shuffle.partitioner is "plugin".
	Partitioner Partitioner
	// Reusable lets one process serve many tasks, which spares each its start. Set it if no task
	// can see what another left behind, as when Setup resets all the state.
	Reusable bool
}

// A Mapper turns each input record into any number of records.
//
// It may also have the methods Setup(*Task) error and Cleanup(*Task) error, which run before
// a task's first record and after its last. Both may emit.
type Mapper interface {
	Map(t *Task, r *Record) error
}

// A Reducer is called once for each key, in the bytewise order of the keys. Values come by
// their order (see [Task.EmitOrdered]), then in input order. They stream by, so they can be
// read only once, and there is no need to read them all. A loop after one that broke off goes on
// with the next value. A loop after their end, or after the call, fails the task.
//
// It may have Setup and Cleanup as a [Mapper] may.
type Reducer interface {
	Reduce(t *Task, key []byte, values iter.Seq[[]byte]) error
}

// A Partitioner chooses the reduce task of a key, from 0 to partitions-1. It runs in a process
// of its own, and may have Setup and Cleanup as a [Mapper] may, which cannot emit.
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
