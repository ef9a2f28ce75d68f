package job

import (
	"context"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/control"
)

// A Swap describes a change to a running job's code. Each of Map, Combine and Reduce is an executable, a Go package
// directory, or a new script for a role that runs one. An empty one leaves its role as it is.
type Swap struct {
	Map, Combine, Reduce string
	// Stage and Tag choose one mapper, combiner or reducer where the job has several different ones.
	Stage, Tag string
	// Redo runs again every task that the old code has finished or is running.
	Redo bool
	// Pipeline replaces all the code of a job that has pipeline.plugin. Its stages must be the
	// same as before, and so must its types unless Redo is set.
	Pipeline string
}

// Swap checks the new code and gives it to the attempts that start from now on. Tasks that had
// failed get fresh attempts. After an error the job goes on as it was.
func (j *Job) Swap(ctx context.Context, s Swap) (SwapRecord, error) {
	if err := s.makeAbsolute(); err != nil {
		return SwapRecord{}, err
	}
	return j.driver.Swap(ctx, control.Swap(s))
}

func (s *Swap) makeAbsolute() (err error) {
	for _, path := range []*string{&s.Map, &s.Combine, &s.Reduce, &s.Pipeline} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}
