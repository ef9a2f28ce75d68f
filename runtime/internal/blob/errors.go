package blob

import (
	"errors"

	"github.com/mrt/mrt/runtime/internal/blob/request"
	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

// An Error says why a request to a store failed.
type Error = request.Error

// The kinds of error that a caller may tell apart, beside [fs.ErrNotExist].
var (
	ErrChanged  = request.ErrChanged
	ErrDenied   = request.ErrDenied
	ErrNoBucket = s3.ErrNoBucket

	ErrBusy        = errors.New("another job is writing it; wait for that job, or choose another output.path")
	ErrLateArrival = errors.New("something else made it while the job ran; move that away, or choose another output.path")
)

var errNotDirectory = errors.New("it is not a directory, and it already exists; a job writes a directory of parts, so choose another output.path, or set output.single_file")
