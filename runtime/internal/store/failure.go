package store

import (
	"io/fs"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A FailedAttempt is what replay needs of a task's last failure.
type FailedAttempt struct {
	Description *desc.Description
	Failure     *desc.Failure
	Stage       string
	Types       string // the types of the stored records that the task read, in a pipeline
}

// SaveFailure stores a failure of user code, in place of the task's earlier one.
func (j *Job) SaveFailure(f FailedAttempt) error {
	if err := j.FS.MkdirAll(j.Path("failures")); err != nil {
		return err
	}
	return writeRecord(j.FS, j.Path("failures", f.Description.ID), freezeFailure(f))
}

// Failure returns the stored failure of a task, or the first one if id is empty. If there is none, its error is [fs.ErrNotExist].
func (j *Job) Failure(id string) (*FailedAttempt, error) {
	entries, err := j.FS.ReadDir(j.Path("failures"))
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if id != "" && e.Name() != id {
			continue
		}
		record, err := readRecord[failureV1](j.FS, j.Path("failures", e.Name()))
		if err != nil {
			return nil, err
		}
		return record.thaw(), nil
	}
	return nil, fs.ErrNotExist
}

// RemoveFailures deletes the stored failures.
func (j *Job) RemoveFailures() error { return j.FS.RemoveAll(j.Path("failures")) }
