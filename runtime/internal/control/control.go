// Package control is the socket through which another process reaches a running job. A connection carries one request
// and one response, each a gob. A job may outlast an upgrade of mrt, so fields may be added to the request and the
// response, but none may be renamed.
package control

import (
	"context"
	"errors"

	"github.com/mrt/mrt/runtime/manifest"
)

// A Job is what the socket reaches.
type Job interface {
	Status() *manifest.Manifest
	State() manifest.State
	Kill()
	Swap(context.Context, Swap) (manifest.SwapRecord, error)
}

// A Swap has the fields of job.Swap, with absolute paths.
type Swap struct {
	Map, Combine, Reduce string
	Stage, Tag           string
	Redo                 bool
	Pipeline             string
}

// ErrTooLate is the error of a swap that finds its job over.
var ErrTooLate = errors.New("the job has ended, so a swap can no longer affect any task; submit it again, with --keep-finished to keep what is done")

// A request with no field set asks for the job's manifest.
type request struct {
	Kill bool
	Ping bool // asks for the job's state alone
	Swap *Swap
}

type response struct {
	Manifest []byte // JSON
	Swap     manifest.SwapRecord
	Error    string
	State    manifest.State
}

// Serve answers for a job at path, whose directory must be private, until stop is called.
func Serve(path string, j Job) (stop func(), err error) {
	return serve(path, func(ctx context.Context, r request) response {
		switch {
		case r.Kill:
			j.Kill()
			return response{}
		case r.Ping:
			return response{State: j.State()}
		case r.Swap != nil:
			record, err := j.Swap(ctx, *r.Swap)
			if err != nil {
				return response{Error: err.Error()}
			}
			return response{Swap: record}
		}
		return response{Manifest: j.Status().JSON()}
	})
}
