package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// CommitFile makes a file appear at the target, whole or not at all. It may take the file away.
func (t *Target) CommitFile(ctx context.Context, from string) error {
	err := t.commitFile(ctx, from)
	if cleared := t.recoverCommit(); err != nil {
		return fmt.Errorf("output %s: %w", t.path, errors.Join(err, cleared))
	}
	return nil
}

func (t *Target) commitFile(ctx context.Context, from string) error {
	if err := t.beginCommit(); err != nil {
		return err
	}
	staged := filepath.Join(t.staging(), "file")
	if err := t.files.Mkdir(t.staging(), 0o700); err != nil {
		return err
	}
	if err := t.stagePart(ctx, Part{From: from, Name: "file"}); err != nil {
		return err
	}
	occupied, err := t.checkDestination()
	if err != nil {
		return err
	}
	access, err := t.accessOfFile(staged, occupied)
	if err != nil {
		return err
	}
	if err := errors.Join(t.files.RemoveAll(from), access.grant(t.files, staged), t.syncStaged(ctx)); err != nil {
		return err
	}
	if occupied {
		err = t.files.Rename(staged, t.dir)
	} else if err = t.renameNew(staged, t.dir); errors.Is(err, fs.ErrExist) {
		err = errLateArrival
	}
	if err == nil {
		_ = t.syncDirectory(t.parent()) // the file is in place, so an error would be untrue
	}
	return err
}

// accessOfFile returns that of the file that is replaced, or else what a new one would get.
func (t *Target) accessOfFile(staged string, occupied bool) (access, error) {
	if occupied {
		return readAccess(t.dir)
	}
	own, err := readAccess(staged)
	parent, parentErr := readAccess(t.parent())
	return parent.forNewFile(own), errors.Join(err, parentErr)
}
