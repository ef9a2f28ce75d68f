package desc

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// ColumnsKey returns the name of input.columns for an input. A [wire.FieldReport] with no step has it as its field.
func ColumnsKey(tag string) string { return strings.Replace("input."+tag+".columns", "..", ".", 1) }

// A FileKind says what a result's file is.
type FileKind uint8

// The kinds of file. Their numbers are stored.
const (
	RunFile     FileKind = iota + 1 // checks itself as it is read
	PartFile                        // goes to the output
	SkippedFile                     // lines for _skipped.jsonl
	TableFile                       // of package lookup
	CreatedFile                     // by user code, for the output
	MarksFile                       // the lookup.Marks of the table that a join has looked up
)

// A ResultFile is one file of a result.
type ResultFile struct {
	Kind       FileKind
	Name       string // in the result's directory
	Folder     string // of a part, in the output; the whole path there of a created file
	Size       int64
	Records    int64
	Sum        uint64 // a run's digest, or else the CRC-32C
	ChangeTime int64
	Head       string // what a piece lacks until it is joined, if its task found the columns in the rows
	Join       string // whose marks it has

	// The rest is for the runs and tables that later stages read.
	Raw     int64 // the bytes of its records
	Profile Profile
	Freed   bool      // it was deleted when nothing had yet to read it
	Index   *RunIndex // of a map output in an object store
}

// A RunIndex says where a run's partitions lie, so that a reader needs no request to find its own.
type RunIndex struct {
	Bounds  []int64 // of the partitions, each from one to the next
	Longest int     // batch
}

// A Segment is one partition of a run.
type Segment struct {
	Offset, Length int64
	Longest        int // batch, of the whole run
}

// Segment returns a partition. A nil index gives none.
func (x *RunIndex) Segment(partition int) Segment {
	if x == nil {
		return Segment{}
	}
	return Segment{x.Bounds[partition], x.Bounds[partition+1] - x.Bounds[partition], x.Longest}
}

// SinkFile returns the name of the run or the table that a sink makes. A task that has no sinks has the first.
func SinkFile(sink int) string {
	if sink == 0 {
		return "run"
	}
	return fmt.Sprint("run-", sink)
}

// An Origin says what a result was made from, for people. The keys decide whether it is reused.
type Origin struct {
	Stage    string
	Subject  string            // what the task works on, in words that stay the same when its input is edited
	Settings []string          // each "name=value"
	Binaries map[string]string // SHA-256 by role
}

// A Result is what a finished attempt left.
type Result struct {
	Keys
	Origin
	Conditions   *Conditions // nil if the first release stored it
	Reading      *Reading    // of a map task that read files, with runtime.cache
	FirstData    Key         // the data key that it was made under, if it has been reused under another
	Files        []ResultFile
	Counters     map[string]int64
	ParamsRead   []string
	BadFiles     []BadFile         // that it left out
	Warnings     map[string]string // about its input, by kind
	WarningLines map[string]Line   // of those that name a place
	LineCounts   []LineCount       // of some of its splits
	Fields       []wire.FieldReport
	Boundaries   [][]byte // of a sample for ranges
	Yields       []Yield  // of a sample for sizes, by sink
	Sampled      int64    // the bytes of input that gave those
	Heaviest     []Weight
	Times        [meter.Steps]time.Duration
	PeakScratch  int64
	// Rows and StepTimes are of a pipeline's steps. A result that an earlier release stored has neither.
	Rows      []wire.StepRows
	StepTimes map[string]time.Duration

	Remote string // the URL of the folder that holds its files, if Dir does not
	Dir    string // holds its record; not part of the stored record
}

// Path returns the path of one of the result's files.
func (r *Result) Path(f ResultFile) string {
	if r.Remote != "" {
		return r.Remote + "/" + f.Name
	}
	return filepath.Join(r.Dir, f.Name)
}

// Holds reports whether path is the result's directory or one of its files.
func (r *Result) Holds(path string) bool {
	return path == r.Dir || filepath.Dir(path) == r.Dir || r.Remote != "" && strings.HasPrefix(path, r.Remote+"/")
}

// Run returns the result's run file, or its first sink's.
func (r *Result) Run() ResultFile { return r.Sink(0) }

// Sink returns the run or the table of one of a pipeline's sinks.
func (r *Result) Sink(sink int) ResultFile {
	name := SinkFile(sink)
	for _, f := range r.Files {
		if f.Name == name {
			return f
		}
	}
	return ResultFile{}
}

// RunBytes returns the size of all its runs and tables, and of those that are not freed.
func (r *Result) RunBytes() (made, kept int64) {
	for _, f := range r.Files {
		if f.Kind != RunFile && f.Kind != TableFile {
			continue
		}
		made += f.Size
		if !f.Freed {
			kept += f.Size
		}
	}
	return made, kept
}

// File returns the result's first file of a kind, if it has one.
func (r *Result) File(kind FileKind) ResultFile {
	for _, f := range r.Files {
		if f.Kind == kind {
			return f
		}
	}
	return ResultFile{}
}

// Parts returns how many of the result's files are for the output.
func (r *Result) Parts() (count int) {
	for _, f := range r.Files {
		if f.Kind == PartFile || f.Kind == CreatedFile {
			count++
		}
	}
	return count
}

// Skipped returns how many records the task skipped.
func (r *Result) Skipped() int64 { return r.Counters[wire.MapSkippedRecords] }

// BytesRead returns how much the task read, of files or of runs.
func (r *Result) BytesRead() int64 {
	return r.Counters[wire.BytesRead] + r.Counters[wire.ReduceShuffleBytes]
}

// HeavyKeys is how many of the heaviest keys a reduce task keeps.
const HeavyKeys = 5

// A Weight is what one key brought to a reduce task.
type Weight struct {
	Key     string
	Records int64
	Bytes   int64
}
