package job

import "github.com/mrt/mrt/runtime/manifest"

// These aliases let a program name the types of a manifest without a second import. Package manifest describes their
// fields.
type (
	// A Manifest describes a job and its tasks, as mrt status --json prints them.
	Manifest = manifest.Manifest
	// A State is where a job or a task stands.
	State = manifest.State
	// A Phase is the progress of the map tasks, or of the reduce tasks, of one stage.
	Phase = manifest.Phase
	// A Task is one map or reduce task.
	Task = manifest.Task
	// An Attempt is one run of a task on a worker.
	Attempt = manifest.Attempt
	// A Failure says why an attempt failed.
	Failure = manifest.Failure
	// A Finding is advice drawn from a job's run.
	Finding = manifest.Finding
	// A Pipeline describes a job that is written with package flow.
	Pipeline = manifest.Pipeline
	// A Step is one step of a pipeline.
	Step = manifest.Step
	// Rows counts the rows into and out of a step.
	Rows = manifest.Rows
	// A Side counts the rows of one side of a join.
	Side = manifest.Side
	// An Amount is a number of records and their size.
	Amount = manifest.Amount
	// A Join says how a join ran.
	Join = manifest.Join
	// A Loop says how many rounds a loop has begun.
	Loop = manifest.Loop
	// A Key counts the records and the bytes of one key in its reduce task.
	Key = manifest.Key
	// A Part is one file of the output.
	Part = manifest.Part
	// OutOfRange counts the records that output.range left out.
	OutOfRange = manifest.OutOfRange
	// A SwapRecord describes one swap of a running job's code.
	SwapRecord = manifest.SwapRecord
)

// The states.
const (
	Pending   = manifest.Pending // the task has not started; a job is never pending
	Running   = manifest.Running
	Waiting   = manifest.Waiting // a job with Options.Watch has a task that failed, and waits for new code
	Succeeded = manifest.Succeeded
	Failed    = manifest.Failed
	Killed    = manifest.Killed
	Refused   = manifest.Refused // the submission never became a job
)
