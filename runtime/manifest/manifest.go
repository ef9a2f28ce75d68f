// Package manifest describes a job and its tasks, as mrt status --json prints them.
// The driver fills these types. Programs get them from package job, under the same names.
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
	Pending   State = "pending" // of tasks only
	Running   State = "running"
	Waiting   State = "waiting" // for a fix
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
	Refused   State = "refused" // of a submission that never became a job
)

// Ended reports whether a job in this state is over.
func (s State) Ended() bool { return s != Running && s != Waiting }

// A Manifest describes a job and its tasks, as mrt status --json prints them.
type Manifest struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	State    State     `json:"state"`
	Code     Code      `json:"code,omitempty"` // the kind of a bad ending
	Error    string    `json:"error,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Spec     string    `json:"spec"`
	Output   string    `json:"output"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Workers  int       `json:"workers"`
	Memory   int64     `json:"memory"`
	// InputBytes is the size of the files that the job reads, as they lie on disk.
	InputBytes int64 `json:"input_bytes"`
	// InputFormats lists those of the files, with each one's compression after a dot, as in "csv.gzip".
	InputFormats []string `json:"input_formats,omitempty"`
	// AlignSeconds is how long the workers took, before the first task, to find where the rows of CSV splits start.
	AlignSeconds float64 `json:"align_seconds,omitempty"`
	// PeakScratch is the most bytes that spills and map outputs took at once.
	PeakScratch int64            `json:"peak_scratch"`
	Counters    map[string]int64 `json:"counters"` // of the tasks that have succeeded
	// Steps holds the seconds that this run's successful attempts spent on each kind of work.
	Steps    map[string]float64 `json:"steps"`
	Pipeline *Pipeline          `json:"pipeline,omitempty"` // of a typed job, as its current code has it
	// Until is the step or stage at which the job was told to stop. Its output then holds that one's rows.
	Until string `json:"until,omitempty"`
	// RedoFrom is the step or stage before which the work of other code was accepted.
	RedoFrom string `json:"redo_from,omitempty"`
	// EarlierCodeTasks counts the tasks of a finished job whose work is that of code from before a swap or an earlier submission.
	EarlierCodeTasks int          `json:"earlier_code_tasks,omitempty"`
	Phases           []Phase      `json:"phases"`
	Swaps            []SwapRecord `json:"swaps,omitempty"`
	// Kept names the parts of earlier jobs that stay in an output whose folders were replaced. Only _manifest.json has it.
	Kept  []string `json:"kept,omitempty"`
	Parts []Part   `json:"parts,omitempty"`
	// Removed names the folders in output.range that got no rows.
	Removed    []string     `json:"removed,omitempty"`
	OutOfRange []OutOfRange `json:"out_of_range,omitempty"`
	Tasks      []Task       `json:"tasks"`
}

// OutOfRange counts the records of one output that were left out, since their folders lie outside output.range.
type OutOfRange struct {
	Named   string `json:"named,omitempty"`
	Records int64  `json:"records"`
	Folders int    `json:"folders"`
	First   string `json:"first,omitempty"` // of those folders, by name
	Last    string `json:"last,omitempty"`
}

// Title names a job for a person.
func (m *Manifest) Title() string {
	if m.Until == "" {
		return m.Name
	}
	return m.Name + " until " + m.Until
}

