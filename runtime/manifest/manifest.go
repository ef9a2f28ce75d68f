// Package manifest describes a job and its tasks, as mrt status --json prints them.
//
// Programs get a [Manifest] from package job, which has aliases for most of these types. Sizes are in bytes, and times
// in seconds.
package manifest

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Version is the version of the manifest's format. Fields may be added without changing it.
const Version = 1

// A State is where a job or a task stands.
type State string

// The states.
const (
	Pending   State = "pending" // the task has not started; a job is never pending
	Running   State = "running"
	Waiting   State = "waiting" // a job with --watch has a task that failed, and waits for new code
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
	Refused   State = "refused" // the submission never became a job
)

// Ended reports whether a job in this state is over.
func (s State) Ended() bool { return s != Running && s != Waiting }

// A Manifest describes a job and its tasks, as mrt status --json prints them.
type Manifest struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	State    State     `json:"state"`
	Code     Code      `json:"code,omitempty"` // why the job failed, was killed or refused, or is waiting
	Error    string    `json:"error,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Spec     string    `json:"spec"`   // the path of the spec
	Output   string    `json:"output"` // the path of the output
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"` // how long the job ran, or has run so far
	Workers  int       `json:"workers"`
	Memory   int64     `json:"memory"` // the job's memory on each machine
	// InputBytes is the size of the files that the job reads, as they are stored.
	InputBytes int64 `json:"input_bytes"`
	// InputFormats lists the formats of the input files, each with its compression after a dot, as in "csv.gzip".
	InputFormats []string `json:"input_formats,omitempty"`
	// AlignSeconds is how long the workers took, before the first task, to find where the rows of CSV splits start.
	AlignSeconds float64 `json:"align_seconds,omitempty"`
	// PeakScratch is the most bytes that spills and map outputs took at once.
	PeakScratch int64 `json:"peak_scratch"`
	// Counters are summed over the tasks that have succeeded, in all stages. A job's own counters stand beside mrt's, and
	// a command's are called GROUP.NAME. These are mrt's, of which all but the last three have Hadoop's names:
	//
	//   - MAP_INPUT_RECORDS: records read, including skipped ones
	//   - MAP_OUTPUT_RECORDS: records that mappers emitted, except to named outputs
	//   - MAP_OUTPUT_BYTES: bytes of those records
	//   - MAP_OUTPUT_MATERIALIZED_BYTES: bytes of map output on disk, after combining and compression
	//   - MAP_SKIPPED_RECORDS: records dropped under runtime.skip_records
	//   - COMBINE_INPUT_RECORDS: records into the combiners of map tasks
	//   - COMBINE_OUTPUT_RECORDS: records out of those combiners
	//   - SPILLED_RECORDS: records written to sorted runs, each time that they are
	//   - SHUFFLED_MAPS: map outputs opened by reduce tasks
	//   - REDUCE_SHUFFLE_BYTES: bytes read from those map outputs
	//   - REDUCE_INPUT_GROUPS: keys that reached reduce tasks, except in a join that needs no sort
	//   - REDUCE_INPUT_RECORDS: values that reached reduce tasks
	//   - REDUCE_OUTPUT_RECORDS: records that reducers emitted, except to named outputs
	//   - BYTES_READ: bytes of the splits, or of an earlier stage's records, as stored
	//   - BYTES_WRITTEN: bytes of the parts after compression, except those of named outputs
	//   - REDUCE_INPUT_BYTES: bytes of the records that reached reduce tasks
	//   - SPILLS: times that a map task wrote its buffer to disk
	//   - EXTRA_MERGES: merges needed because there were more runs than shuffle.merge_factor
	Counters map[string]int64 `json:"counters"`
	// Steps holds the seconds that this run's successful attempts spent on each kind of work, such as "reading",
	// "sorting" or "user_code". For the steps of a pipeline, see Pipeline.
	Steps    map[string]float64 `json:"steps"`
	Pipeline *Pipeline          `json:"pipeline,omitempty"` // nil unless the job is a pipeline; it follows the current code
	// Until is the step or stage that --until named. The output then holds the rows of that step or stage.
	Until string `json:"until,omitempty"`
	// RedoFrom is the step or stage that --redo-from named. Work from before it was reused whatever code had made it.
	RedoFrom string `json:"redo_from,omitempty"`
	// EarlierCodeTasks counts the tasks of a finished job whose results were made by the code from before a swap, or by
	// that of an earlier submission.
	EarlierCodeTasks int          `json:"earlier_code_tasks,omitempty"`
	Phases           []Phase      `json:"phases"`
	Swaps            []SwapRecord `json:"swaps,omitempty"`
	// Kept names the parts of earlier jobs that stay in an output whose folders were replaced. Only _manifest.json has it.
	Kept  []string `json:"kept,omitempty"`
	Parts []Part   `json:"parts,omitempty"` // the output's files, once the job has succeeded
	// Removed names the folders in output.range that were deleted because they got no rows.
	Removed    []string     `json:"removed,omitempty"`
	OutOfRange []OutOfRange `json:"out_of_range,omitempty"`
	// MostSkipped names the few files with the most skipped records, in descending order, once the job has succeeded.
	MostSkipped []SkippedFrom `json:"most_skipped,omitempty"`
	Tasks       []Task        `json:"tasks"`
}

