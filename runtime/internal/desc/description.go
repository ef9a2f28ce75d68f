// Package desc holds what the driver and its workers tell each other, as plain data: the description
// of an attempt, and its result or its failure.
package desc

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/spec"
)

// A Kind is a kind of task.
type Kind string

// The kinds, whose names are hashed into keys. A sample maps a little of the input, to find the boundaries of range partitions.
const (
	Sample Kind = "sample"
	Map    Kind = "map"
	Reduce Kind = "reduce"
)

// ByXXHash is the partitioner of a pipeline's keys. No spec can name it.
const ByXXHash spec.Partitioner = "xxh64"

// A Description is everything that an attempt needs in order to run. It is plain data, so it can be sent to another
// process.
type Description struct {
	*Phase
	ID        string
	Attempt   int
	Partition int    // the task's number in its phase
	Reads     []Read // the input of a map or a sample task
	Dir       string // the directory for the result
	// Remote, if set, is the URL of the folder in runtime.scratch that takes the result's files.
	Remote string
	// RunPartitions says, for a reduce task, where its partition lies in each of Runs that is an object. It is nil if none
	// of them is.
	RunPartitions []RunPartition
	Log           string
	Keys          Keys
	// Place, if set, asks for a result with a Fingerprint, and becomes the Place of that.
	Place      Key
	Provenance Provenance
	Conditions *Conditions

	MaySkip       int64          // how many records it may skip
	Excluded      []Skip         // records to skip without mapping them
	BadFiles      []BadFile      // files that an earlier attempt found unreadable, and this one leaves out
	SearchOutcome *SearchOutcome // the outcome of an earlier attempt's search for a bad record
}

// A Phase is the part of a description that all tasks of one kind and stage share.
type Phase struct {
	JobID, JobName string
	Kind           Kind
	Maps           int // the number of map tasks in the stage
	Inputs         []Input
	Runs           []string // the map outputs that a reduce task merges, in input order
	RunDigests     []uint64 // the digest of each of Runs, as its result records it
	Code           Code
	Partitions     int // the number of reduce tasks; 0 if the maps write the output
	Shuffle        spec.Shuffle
	Boundaries     [][]byte
	Output         OutputStyle
	// SideStages holds the runs of the earlier stages that become side files, by the name of the side file.
	SideStages map[string][]StageRun
	Segment    wire.Segment        // the part of the graph that the tasks run
	Tables     map[string]StageRun // the lookup tables, by the name of their node
	HotKeys    []HotKey
	Hashed     Hashed
	Env        []string
	WorkingDir string
	// Traced is set if the tasks are to note which files user code opens.
	Traced     *FileScope
	Limits     Limits
	SkipsFiles bool // runtime.skip_files is set
	ProfileDir string
	Quiet      bool // the log holds only what user code prints
}

// An OutputStyle is the part of spec.Output that decides what the parts hold.
type OutputStyle struct {
	Format          spec.OutputFormat
	Separator       string
	Compression     spec.Compression
	Named           []string
	Folder          string
	Folders         map[string]string // the folder template of each named output that has one
	Level           int
	PageCompression spec.Compression // the codec for Parquet's pages
	// Joined says that the commit joins the tasks' files, which are then pieces without a header. If PieceSize is set,
	// a task starts a new piece after about that many bytes.
	Joined    bool
	PieceSize int64
	// PieceRows, if set, ends a piece after about that many records. The commit can cut such a piece between any two
	// records.
	PieceRows int64
	// Typed says that the job is a pipeline, whose keys hold a value for each placeholder of Folder. Reserved lists the
	// pipeline's named outputs.
	Typed    bool
	Reserved []string
}

// TemplateOf returns the folder template of an output, or "" if it has none. The main output's name is "".
func (s OutputStyle) TemplateOf(output string) string {
	if output == "" {
		return s.Folder
	}
	return s.Folders[output]
}

// Environment returns a spec's [env] as NAME=value, sorted.
func Environment(variables map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// InputOf returns the index of the input that a map record came from. If r is nil, it returns the task's first input.
func (d *Description) InputOf(r *Record) int {
	for _, read := range d.Reads {
		if r == nil || r.Source.Tag != d.Inputs[read.Input].Tag {
			continue
		}
		file := string(r.Source.File)
		if slices.ContainsFunc(read.Splits, func(s Split) bool { return s.File.Holds(file) }) ||
			slices.ContainsFunc(read.Runs, func(run StageRun) bool { return run.Name == file }) {
			return read.Input
		}
	}
	return d.Reads[0].Input
}

// Text returns a map record as it was in its file.
func (d *Description) Text(r *Record) []byte {
	if r.Source.Layout != nil {
		return r.Source.Layout.Text(r.Value)
	}
	if len(r.Key) == 0 || len(r.Value) == 0 {
		return slices.Concat(r.Key, r.Value)
	}
	return slices.Concat(r.Key, []byte(cmp.Or(d.Inputs[d.InputOf(r)].Options.Separator, "\t")), r.Value)
}

// TypesRead describes the Go types of the stored records that a task reads. It is empty if the records are untyped.
func (p *Phase) TypesRead() string {
	from := p.Segment.From
	if from.Node == "" {
		from = p.Segment.Sinks[0].Port
	}
	types := p.Code.Pipeline.Types(from)
	for _, name := range slices.Sorted(maps.Keys(p.Tables)) {
		types += "; " + p.Code.Pipeline.Node(name).Types
	}
	return types
}

// SamplesSizes reports whether the phase is a sample that estimates sizes for the planner. Other samples find the
// boundaries of range partitions.
func (p *Phase) SamplesSizes() bool {
	return p.Kind == Sample && p.Segment.Sinks[0].Kind != wire.ToShuffle
}
