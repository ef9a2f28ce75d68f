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

// A Description is all that an attempt needs. It holds plain data, so it can be sent to another process.
type Description struct {
	*Phase
	ID         string
	Attempt    int
	Partition  int       // the task's number in its phase
	Reads      []Read    // of a map or sample
	Dir        string    // for the result
	Remote     string    // if set, the URL of the folder for its files
	Segments   []Segment // of a reduce: its own of each of Runs that is an object; nil if none is
	Log        string
	Keys       Keys
	Place      Key // if set, the result is to have a Reading
	Origin     Origin
	Conditions *Conditions

	MaySkip  int64     // how many records it may skip
	Excluded []Skip    // records to skip without mapping them
	BadFiles []BadFile // that an earlier attempt found, and this one leaves out
	Verdict  *Verdict  // of an earlier attempt's search for a bad record
}

// A Phase is the part of a description that all tasks of one kind and stage share.
type Phase struct {
	JobID, JobName string
	Kind           Kind
	Maps           int // tasks in the stage
	Inputs         []Input
	Runs           []string // the map outputs of a reduce, in input order
	RunDigests     []uint64 // of those, as their results record them
	Code           Code
	Partitions     int // reduce tasks; 0 if the maps write the output
	Shuffle        spec.Shuffle
	Boundaries     [][]byte
	Output         Style
	SideStages     map[string][]StageRun // by the name of the side file that they become
	Segment        wire.Segment          // what its tasks run of the graph
	Tables         map[string]StageRun   // by node
	HotKeys        []HotKey
	Hashed         Hashed
	Env            []string
	WorkingDir     string
	Traced         *FileScope // if the files that user code opens are to be noted
	Limits         Limits
	SkipsFiles     bool // runtime.skip_files is set
	ProfileDir     string
	Quiet          bool // the log holds only what user code prints
}

// A Style is the part of spec.Output that decides what the parts hold.
type Style struct {
	Format          spec.OutputFormat
	Separator       string
	Compression     spec.Compression
	Named           []string
	Folder          string
	Folders         map[string]string // of the named outputs that have any
	Level           int
	PageCompression spec.Compression // of Parquet
	// Joined says that the commit joins the tasks' files, which then have no head. With a PieceSize, a task starts another at about that.
	Joined    bool
	PieceSize int64
	// PieceRows likewise ends a file at about so many records. The commit can cut such a file between any two.
	PieceRows int64
	// Typed says that keys hold a value for each placeholder of Folder. Reserved are the pipeline's named outputs.
	Typed    bool
	Reserved []string
}

// TemplateOf returns the template of an output's folders, if it has any. The main output has no name.
func (s Style) TemplateOf(output string) string {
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

// InputOf returns the number of the input that a map record, which may be nil, came from.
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

// TypesRead spells out the stored records that a task reads. It is empty if they have no types.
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

// SamplesSizes reports whether the phase is a sample for the planner, and not one for the boundaries of ranges.
func (p *Phase) SamplesSizes() bool {
	return p.Kind == Sample && p.Segment.Sinks[0].Kind != wire.ToShuffle
}
