package job

import (
	"github.com/mrt/mrt/runtime/manifest"
)

// The types of a job's manifest. Package [manifest] describes each type's fields.
type (
	// A Manifest is _manifest.json in a job's output, and its status until then.
	Manifest = manifest.Manifest
	// A State is where a job or a task stands.
	State = manifest.State
	// A Phase is the progress of the map tasks, or of the reduce tasks, of one stage.
	Phase = manifest.Phase
	// A Key is what one key brought to its reduce task.
	Key = manifest.Key
	// A Part is one file of the output.
	Part = manifest.Part
	// A Task is one map or reduce task.
	Task = manifest.Task
	// An Attempt is one turn of a task on a worker.
	Attempt = manifest.Attempt
	// A Failure is why an attempt failed.
	Failure = manifest.Failure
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
)
