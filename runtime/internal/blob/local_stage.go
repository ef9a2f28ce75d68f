package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

const (
	stagingWorkers = 8
	copyChunk      = 256 << 10
)

// stage builds the whole output in the staging directory.
func (c *localClaim) stage(ctx context.Context, d Draft) error {
	replacing, mode := exists(c.dir), fs.FileMode(0o777)
	if replacing || c.single {
		mode = 0o700
	}
	c.isSynced = false
	if err := c.files.Mkdir(c.staging(), mode); err != nil {
		return err
	}
	if err := c.stageFiles(ctx, d.Files); err != nil {
		return err
	}
	var err error
	if c.single {
		err = c.keepFilePermissions(replacing)
	} else if err = c.stageMarkers(ctx, d); err == nil && replacing {
		err = c.keepPermissions(d.IsPart)
	}
	if err != nil {
		return err
	}
	return c.syncStaged(ctx)
}

func (c *localClaim) stageMarkers(ctx context.Context, d Draft) error {
	if _, err := c.stageFile(ctx, NewFile{Name: SuccessName}); err != nil || c.markAll(d) || d.List == nil {
		return err
	}
	_, err := c.stageFile(ctx, *d.List)
	return err
}

// stageFiles links or copies each file into staging.
func (c *localClaim) stageFiles(ctx context.Context, files []NewFile) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(stagingWorkers)
	made, isLinked := map[string]bool{".": true}, make([]bool, len(files))
	var err error
	for i, f := range files {
		if err = c.stageFolder(filepath.Dir(f.Name), made); err != nil || running.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			isLinked[i], err = c.stageFile(running, f)
			return err
		})
	}
	if err = cmp.Or(group.Wait(), err, ctx.Err()); err != nil {
		return err
	}
	c.linked = make([]move, 0, len(files))
	for i, f := range files {
		if isLinked[i] {
			source, err := filepath.Abs(f.From)
			if err != nil {
				return err
			}
			c.linked = append(c.linked, move{Action: detach, Name: f.Name, Staged: c.stagedName(f.Name), Source: source})
		}
	}
	return nil
}

// stageFolder makes each folder only once. So if one exists already, the file system does not tell its name from another's.
func (c *localClaim) stageFolder(folder string, made map[string]bool) error {
	if made[folder] {
		return nil
	}
	if err := c.stageFolder(filepath.Dir(folder), made); err != nil {
		return err
	}
	made[folder] = true
	staged := filepath.Join(c.staging(), folder)
	err := c.files.Mkdir(staged, 0o777)
	if errors.Is(err, fs.ErrExist) && isDirectory(staged) {
		return errSameFolder(folder)
	}
	return err
}

func errSameFolder(folder string) error {
	return fmt.Errorf("this file system takes the folder %q for another, whose name differs only in letter case or in how an accent is encoded; "+
		"give such keys one spelling in the code, or write to a file system that tells them apart", folder)
}

// stageFile links only a file that has no other name: editing one output must never change another.
func (c *localClaim) stageFile(ctx context.Context, f NewFile) (isLinked bool, _ error) {
	to := c.stagedPath(f.Name)
	if f.From == "" {
		file, err := c.files.Create(to)
		if err != nil {
			return false, err
		}
		_, err = file.Write(f.Text)
		return false, errors.Join(err, file.Close())
	}
	if info, err := os.Lstat(f.From); !f.Copy && err == nil && info.Mode().IsRegular() && statOf(info).Nlink == 1 && c.files.Link(f.From, to) == nil {
		return true, nil
	}
	return false, c.copyFile(ctx, f.From, f.Size, to)
}

// detach leaves a staged file with only one name. If another job has just linked to the file, it is copied.
func (c *localClaim) detach(ctx context.Context, m move) error {
	staged := filepath.Join(c.staging(), m.Staged)
	info, err := os.Lstat(staged)
	if source, _ := os.Lstat(m.Source); err == nil && os.SameFile(info, source) {
		if err := c.files.RemoveAll(m.Source); err != nil {
			return err
		}
		info, err = os.Lstat(staged)
	}
	if err != nil && exists(staged) {
		return err
	} else if err != nil || !info.Mode().IsRegular() || statOf(info).Nlink == 1 {
		return nil //nolint:nilerr // a staged file that is gone has been published
	}
	return c.unshare(ctx, staged, m.Name)
}

// unshare replaces a staged file with a copy, which is private until it has the file's permissions.
func (c *localClaim) unshare(ctx context.Context, staged, name string) error {
	perms, err := readPermissions(staged)
	if err != nil {
		return err
	}
	if err := errors.Join(c.files.RemoveAll(c.draft()), c.files.Mkdir(c.draft(), 0o700)); err != nil {
		return err
	}
	copied := filepath.Join(c.draft(), "copy")
	if err = c.copyFile(ctx, staged, 0, copied); err == nil && hasMark(staged, name) {
		err = c.mark(copied, name)
	}
	if err := cmp.Or(err, c.files.Sync(copied), perms.grant(c.files, copied)); err != nil {
		return err
	}
	return errors.Join(c.files.Rename(copied, staged), c.syncDirectory(filepath.Dir(staged)))
}

// copyFile copies in chunks, so that Ctrl-C need not wait for gigabytes.
func (c *localClaim) copyFile(ctx context.Context, from string, size int64, to string) error {
	src, err := OpenStream(ctx, c.files, from, size)
	if err != nil {
		return err
	}
	defer src.Release()
	dst, err := c.files.Create(to)
	if err != nil {
		return err
	}
	defer dst.Release()
	chunk := make([]byte, copyChunk)
	for at := int64(0); ctx.Err() == nil; {
		n, err := src.ReadAt(chunk, at)
		if n == 0 && errors.Is(err, io.EOF) {
			return dst.Close()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if _, err := dst.Write(chunk[:n]); err != nil {
			return err
		}
		dst.StartWriteback(at, int64(n))
		at += int64(n)
	}
	return ctx.Err()
}

// syncStaged overlaps the syncs, so that they share a commit of the file system's journal. Their order does not matter, because
// nothing is visible before the rename.
func (c *localClaim) syncStaged(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(stagingWorkers)
	for _, made := range c.madeParents {
		group.Go(func() error { return c.syncDirectory(filepath.Dir(made)) })
	}
	err := c.files.WalkDir(c.staging(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		sync := c.files.Sync
		if entry.IsDir() {
			sync = c.syncDirectory
		}
		group.Go(func() error { return sync(path) })
		return running.Err()
	})
	return cmp.Or(group.Wait(), err)
}