// A Phase is the progress of the map tasks, or of the reduce tasks, of one stage.
type Phase struct {
	Stage     string `json:"stage"`
	Kind      string `json:"kind"`
	Round     int    `json:"round,omitempty"` // the latest, in a loop; the figures are then those of all rounds
	Tasks     int    `json:"tasks"`
	Finished  int    `json:"finished"`
	Running   int    `json:"running"`
	Bytes     int64  `json:"bytes"` // to read; not final until the phase starts
	BytesDone int64  `json:"bytes_done"`
	// ReadsFiles says that it maps the job's input, and not only what other stages made.
	ReadsFiles bool `json:"reads_files,omitempty"`
	// Steps names those of a pipeline that it runs, as in [Pipeline.Outline].
	Steps []string `json:"steps,omitempty"`
	// FromStages is what other stages gave to one that also reads files, and Written what it has written for the outputs. Job.Progress leaves them out.
	FromStages Amount `json:"from_stages,omitzero"`
	Written    Amount `json:"written,omitzero"`
	Inputs     int    `json:"inputs,omitempty"` // of a stage's maps, if it has several
	// Unlisted counts the tasks of a long loop that have no entry in Manifest.Tasks. Each succeeded at its first attempt, or was reused.
	Unlisted       int `json:"unlisted,omitempty"`
	UnlistedReused int `json:"unlisted_reused,omitempty"`
	// Counters are the phase's share of the job's. Job.Progress leaves them out.
	Counters map[string]int64 `json:"counters,omitempty"`
	// HeaviestKeys are those of a reduce phase with the most bytes.
	HeaviestKeys []Key `json:"heaviest_keys,omitempty"`
}

// Label names a phase for a person: by the steps of a pipeline, or else by its kind, after its stage if the job has several.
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

// A Key is what one key brought to its reduce task.
type Key struct {
	Key     string `json:"key"` // quoted, escaped and shortened
	Task    string `json:"task"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
}

// A Part is one file of the output.
type Part struct {
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`
	Records int64  `json:"records"`
	CRC32C  string `json:"crc32c"`
	Named   string `json:"named,omitempty"`   // the named output that it belongs to, if any
	Created bool   `json:"created,omitempty"` // by a task, as a file of its own
}

// A Task is one map or reduce task.
type Task struct {
	ID       string            `json:"id"`
	Stage    string            `json:"stage"`
	Kind     string            `json:"kind"`
	Round    int               `json:"round,omitempty"` // of its loop, from 1
	State    State             `json:"state"`
	Attempts int               `json:"attempts"`
	Reused   bool              `json:"reused"`
	Binaries map[string]string `json:"binaries"` // SHA-256 by role
	Bytes    int64             `json:"bytes"`    // of a map's splits, or of a finished reduce's records
	History  []Attempt         `json:"history,omitempty"`
}

// An Attempt is one turn of a task on a worker. Its times are seconds since the job started.
type Attempt struct {
	Worker int     `json:"worker"`
	Node   string  `json:"node,omitempty"` // on Slurm
	Start  float64 `json:"start"`
	End    float64 `json:"end"`
	// Outcome is running, succeeded, failed, reused, cancelled, or repeated for one that does not count:
	// it met a damaged file or a record to skip, or its node was lost.
	Outcome string   `json:"outcome"`
	Failure *Failure `json:"failure,omitempty"`
}

// A SwapRecord is a swap in the manifest.
type SwapRecord struct {
	Seconds  float64           `json:"seconds"`  // since the job started
	Binaries map[string]string `json:"binaries"` // SHA-256 by role
	Redo     bool              `json:"redo"`
	Effect   string            `json:"effect"` // in words
}

// OtherWarnings returns the warnings that are not among the findings too, as skew is in a manifest that an earlier release stored.
func (m *Manifest) OtherWarnings() []string {
	return slices.DeleteFunc(slices.Clone(m.Warnings), func(warning string) bool {
		return slices.ContainsFunc(m.Findings, func(f Finding) bool { return strings.HasPrefix(warning, f.Kind+": ") })
	})
}

// JSON returns the manifest as it is stored and printed.
// It encodes the parts and tasks one by one, since hundreds of thousands at once would take several copies.
func (m *Manifest) JSON() []byte {
	head, parts, tasks := *m, m.Parts, m.Tasks
	head.Parts, head.Tasks = nil, nil
	const usualPart, usualTask = 160, 512
	text, _ := json.MarshalIndent(head, "", " ") // it holds nothing that JSON cannot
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