// SkippedFrom counts the records that were skipped in one input file.
type SkippedFrom struct {
	File    string `json:"file"`
	Records int64  `json:"records"`
}

// OutOfRange counts the records of one output that were left out, since their folders lie outside output.range.
type OutOfRange struct {
	Named   string `json:"named,omitempty"` // the named output; empty for the main one
	Records int64  `json:"records"`
	Folders int    `json:"folders"`
	First   string `json:"first,omitempty"` // First and Last are the first and the last of those folders, by name
	Last    string `json:"last,omitempty"`
}

// Title returns the job's name, followed by "until" and the step or stage if it stops early.
func (m *Manifest) Title() string {
	if m.Until == "" {
		return m.Name
	}
	return m.Name + " until " + m.Until
}

// A Phase is the progress of the map tasks, or of the reduce tasks, of one stage.
type Phase struct {
	Stage     string `json:"stage"`
	Kind      string `json:"kind"`            // "map" or "reduce"
	Round     int    `json:"round,omitempty"` // in a loop, the latest round; the figures are then sums over all rounds
	Tasks     int    `json:"tasks"`
	Finished  int    `json:"finished"`
	Running   int    `json:"running"`
	Bytes     int64  `json:"bytes"` // how much there is to read; it is not final until the phase starts
	BytesDone int64  `json:"bytes_done"`
	// ReadsFiles says that the phase maps the job's input, and not only what other stages made.
	ReadsFiles bool `json:"reads_files,omitempty"`
	// Steps names the pipeline's steps that the phase runs, as in [Pipeline.Outline].
	Steps []string `json:"steps,omitempty"`
	// FromStages is how much a phase that reads files has also read from other stages. Written is how much the phase
	// has written for the outputs. Job.Progress leaves both out.
	FromStages Amount `json:"from_stages,omitzero"`
	Written    Amount `json:"written,omitzero"`
	Inputs     int    `json:"inputs,omitempty"` // for a map phase, the number of the stage's inputs, if it has several
	// Unlisted counts the tasks of a long loop that have no entry in Manifest.Tasks. Each succeeded at its first
	// attempt, or was reused. UnlistedReused counts the reused ones among them.
	Unlisted       int `json:"unlisted,omitempty"`
	UnlistedReused int `json:"unlisted_reused,omitempty"`
	// Counters are summed over the phase's finished tasks, and named as in [Manifest]. Job.Progress leaves them out.
	Counters map[string]int64 `json:"counters,omitempty"`
	// HeaviestKeys lists the keys of a reduce phase that had the most bytes, the largest first.
	HeaviestKeys []Key `json:"heaviest_keys,omitempty"`
}

// Label returns a short name for the phase, given all the job's phases. In a pipeline it lists the steps. Otherwise it
// is the phase's kind, preceded by its stage if the job has several.
func (p *Phase) Label(all []Phase) string {
	const mostSteps = 4
	switch steps := p.Steps; {
	case len(steps) > mostSteps:
		return strings.Join(slices.Concat(steps[:mostSteps-2], []string{"..."}, steps[len(steps)-2:]), " > ")
	case len(steps) > 0:
		return strings.Join(steps, " > ")
	case all[0].Stage == all[len(all)-1].Stage:
		return p.Kind
	}
	return p.Stage + " " + p.Kind
}

