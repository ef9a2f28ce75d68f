package manifest

import "errors"

// A Code says, for programs, why a submission was refused or a job did not succeed. Later releases may add codes, and
// will not change these.
type Code string

// The codes. Any of them may be that of a refusal or of a failure.
const (
	BadUsage        Code = "usage"             // the command's arguments are wrong
	BadSpec         Code = "bad_spec"          // the spec or a --set is wrong
	BadInput        Code = "bad_input"         // a file is missing, damaged or not of its format
	BadRecord       Code = "bad_record"        // a record is malformed, or the code failed on it
	BadCode         Code = "bad_code"          // the code does not build or start, or it failed with no record at fault
	BadOutput       Code = "bad_output"        // the output cannot be written or replaced
	OutputExists    Code = "output_exists"     // the output exists, and the job may not replace it
	OutputBusy      Code = "output_busy"       // another job is writing the output
	OutputClosed    Code = "output_closed"     // the reader of standard output has gone
	TooLittleMemory Code = "too_little_memory" // runtime.memory is too small for the job
	NoJob           Code = "no_job"            // there is no job to act on
	Interrupted     Code = "interrupted"       // the job was killed or cancelled, or its driver died
	OtherError      Code = "other"             // any other error
)

// An Error is an error with a code.
type Error struct {
	Code Code
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Wrap returns err as an [Error] with this code. It returns err unchanged if that is nil or already has a code.
func (c Code) Wrap(err error) error {
	if _, has := errors.AsType[*Error](err); has || err == nil {
		return err
	}
	return &Error{c, err}
}

// CodeOf returns the code of the first [Error] in err's chain, or [OtherError] if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return OtherError
}
