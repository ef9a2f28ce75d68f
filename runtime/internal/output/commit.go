package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"syscall"
)

// Commit makes the parts, the manifest (unless it is nil) and _SUCCESS appear at the target all at once.
// After an error there is no new output, and any old one is intact: in its place or, if the
// disk refuses even that, under a hidden name from which Release or the next Claim restores it.
// If only folders are replaced, each appears at once, and after an error all are old or the next Claim makes all new.
func (t *Target) Commit(ctx context.Context, parts iter.Seq[Part], manifest []byte) error {
	if err := t.commit(ctx, parts, manifest); err != nil {
		return fmt.Errorf("output %s: %w", t.path, err)
	}
	return nil
}

func (t *Target) beginCommit() error {
	if t.lock == nil {
		return errors.New("its claim was released")
	}
	return t.recoverCommit()
}

func (t *Target) commit(ctx context.Context, parts iter.Seq[Part], manifest []byte) error {
	if err := t.beginCommit(); err != nil {
		return err
	}
	err := t.stage(ctx, parts, manifest)
	if err == nil {
		err = t.publish(ctx, parts)
	}
	if exists(t.journal()) { // so the commit has happened
		if err := t.followJournal(); err != nil {
			return err
		}
		_ = t.recoverCommit() // Release tries again
		return nil
	}
	if err != nil {
		return errors.Join(err, t.recoverCommit())
	}
	return nil
}

// publish moves the staged output into place, durably.
func (t *Target) publish(ctx context.Context, parts iter.Seq[Part]) error {
	occupied, err := t.checkDestination()
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if occupied && t.mode == ReplaceFolders {
		return t.writeJournal(parts)
	}
	withdraw, err := t.moveIn(occupied)
	if err != nil {
		return err
	}
	if err := t.syncDirectory(t.parent()); err != nil {
		if withdraw() == nil {
			return err
		}
		// The new output is whole and cannot be taken back, so an error would be
		// untrue. The old one is kept until recoverCommit manages to sync.
		return nil
	}
	_ = t.removeLeftovers() // the job has succeeded; Release tries again
	return nil
}

// moveIn puts the staged output in place, and returns how to put it back in staging.
func (t *Target) moveIn(occupied bool) (withdraw func() error, err error) {
	if occupied {
		swap := func() error {
			return t.files.Do("exchange", t.dir, func() error { return exchangePaths(t.staging(), t.dir) })
		}
		if err := swap(); !isUnsupported(err) {
			return swap, err
		}
		if err := t.renameNew(t.dir, t.retired()); err != nil {
			return nil, err
		}
	}
	err = t.renameNew(t.staging(), t.dir)
	if errors.Is(err, fs.ErrExist) {
		err = errLateArrival
	}
	return func() error { return t.renameNew(t.dir, t.staging()) }, err
}

// recoverCommit finishes or undoes a commit that was cut short, and removes what it left.
// A retired output beside a staged one was never replaced; alone, it was.
func (t *Target) recoverCommit() error {
	if err := t.followJournal(); err != nil {
		return err
	}
	staged, retired := exists(t.staging()), exists(t.retired())
	if !staged && !retired && !exists(t.sourceList()) {
		return nil
	}
	t.restoreSources()
	if staged && retired {
		if err := t.renameNew(t.retired(), t.dir); err != nil {
			return fmt.Errorf("cannot put back the earlier output: %w; it is kept in %s: move that to a safe place", err, t.retired())
		}
	}
	// Else a power cut could undo a rename, and bring back a half-deleted directory as the output.
	if exists(t.dir) {
		if err := t.syncDirectory(t.parent()); err != nil {
			return err
		}
	}
	return t.removeLeftovers()
}

func (t *Target) removeLeftovers() error {
	for _, leftover := range []string{t.sourceList(), t.retired(), t.staging()} {
		if err := t.removeTree(leftover); err != nil {
			return fmt.Errorf("cannot clear away a leftover: %w; remove %s", err, leftover)
		}
	}
	return nil
}

// renameNew renames a directory without replacing anything.
func (t *Target) renameNew(from, to string) error {
	err := t.files.Do("rename", from, func() error { return renameExclusive(from, to) })
	if isUnsupported(err) {
		// os.Rename looks for a directory first, and the kernel refuses to replace a file with one.
		return t.files.Rename(from, to)
	}
	return err
}

// syncDirectory forgives the network file systems that cannot sync one.
func (t *Target) syncDirectory(dir string) error {
	if err := t.files.Sync(dir); !isUnsupported(err) {
		return err
	}
	return nil
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}
