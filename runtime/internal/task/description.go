// Package task runs one attempt of a map or reduce task.
package task

import (
	"slices"
	"time"

	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// A Kind is a kind of task.
type Kind string

// The kinds. A sample maps a little of the input, to find the boundaries of range partitions.
const (
	Sample Kind = "sample"
	Map    Kind = "map"
	Reduce Kind = "reduce"
)

// A Description is all that an attempt needs. It holds plain data, so it can be sent to another process.
type Description struct {
	*Phase
	ID         string
	Attempt    int
	Partition  int    // the task's number in its phase
	Reads      []Read // of a map or sample
	Dir        string // for the result
	Log        string
	Keys       store.Keys
	Origin     store.Origin
	Conditions *store.Conditions

	MaySkip  int64    // how many records
	Excluded []Skip   // records to skip unseen
	Verdict  *Verdict // on an earlier attempt
}

// A Phase is the part of a description that all tasks of one kind and stage share.
type Phase struct {
	JobID, JobName string
	Kind           Kind
	Maps           int  // tasks in the stage
	ToRun          bool // the stage's records are for a later stage
	Inputs         []Input
	Runs           []string // the map outputs of a reduce, in input order
	RunDigests     []uint64 // of those, as their results record them
	Code           Code
	Partitions     int // reduce tasks; 0 if the maps write the output
	Shuffle        spec.Shuffle
	Boundaries     [][]byte
	Output         output.Style
	Env            []string
	WorkingDir     string
	Limits         Limits
	ProfileDir     string
	Quiet          bool // the log holds only what user code prints
}

// An Input is a way to read.
type Input struct {
	Options input.Options
	Tag     string
	Keyed   bool // its records have keys
}

// A Read is some splits of one input, or some runs if that is a stage.
type Read struct {
	Input   int
	Splits  []input.Split
	Limits  []int64 // if set, the most bytes of records to take from each split
	Records int64   // if not 0, the task stops after so many
	Runs    []StageRun
}

// Survey parts the splits that are read from the whole files that a sample may go on to, whose limit is 0.
func (r Read) Survey() (read, surveyed []input.Split) {
	if at := slices.Index(r.Limits, 0); at >= 0 {
		return r.Splits[:at], r.Splits[at:]
	}
	return r.Splits, nil
}

// A StageRun is what one task of an earlier stage made.
type StageRun struct {
	Name   string // stands for the file of its records
	Path   string
	Digest uint64 // as its result records it
	Gap    int64  // for a sample: bytes to pass over after each batch
}

// Code is the code of one stage.
type Code struct {
	Maps                       []Role // for each input
	Combine, Reduce, Partition Role
	Params                     string
	Side                       store.Bundle
}

// A Role is what runs in one role. With nothing set it is the identity.
type Role struct {
	Binary  store.Binary
	Entry   string
	Builtin spec.Builtin
	// With a command, Binary is the directory of its scripts.
	Command  *child.Command
	Scripts  store.Key
	Depth    int                  // see store.Bundle
	Reached  map[string]store.Key // the files that it uses where they lie
	Numbered bool                 // it may read its task's number
}

// External reports whether the role needs a process.
func (r Role) External() bool { return r.Binary.Path != "" }

// Limits are one attempt's share of the job's resources.
type Limits struct {
	Workspace   int // bytes for sorting and merging
	SortBuffer  int // the part of that which holds records
	MergeFactor int
	SlotSize    int
	MaxRecord   int
	TaskMemory  int64
	Timeout     time.Duration
	LogSize     int64
	Folders     int // the most that the task may write to
}

// A Place identifies a map record.
type Place struct {
	File   string
	Offset int64
}

// A Skip is a record to leave out, and why.
type Skip struct {
	Place
	Reason string // what the mapper did, as in child.Failure
}
