package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/blob"
)

const (
	stagingWorkers = 8
	copyChunk      = 256 << 10
)

// A Part is a finished file on its way into the output.
type Part struct {
	From  string // the file; a commit that links it takes it away
	Name  string // its path within the output, which may have folders
	Size  int64
	Copy  bool // forbids a hard link to From
	Alone bool // it replaces only itself, and not its folder
}

// stage builds the whole output in the staging directory, and makes it durable.
func (t *Target) stage(ctx context.Context, parts iter.Seq[Part], manifest []byte) error {
	replacing, mode := isDirectory(t.dir), fs.FileMode(0o777)
	if replacing {
		mode = 0o700
	}
	if err := t.files.Mkdir(t.staging(), mode); err != nil {
		return err
	}
	if err := t.stageParts(ctx, parts); err != nil {
		return err
	}
	if manifest != nil {
		if err := t.files.WriteFile(filepath.Join(t.staging(), manifestFile), manifest); err != nil {
			return err
		}
	}
	if err := t.files.WriteFile(filepath.Join(t.staging(), successFile), nil); err != nil {
		return err
	}
	kept, err := t.kept(parts)
	if err != nil {
		return err
	}
	if err := t.markStaged(parts, kept); err != nil {
		return err
	}
	if err := t.removeSources(ctx, parts); err != nil {
		return err
	}
	if replacing {
		if err := t.keepAccess(); err != nil {
			return err
		}
	}
	return t.syncStaged(ctx)
}

// stageParts links or copies each part into staging.
func (t *Target) stageParts(ctx context.Context, parts iter.Seq[Part]) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(stagingWorkers)
	made := map[string]bool{".": true}
	var err error
	for part := range parts {
		name := filepath.Clean(part.Name)
		// Writing a marker over a linked part would change the part's source too.
		if !filepath.IsLocal(name) || name == successFile || name == manifestFile || name == listFile {
			err = fmt.Errorf("a part cannot be named %q", part.Name)
		} else {
			err = t.stageFolder(filepath.Dir(name), made)
		}
		if err != nil || running.Err() != nil {
			break
		}
		group.Go(func() error { return t.stagePart(running, part) })
	}
	return cmp.Or(group.Wait(), err, ctx.Err())
}

// stageFolder makes each folder once, so one that exists already is another that the file system takes for it.
func (t *Target) stageFolder(folder string, made map[string]bool) error {
	if made[folder] {
		return nil
	}
	if err := t.stageFolder(filepath.Dir(folder), made); err != nil {
		return err
	}
	made[folder] = true
	staged := filepath.Join(t.staging(), folder)
	err := t.files.Mkdir(staged, 0o777)
	if errors.Is(err, fs.ErrExist) && isDirectory(staged) {
		return errSameFolder(folder)
	}
	return err
}

func errSameFolder(folder string) error {
	return fmt.Errorf("this file system takes the folder %q for another, whose name differs only in letter case or in how an accent is encoded; "+
		"give such keys one spelling in the code, or write to a file system that tells them apart", folder)
}

func (t *Target) stagePart(ctx context.Context, part Part) error {
	to := filepath.Join(t.staging(), part.Name)
	if !part.Copy && t.linkIfUnshared(part.From, to) {
		return nil
	}
	return t.copyPart(ctx, part, to)
}

// copyPart copies in chunks, so that Ctrl-C need not wait for gigabytes.
func (t *Target) copyPart(ctx context.Context, part Part, to string) error {
	src, err := blob.OpenStream(ctx, t.files, part.From, part.Size)
	if err != nil {
		return err
	}
	defer src.Release()
	dst, err := t.files.Create(to)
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

// syncStaged overlaps the syncs, so that they share a journal commit. Their order
// does not matter, because nothing is visible before the rename.
func (t *Target) syncStaged(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(stagingWorkers)
	for _, made := range t.madeParents {
		group.Go(func() error { return t.syncDirectory(filepath.Dir(made)) })
	}
	err := t.files.WalkDir(t.staging(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		sync := t.files.Sync
		if entry.IsDir() {
			sync = t.syncDirectory
		}
		group.Go(func() error { return sync(path) })
		return running.Err()
	})
	return cmp.Or(group.Wait(), err)
}
