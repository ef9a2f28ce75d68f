package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A Stored is a result that is known only by the name of its directory. It may turn out to be incomplete.
type Stored struct {
	desc.Keys
	Dir string
	Job *Job
}

// Results lists the job's results.
func (j *Job) Results() (results []Stored) {
	entries, _ := j.FS.ReadDir(j.Path("results")) // what cannot be listed is made again
	for _, entry := range entries {
		if fields := strings.Split(entry.Name(), "."); len(fields) == 3 {
			data, _ := hex.DecodeString(fields[0])
			code, _ := hex.DecodeString(fields[1])
			if len(data) == len(desc.Key{}) && len(code) == len(desc.Key{}) {
				results = append(results, Stored{desc.Keys{Data: desc.Key(data), Code: desc.Key(code)}, j.Path("results", entry.Name()), j})
			}
		}
	}
	return results
}

// RemoveResults deletes the job's results, and the failures that refer to them.
func (j *Job) RemoveResults() error {
	// Results are deleted in parallel, since freeing a gigabyte of page cache takes one core over 0.1 s.
	var removing errgroup.Group
	removing.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range j.Results() {
		removing.Go(func() error { return j.FS.RemoveAll(r.Dir) })
	}
	_ = removing.Wait() // what is left is tried again below
	return errors.Join(j.FS.RemoveAll(j.Path("results")), j.RemoveFailures())
}

// Load reads the result's record.
func (s Stored) Load() (*desc.Result, error) {
	r, err := LoadResult(s.Job.FS, s.Dir)
	if err == nil && r.Keys != s.Keys {
		return nil, fmt.Errorf("%s holds another result's record", s.Dir)
	}
	return r, err
}

// Adopt links the stored result's files into dir, checks them, and saves its loaded record r there. If remote is set,
// local files are then moved to that folder. Objects stay where they are.
func (s Stored) Adopt(ctx context.Context, r *desc.Result, dir, remote string) (err error) {
	defer func() {
		if err != nil {
			_ = s.Job.FS.RemoveAll(dir) // what is left has no record, so it is never reused
		}
	}()
	if err := s.Job.FS.MkdirAll(dir); err != nil {
		return err
	}
	for _, f := range r.Files {
		if f.Freed || r.Remote != "" {
			continue
		}
		if err := s.Job.FS.Share(r.Path(f), filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	r.Dir = dir
	if err := CheckResult(ctx, s.Job.FS, r, true); err != nil {
		return err
	}
	if err := Offload(ctx, s.Job.FS, r, remote); err != nil {
		return err
	}
	return SaveResult(s.Job.FS, r)
}
