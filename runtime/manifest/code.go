package manifest

import "errors"

// A Code is the kind of a bad ending, for programs. Later releases may add codes, and will not change these.
type Code string

// The codes. Any of them may be that of a refusal or of a failure.
const (
	BadUsage        Code = "usage"         // the command's arguments
	BadSpec         Code = "bad_spec"      // the spec, or a --set
	BadInput        Code = "bad_input"     // a file is missing, damaged or not of its format
	BadRecord       Code = "bad_record"    // a record is malformed, or the code failed on it
	BadCode         Code = "bad_code"      // the code does not build or start, or failed on no one record
	BadOutput       Code = "bad_output"    // the output cannot be written or replaced
	OutputExists    Code = "output_exists" // and the job may not replace it
	OutputBusy      Code = "output_busy"   // another job is writing it
	OutputClosed    Code = "output_closed" // the reader of standard output has gone
	TooLittleMemory Code = "too_little_memory"
	NoJob           Code = "no_job" // there is none to act on
	Interrupted     Code = "interrupted"
	OtherError      Code = "other"
)

// An Error is an error with a code.
type Error struct {
	Code Code
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Wrap gives an error the code, unless it is nil or has one.
func (c Code) Wrap(err error) error {
	if _, has := errors.AsType[*Error](err); has || err == nil {
		return err
	}
	return &Error{c, err}
}

// CodeOf returns an error's code.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return OtherError
}

// A Finding is something about a job's run that may be worth a change.
type Finding struct {
	Kind     string `json:"kind"` // which, unlike the words, stays as it is
	Title    string `json:"title"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}
