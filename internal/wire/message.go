package wire

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Role is one kind of user code.
type Role string

// The roles. A partitioner is sent records, and answers each with one whose value is a decimal partition.
const (
	Map       Role = "map"
	Combine   Role = "combine"
	Reduce    Role = "reduce"
	Partition Role = "partition"
)

// Field returns the name of the role's field in sdk.Job.
func (r Role) Field() string {
	return map[Role]string{Map: "Mapper", Combine: "Combiner", Reduce: "Reducer", Partition: "Partitioner"}[r]
}

// A PluginDescription says what a plugin serves: some jobs, or else a pipeline.
type PluginDescription struct {
	Jobs     []Job     `json:"jobs,omitempty"`
	Pipeline *Pipeline `json:"pipeline,omitempty"`
}

// A Job is one entry of a plugin.
type Job struct {
	Name  string `json:"name"`
	Roles []Role `json:"roles"`
}

// Pick returns the index of the job that a role's entry names. With no entry, that is the only job that has the role, or else the unnamed one.
func (d PluginDescription) Pick(role Role, entry string) (int, error) {
	var able []int
	var names []string
	for i, job := range d.Jobs {
		if slices.Contains(job.Roles, role) {
			able, names = append(able, i), append(names, fmt.Sprintf("%q", job.Name))
		}
	}
	named := slices.DeleteFunc(slices.Clone(able), func(i int) bool { return d.Jobs[i].Name != entry })
	choices := strings.Join(names, ", ")
	switch {
	case len(able) == 0:
		return 0, fmt.Errorf("it lacks the %s role: set %s in its sdk.Job, or name another plugin", role, role.Field())
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return 0, fmt.Errorf("%d of its jobs are named %q: give each sdk.Job its own Name, and choose one with entry", len(named), entry)
	case entry != "":
		return 0, fmt.Errorf("it has no job %q with a %s: set entry to one of %s", entry, role.Field(), choices)
	case len(able) > 1:
		return 0, fmt.Errorf("several of its jobs have a %s: set entry to one of %s", role.Field(), choices)
	}
	return able[0], nil
}

// A Request goes from host to plugin.
type Request struct {
	Start *Start `json:"start,omitempty"`
	Input *Input `json:"input,omitempty"`
	Free  bool   `json:"free,omitempty"`
	End   bool   `json:"end,omitempty"`
}

// Start opens a run. Paths are bytes, because they need not be UTF-8.
type Start struct {
	Role       Role     `json:"role"`
	Entry      string   `json:"entry"`
	Params     string   `json:"params"` // a TOML document
	Mapping    []byte   `json:"mapping"`
	SlotSize   int      `json:"slot_size"`
	MaxRecord  int      `json:"max_record"`
	Partitions int      `json:"partitions,omitempty"`
	Outputs    []string `json:"outputs,omitempty"` // the named ones
	SideDir    []byte   `json:"side_dir,omitempty"`
	Skip       bool     `json:"skip,omitempty"`    // go on after a map record fails
	Profile    []byte   `json:"profile,omitempty"` // where to write a CPU profile
	Memory     int64    `json:"memory,omitempty"`  // the process's share of runtime.memory
	// FilesDir is for the files that user code creates, and TempDir for temporary files. Neither need exist yet.
	FilesDir []byte `json:"files_dir,omitempty"`
	TempDir  []byte `json:"scratch_dir,omitempty"`
	Work     *Work  `json:"work,omitempty"` // of a pipeline
	// Broker is the path of the broker's socket, if a step of that work calls a service or a command.
	Broker []byte `json:"broker,omitempty"`
}

// A FilledSlot announces the bytes in the next slot.
type FilledSlot struct {
	Length int  `json:"length"`
	More   bool `json:"more,omitempty"`
	Total  int  `json:"total,omitempty"` // the whole batch's length, if it comes in pieces
}

// Input announces a piece of a batch for the plugin.
type Input struct {
	FilledSlot
	Blocks  []Block `json:"blocks,omitempty"`   // of a mapper's batch
	OpenKey bool    `json:"open_key,omitempty"` // the last key's values go on in the next batch
}

// A Reply goes from plugin to host.
type Reply struct {
	Output   *Output  `json:"output,omitempty"`
	Consumed bool     `json:"consumed,omitempty"`
	Failure  *Failure `json:"failure,omitempty"`
	Done     *Done    `json:"done,omitempty"`
	// Unfinished comes with Consumed. It has the start of each batch so far whose records a later failure may still name.
	Unfinished []Position `json:"unfinished,omitempty"`
}

// Output announces a piece of a batch that user code emitted.
type Output struct {
	FilledSlot
	// Named marks a batch for the named outputs, whose records' fields are the name, the key and the value.
	Named bool `json:"named,omitempty"`
}

// A Failure is an error or a panic in user code.
type Failure struct {
	Position Position `json:"position"`
	Message  string   `json:"message"`
	Stack    string   `json:"stack,omitempty"`
	// Blameless says that the code or the spec is at fault, so the record must not be skipped.
	Blameless bool `json:"blameless,omitempty"`
	// Lasting says that another attempt of the same code would fail alike.
	Lasting  bool `json:"lasting,omitempty"`
	Skipped  bool `json:"skipped,omitempty"`  // the run goes on without the record
	Leaked   bool `json:"leaked,omitempty"`   // the record may have left something in the output or a counter
	Excluded bool `json:"excluded,omitempty"` // the record is one of [Block.Excluded], so the host knows the rest
	// Malformed says that the record is not of its format. The message then completes a sentence that starts with "the record".
	Malformed bool `json:"malformed,omitempty"`
	Step      int  `json:"step,omitempty"` // the number of a pipeline's step, from 1
	// BadFile says that a step cannot decode the file of the position. It comes with Skipped, and the run goes on with the next file.
	BadFile bool `json:"bad_file,omitempty"`
	// Err is the error behind the message, for a test that runs in the same process.
	Err error `json:"-"`
}

func (f *Failure) Error() string { return f.Message }

// Done ends a run that succeeded.
type Done struct {
	Counters map[string]int64 `json:"counters,omitempty"`
	Params   []string         `json:"params,omitempty"` // the keys of [params] that the code read; the empty key says that it asked for params at all
	// Records is how many a mapper found in its blocks, bad ones too.
	Records int64 `json:"records,omitempty"`
	// Warnings are about its input, by kind.
	Warnings map[string]string `json:"warnings,omitempty"`
	Fields   []FieldReport     `json:"fields,omitempty"`
	// Rows has the counts of each step of a pipeline's segment. For each join that looked a side up, Marks has the path of a file with
	// its lookup.Marks.
	Rows  []StepRows        `json:"rows,omitempty"`
	Marks map[string][]byte `json:"marks,omitempty"`
	// Reusable says that the process may serve another run, of any role and entry.
	Reusable bool `json:"reusable,omitempty"`
	// CPU is the processor time that a reusable process, and the children that it waited for, have used since its start.
	CPU time.Duration `json:"cpu,omitempty"`
}

// A FieldReport says whether any record of a task had one of the fields that a step reads.
type FieldReport struct {
	Step    string `json:"step"`
	Field   string `json:"field"` // in Go
	Name    string `json:"name"`  // in the data
	Found   bool   `json:"found,omitempty"`
	Nearest string `json:"nearest,omitempty"` // the most similar name that the records had instead
	// BesideRest says that the row passes on the columns that no field names.
	BesideRest bool `json:"beside_rest,omitempty"`
}
