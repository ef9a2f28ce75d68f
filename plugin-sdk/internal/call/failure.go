package call

import (
	"errors"
	"fmt"
)

// ErrBlank is a mapper's answer to an unchecked line that is no record.
var ErrBlank = errors.New("the line is blank")

// A MalformedError is a mapper's answer to an unchecked line that is not of its input's format.
// Its text completes a sentence that starts with "the record".
type MalformedError struct{ error }

// Malformed makes a [MalformedError].
func Malformed(err error) error { return MalformedError{err} }

// Blameless marks an error as the fault of the code or the spec, which skipping a record would only hide.
func Blameless(err error) error { return settingError{err} }

// Unwrap lets user code see the cause.
func (e settingError) Unwrap() error { return e.error }

// IsBlameless reports whether an error is so marked.
func IsBlameless(err error) bool {
	_, is := errors.AsType[settingError](err)
	return is
}

// An Abort is a panic that stands for an error.
type Abort struct{ Err error }

// PanicError returns what a call that panicked is reported as.
func PanicError(reason any) error {
	if abort, ok := reason.(Abort); ok {
		return abort.Err
	}
	return fmt.Errorf("panic: %v", reason)
}
