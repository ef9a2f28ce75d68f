package desc

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// ColumnsKey returns the full name of the key input.columns for the input with a tag. A [wire.FieldReport] about that
// key has this name as its Field, and no Step.
func ColumnsKey(tag string) string { return strings.Replace("input."+tag+".columns", "..", ".", 1) }

// A FileKind says what a result's file is.
type FileKind uint8

// The kinds of file. Their numbers are stored.
const (
	RunFile     FileKind = iota + 1 // a run, whose blocks carry their own checksums
	PartFile                        // a part of the output
	SkippedFile                     // lines for _skipped.jsonl
	TableFile                       // a table of package lookup
	CreatedFile                     // a file that user code created for the output
	MarksFile                       // the lookup.Marks of a join's table: which of its rows have matched
)

// A ResultFile is one file of a result.
type ResultFile struct {
	Kind FileKind
	Name string // in the result's directory
	// Folder is a part's folder in the output. For a created file, it is the whole path in the output.
	Folder     string
	Size       int64
	Records    int64
	Sum        uint64 // a run's digest, or else the CRC-32C
	ChangeTime int64
	// Head is the header that a piece gets when it is joined. It is set only if the task found the columns in the rows.
	Head string
	Join string // the join that a MarksFile belongs to

	// The remaining fields are for the runs and tables that later stages read.
	Raw     int64 // the size of its records, uncompressed
	Profile KeyProfile
	Freed   bool      // the file has been deleted, since no task still had to read it
	Index   *RunIndex // set for a map output that lies in an object store
}

// A RunIndex says where a run's partitions lie, so that a reader needs no request to find its own.
type RunIndex struct {
	Bounds  []int64 // partition i lies from Bounds[i] to Bounds[i+1]
	Longest int     // the size of the run's longest batch
}

// A RunPartition is one partition of a run.
type RunPartition struct {
	Offset, Length int64
	Longest        int // the size of the longest batch in the whole run
}

// Partition returns where a partition lies. A nil index gives the zero RunPartition.
func (x *RunIndex) Partition(partition int) RunPartition {
	if x == nil {
		return RunPartition{}
	}
	return RunPartition{x.Bounds[partition], x.Bounds[partition+1] - x.Bounds[partition], x.Longest}
}

// SinkFile returns the file name of the run or the table that a sink makes. A task without sinks uses the name of sink
// 0.
func SinkFile(sink int) string {
	if sink == 0 {
		return "run"
	}
	return fmt.Sprint("run-", sink)
}

// A Provenance says what a result was made from, for people. The keys decide whether it is reused.
type Provenance struct {
	Stage string
	// Subject says what the task works on, in words that stay the same when its input is edited.
	Subject  string
	Settings []string          // each "name=value"
	Binaries map[string]string // SHA-256 by role
}

// A Result is what a finished attempt left.
type Result struct {
	Keys
	Provenance
	Conditions    *Conditions       // nil if the first release stored it
	Fingerprint   *InputFingerprint // set for a map task that read files, with runtime.cache
	FirstData     Key               // the data key that the result was made under, if it has been reused under another
	Files         []ResultFile
	Counters      map[string]int64
	ParamsRead    []string
	BadFiles      []BadFile         // the unreadable files that the task left out
	Warnings      map[string]string // warnings about the input, by kind
	WarningLines  map[string]Line   // the line of each warning that names an offset
	LineCounts    []LineCount       // for some of the task's splits
	Fields        []wire.FieldReport
	Boundaries    [][]byte     // the range boundaries, if the task is a sample for those
	SinkSamples   []SinkSample // one for each sink, if the task is a sample for sizes
	Sampled       int64        // how many bytes of input gave SinkSamples
	Heaviest      []KeyVolume
	Times         [meter.WorkKinds]time.Duration
	PeakTempBytes int64
	// Rows and StepTimes count the rows and the time of a pipeline's steps. A result that an earlier release stored has
	// neither.
	Rows      []wire.StepRows
	StepTimes map[string]time.Duration

	Remote string // the URL of the folder that holds its files, if Dir does not
	Dir    string // the directory of the result's record; it is not stored in the record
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

// RunBytes returns the total size of the result's runs and tables, and the size of those that are not freed.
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

// A KeyVolume counts the records and the bytes of one key in a reduce task.
type KeyVolume struct {
	Key     string
	Records int64
	Bytes   int64
}