// A Key counts the records and the bytes of one key in its reduce task.
type Key struct {
	Key     string `json:"key"` // quoted, escaped and shortened
	Task    string `json:"task"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
}

// A Part is one file of the output.
type Part struct {
	Name    string `json:"name"` // the path inside the output
	Bytes   int64  `json:"bytes"`
	Records int64  `json:"records"`
	CRC32C  string `json:"crc32c"`            // the file's checksum, as eight hexadecimal digits
	Named   string `json:"named,omitempty"`   // the named output that it belongs to, if any
	Created bool   `json:"created,omitempty"` // user code created the file itself
}

// A Task is one map or reduce task.
type Task struct {
	ID       string            `json:"id"`
	Stage    string            `json:"stage"`
	Kind     string            `json:"kind"`            // "map" or "reduce"
	Round    int               `json:"round,omitempty"` // the round of its loop, from 1; 0 outside a loop
	State    State             `json:"state"`
	Attempts int               `json:"attempts"`          // how many attempts succeeded, failed or are running
	Reused   bool              `json:"reused"`            // its result is that of an earlier job
	Binaries map[string]string `json:"binaries"`          // the SHA-256 of its code, by role
	Bytes    int64             `json:"bytes"`             // the size of a map task's splits, or of a finished reduce task's records
	History  []Attempt         `json:"history,omitempty"` // its attempts, in the order in which they started
}

// An Attempt is one run of a task on a worker. Its times are seconds since the job started.
type Attempt struct {
	Worker int     `json:"worker"`
	Node   string  `json:"node,omitempty"` // set on a cluster
	Start  float64 `json:"start"`
	End    float64 `json:"end"`
	// Outcome is "running", "succeeded", "failed", "reused", "cancelled" or "repeated". A repeated attempt does not
	// count against runtime.attempts: it met a damaged file or a record to skip, or its node was lost.
	Outcome string   `json:"outcome"`
	Failure *Failure `json:"failure,omitempty"`
}

// A SwapRecord describes one swap of a running job's code.
type SwapRecord struct {
	Seconds  float64           `json:"seconds"`  // since the job started
	Binaries map[string]string `json:"binaries"` // the SHA-256 of the new code, by role
	Redo     bool              `json:"redo"`     // the work of the old code was made again
	Effect   string            `json:"effect"`   // what the swap meant for the tasks, as a sentence
}

// OtherWarnings returns the warnings that do not repeat a finding. A manifest that an earlier release stored has skew
// among its warnings too.
func (m *Manifest) OtherWarnings() []string {
	return slices.DeleteFunc(slices.Clone(m.Warnings), func(warning string) bool {
		return slices.ContainsFunc(m.Findings, func(f Finding) bool { return strings.HasPrefix(warning, f.Kind+": ") })
	})
}

// JSON returns the manifest as it is stored and printed. It encodes the parts and tasks one by one, since encoding
// hundreds of thousands at once would hold several copies in memory.
func (m *Manifest) JSON() []byte {
	head, parts, tasks := *m, m.Parts, m.Tasks
	head.Parts, head.Tasks = nil, nil
	const usualPart, usualTask = 160, 512
	text, _ := json.MarshalIndent(head, "", " ") // a manifest holds nothing that JSON cannot encode
	text = slices.Grow(bytes.TrimSuffix(text, []byte("\"tasks\": null\n}")), usualPart*len(parts)+usualTask*len(tasks))
	if len(parts) > 0 {
		text = append(appendList(text, "parts", parts), ",\n "...)
	}
	return append(appendList(text, "tasks", tasks), "\n}\n"...)
}

func appendList[T any](text []byte, field string, list []T) []byte {
	text = append(text, `"`+field+`": [`...)
	for i := range list {
		if i > 0 {
			text = append(text, ',')
		}
		item, _ := json.MarshalIndent(&list[i], "  ", " ")
		text = append(append(text, "\n  "...), item...)
	}
	if len(list) > 0 {
		text = append(text, "\n "...)
	}
	return append(text, ']')
}
