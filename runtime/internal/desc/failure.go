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

// A Failure is why an attempt has no result.
type Failure struct {
	Cause Cause
	// Message is a sentence, or if Role is set says what that code did, as in "exited with status 3".
	Message  string
	Run      string    // the path of the damaged run
	AlsoLost []string  // the directories of other damaged results that the phase reads
	Exclude  []Skip    // records that later attempts skip without mapping them
	BadFiles []BadFile // all that the task has found, for later attempts to leave out
	Verdict  *Verdict
	Line     Line // of Record, or of the fault in a file that Message tells of

	// The rest is set only if user code failed, or a record that was meant for it.
	Role      wire.Role
	Step      string   // of a pipeline, as wire.Step.String gives it
	Detail    string   // a stack, or the end of what the process printed
	Record    *Record  // that it was working on, if any
	Lead      []Record // what a command must read before it fails so on Record, such as a header
	Finding   string   // why no record is named, if one was looked for
	Died      bool     // the process exited badly, was killed or hung, so the record is only a suspect
	Hung      bool
	ByCommand bool
	AmidCalls bool // several records were in calls as the process died, so it could name none
	Blameless bool // the code or the spec is at fault, not the record
	Malformed bool // the record is not of its input's format
	BadFile   bool // the function that decodes the record's file failed, so skipping the record is no help
	Leaked    bool // part of the record's output had been delivered
}

var actors = map[wire.Role]string{wire.Map: "the mapper", wire.Combine: "the combiner", wire.Reduce: "the reducer", wire.Partition: "the partitioner"}

func (f *Failure) Error() string {
	switch {
	case f.Malformed:
		return "the record " + f.Message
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

// A Record is the input of one call. A reducer's or combiner's has only its key, and the value that the code had, if any.
type Record struct {
	Source     wire.Source
	Offset     int64
	Key, Value []byte
	Order      []byte // that an earlier stage gave a map record
	OnValue    bool   // a reducer or combiner had Value
}

// Place returns a map record's place.
func (r *Record) Place() Place { return Place{string(r.Source.File), r.Offset} }

// A Place identifies a map record.
type Place struct {
	File   string
	Offset int64
}

// A Skip is a record to leave out, and why.
type Skip struct {
	Place
	Reason string // what the mapper did, as in Failure.Message
	Step   string // as in Failure.Step
}

// Failure returns the failure on the record, as an earlier attempt had it.
func (s Skip) Failure(r *Record) *Failure {
	return &Failure{Role: wire.Map, Message: s.Reason, Step: s.Step, Record: r}
}

// A Verdict is the outcome of a search for the record behind a failure that was not skipped. Later attempts that fail alike reuse it.
type Verdict struct {
	Symptom string   // of the failure that was narrowed
	MaySkip int64    // the allowance then
	Culprit *Failure // on the record at fault, if there is one
	Finding string   // or else why there is none
}
