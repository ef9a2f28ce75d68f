// Package request has what every source of remote data needs: an error type for URLs, retries with backoff, an idle timeout for
// each request, and a bound on the requests in flight.
package request

import (
	"errors"

	"github.com/mrt/mrt/runtime/internal/escape"
)

// The kinds of [Error] that a caller may tell apart, beside [io/fs.ErrNotExist].
var (
	ErrChanged = errors.New("it is not the version that was asked for")
	ErrDenied  = errors.New("access is denied")
)

// An Error says why an operation on a URL failed. It quotes no request, and no reply that could hold a secret.
type Error struct {
	URL     string
	Problem string // what is wrong, then the remedy
	Lasting bool   // trying again would not help
	Kind    error  // what errors.Is finds, or nil
}

func (e *Error) Error() string { return escape.Name(e.URL) + ": " + e.Problem }

func (e *Error) Unwrap() error { return e.Kind }
