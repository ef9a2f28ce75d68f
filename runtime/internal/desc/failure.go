package desc

import (
	"bytes"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// A Cause says what would help after a failure.
type Cause uint8

// The causes.
const (
	Transient     Cause = iota // another attempt may go better
	BadInput                   // only other input or settings would help, so the job ends
	BadValue                   // the same code would fail alike, but a swap may help
	DamagedRun                 // the run must be made again
	RecordsToSkip              // the task must run again without some records or files
	WorkerLost                 // the task needs another worker, and this one is gone
)

// A Failure says why an attempt has no result.
type Failure struct {
	Cause Cause
	// Message is a whole sentence, unless Role is set. Then it says what that role's code did, as in "exited with
	// status 3".
	Message       string
	Run           string    // the path of the damaged run
	AlsoLost      []string  // the directories of other damaged results that the phase reads
	Exclude       []Skip    // records that later attempts skip without mapping them
	BadFiles      []BadFile // every unreadable file that the task has found, for later attempts to leave out
	SearchOutcome *SearchOutcome
	Line          Line // the line of Record, or of the fault in a file that Message describes

	// The remaining fields are set only if user code failed, or if a record that was meant for it is malformed.
	Role wire.Role
	// InPipeline says that the code is a pipeline. Its author wrote no roles, so messages do not name Role.
	InPipeline bool
	Step       string  // the pipeline's step, as wire.Step.String gives it
	Detail     string  // a stack, or the end of what the process printed
	Record     *Record // the record that the code was working on, if any
	// Lead holds the records, such as a header, that a command must read first in order to fail on Record in the same
	// way.
	Lead      []Record
	Finding   string // why no record is named, if one was looked for
	Died      bool   // the process exited badly, was killed or hung, so the record is only a suspect
	Hung      bool
	ByCommand bool
	AmidCalls bool // the process died with several records in calls, so it could name none
	Blameless bool // the code or the spec is at fault, not the record
	Malformed bool // the record is not of its input's format
	BadFile   bool // the function that decodes the record's file failed, so skipping the record would not help
	Leaked    bool // part of the record's output had been delivered
}

var actors = map[wire.Role]string{wire.Map: "the mapper", wire.Combine: "the combiner", wire.Reduce: "the reducer", wire.Partition: "the partitioner"}

func (f *Failure) Error() string {
	switch {
	case f.Malformed:
		return "the record " + f.Message
	case f.Step != "":
		return "the step " + f.Message
	case f.InPipeline:
		return "the pipeline " + f.Message
	case f.Role != "":
		return strings.TrimSpace(actors[f.Role] + " " + f.Message)
	}
	return f.Message
}

// Malformed is the failure of a record that is not of its input's format.
func Malformed(source wire.Source, offset int64, record []byte, why error) *Failure {
	return &Failure{
		Cause: BadInput, Role: wire.Map, Malformed: true, Message: why.Error(),
		Record: &Record{Source: source, Offset: offset, Value: bytes.Clone(record)},
	}
}

// A Record is the input of one call of user code. For a reducer or a combiner it holds only the key, and the value that
// the code was working on, if any.
type Record struct {
	Source     wire.Source
	Offset     int64
	Key, Value []byte
	Order      []byte // the order that an earlier stage gave a map record
	OnValue    bool   // the reducer or combiner was working on Value
}

// Position returns the file and the offset of a map record.
func (r *Record) Position() RecordPosition { return RecordPosition{string(r.Source.File), r.Offset} }

// A RecordPosition identifies a map record.
type RecordPosition struct {
	File   string
	Offset int64
}

// A Skip is a record to leave out, and why.
type Skip struct {
	RecordPosition
	Reason string // what the mapper did, as in Failure.Message
	Step   string // as in Failure.Step
}

// Failure rebuilds the failure that an earlier attempt had on the skipped record.
func (s Skip) Failure(r *Record) *Failure {
	return &Failure{Role: wire.Map, Message: s.Reason, Step: s.Step, Record: r}
}

// A SearchOutcome is the result of a search for the record that caused a failure, when no record was skipped as a result.
// Later attempts that fail in the same way reuse it, and do not search again.
type SearchOutcome struct {
	Symptom string   // describes the failure that was searched for
	MaySkip int64    // how many records the task could skip at the time
	Culprit *Failure // the failure on the record at fault, if one was found
	Finding string   // otherwise, why none was found
}
