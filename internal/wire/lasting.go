package wire

import "errors"

type lastingError struct {
	error
	lasts bool
}

func (e lastingError) Unwrap() error { return e.error }

// Lasting marks an error that mrt has judged from the data and the code alone, so that another attempt would meet it again.
// It leaves nil alone, and so it does an error that holds one of [MayPass].
func Lasting(err error) error {
	if _, marked := errors.AsType[lastingError](err); marked || err == nil {
		return err
	}
	return lastingError{err, true}
}

// MayPass marks an error of the user's own code that mrt has called, since that code may call anything.
func MayPass(err error) error {
	if err == nil {
		return nil
	}
	return lastingError{err, false}
}

// IsLasting reports whether an error is or holds one of [Lasting].
func IsLasting(err error) bool {
	marked, _ := errors.AsType[lastingError](err)
	return marked.lasts
}
