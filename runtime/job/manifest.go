package job

import "github.com/mrt/mrt/runtime/manifest"

// The driver cannot import this package, so the types that it fills belong to package manifest, which describes their fields.
type (
	// A Manifest describes a job and its tasks, as mrt status --json prints them.
	Manifest = manifest.Manifest
	// A State is where a job or a task stands.
	State = manifest.State
	// A Phase is the progress of the map tasks, or of the reduce tasks, of one stage.
	Phase = manifest.Phase
	// A Task is one map or reduce task.
	Task = manifest.Task
	// An Attempt is one turn of a task on a worker.
	Attempt = manifest.Attempt
	// A Failure is why an attempt failed.
	Failure = manifest.Failure
	// A Finding is something about a job's run that may be worth a change.
	Finding = manifest.Finding
	// A Pipeline describes a typed job.
	Pipeline = manifest.Pipeline
	// A Step is one step of a pipeline.
	Step = manifest.Step
	// Rows counts the rows into and out of a step.
	Rows = manifest.Rows
	// A Side counts the rows of one side of a join.
	Side = manifest.Side
	// An Amount is some records and their size.
	Amount = manifest.Amount
	// A Join says how a join ran.
	Join = manifest.Join
	// A Loop says how many rounds a loop has begun.
	Loop = manifest.Loop
	// A Key is what one key brought to its reduce task.
	Key = manifest.Key
	// A Part is one file of the output.
	Part = manifest.Part
	// OutOfRange counts the records that output.range left out.
	OutOfRange = manifest.OutOfRange
	// A SwapRecord is a swap in the manifest.
	SwapRecord = manifest.SwapRecord
)

// The states.
const (
	Pending   = manifest.Pending // of tasks only
	Running   = manifest.Running
	Waiting   = manifest.Waiting // for a fix
	Succeeded = manifest.Succeeded
	Failed    = manifest.Failed
	Killed    = manifest.Killed
	Refused   = manifest.Refused // of a submission that never became a job
)
