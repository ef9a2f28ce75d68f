package wire

import "errors"

type lastingError struct {
	error
	lasts bool
}

func (e lastingError) Unwrap() error { return e.error }

// Lasting marks an error that follows from the data and the code alone, so that another attempt would meet it again. It returns nil,
// and an error that [MayPass] has marked, as they are.
func Lasting(err error) error {
	if _, marked := errors.AsType[lastingError](err); marked || err == nil {
		return err
	}
	return lastingError{err, true}
}

// MayPass marks an error from user code that mrt has called. That code may depend on anything, so the error may be transient, and
// [Lasting] leaves it so.
func MayPass(err error) error {
	if err == nil {
		return nil
	}
	return lastingError{err, false}
}

// IsLasting reports whether an error, or one that it wraps, was marked by [Lasting].
func IsLasting(err error) bool {
	marked, _ := errors.AsType[lastingError](err)
	return marked.lasts
}
