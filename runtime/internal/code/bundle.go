package code

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// bundle snapshots files, directories and archives into the job's directory.
func (l *Loader) bundle(ctx context.Context, files []spec.SideFile) (desc.Bundle, error) {
	top, depth := l.Job.Path("bin", rand.Text()), 0
	for _, f := range files {
		for strings.HasPrefix(f.Name, strings.Repeat("../", depth+1)) {
			depth++
		}
	}
	below := strings.Repeat("_/", depth)
	dir := filepath.Join(top, below)
	if err := l.Job.FS.MkdirAll(dir); err != nil {
		return desc.Bundle{}, err
	}
	for _, f := range files {
		placed := f
		placed.Name = filepath.Join(below, f.Name)
		if err := l.addToBundle(ctx, top, placed); err != nil {
			return desc.Bundle{}, fmt.Errorf("side file %q (%s): %w", f.Name, f.Path, err)
		}
	}
	key, err := l.hashTree(top)
	return desc.Bundle{Dir: dir, Key: key, Depth: depth}, err
}

func (l *Loader) addToBundle(ctx context.Context, dir string, f spec.SideFile) error {
	const ahead = 32 << 20
	stores := blob.New(ctx, disk.FS{}, ahead)
	info, err := stores.At(f.Path).Stat(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it does not exist: correct the URL or the path, which is relative to the spec")
	} else if err != nil {
		return err
	} else if blob.IsUnexpectedHTML(f.Path, info) && !strings.HasSuffix(f.Name, ".html") {
		return errors.New("it " + blob.UnexpectedHTML + ", or give it a name that ends in .html if you mean the page")
	}
	add := func() error { return l.copyToBundle(ctx, stores.At(f.Path), info, dir, f) }
	switch {
	case blob.IsWeb(f.Path):
		return add()
	case info.IsDir():
		return input.ReadFinished(ctx, f.Path, add)
	}
	return input.ReadFinished(ctx, blob.Dir(f.Path), add)
}

func (l *Loader) copyToBundle(ctx context.Context, from blob.Store, info fs.FileInfo, dir string, f spec.SideFile) error {
	if f.Unpack {
		dir = filepath.Join(dir, f.Name)
		if err := l.Job.FS.MkdirAll(dir); err != nil {
			return err
		}
	}
	// Nothing written through a Root can land outside it, whatever links an archive makes.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	w := treeWriter{ctx, l.Job.FS, root, from}
	if f.Unpack {
		if err := w.unpack(f.Path, info); err != nil {
			return err
		}
		return w.checkLinks()
	}
	bundle, err := os.Stat(dir)
	if err != nil {
		return err
	}
	return w.copyTree(f.Path, info, f.Name, []fs.FileInfo{bundle})
}

type treeWriter struct {
	ctx  context.Context
	fs   disk.FS
	root *os.Root
	from blob.Store
}

// copyTree copies a file or a directory. It follows links, so that the snapshot does not depend on files outside it.
// Above holds the enclosing directories, to detect a cycle.
func (w treeWriter) copyTree(from string, info fs.FileInfo, name string, above []fs.FileInfo) (err error) {
	if info.Mode()&fs.ModeSymlink != 0 {
		info, err = w.from.Stat(from)
	}
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		f, err := w.from.Open(blob.RefOf(from, info))
		if err != nil {
			return err
		}
		defer f.Release()
		return w.file(name, blob.Stream(f))
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a directory", from)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s leads back into it: name a directory that holds no link to itself, and not the work directory", from)
	}
	entries, err := w.from.ReadDir(from, blob.Want{Below: true})
	if err := errors.Join(err, w.root.MkdirAll(name, 0o777)); err != nil {
		return err
	}
	for _, e := range entries {
		if !filepath.IsLocal(e.Name()) || e.Name() == "." {
			return fmt.Errorf("%s holds the name %q, which no file can have: rename it", from, e.Name())
		}
		inner, err := e.Info()
		if err == nil {
			err = w.copyTree(blob.Join(from, e.Name()), inner, path.Join(name, e.Name()), append(above, info))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// file writes a file that tasks can read and run, and not change.
func (w treeWriter) file(name string, content io.Reader) error {
	if err := w.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	_ = w.root.Remove(name)  // an archive's later entry replaces an earlier one
	syscall.ForkLock.RLock() // see copyExecutable
	defer syscall.ForkLock.RUnlock()
	return w.fs.Do("write", name, func() error {
		f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
		if err != nil {
			return err
		}
		const chunk = 64 << 20
		for w.ctx.Err() == nil {
			n, err := io.Copy(f, io.LimitReader(content, chunk))
			if err != nil || n < chunk {
				return errors.Join(err, f.Close())
			}
		}
		return errors.Join(w.ctx.Err(), f.Close())
	})
}

func (l *Loader) hashTree(dir string) (desc.Key, error) {
	h := desc.NewHasher()
	add := func(at string, entry fs.DirEntry, err error) error {
		var content string
		switch {
		case err != nil:
			return err
		case entry.Type().IsRegular():
			content, err = l.hashFile(at)
		case !entry.IsDir():
			content, err = os.Readlink(at)
		}
		h.Add(at[len(dir):], content).Int(int64(entry.Type()))
		return err
	}
	err := l.Job.FS.Do("list", dir, func() error { return filepath.WalkDir(dir, add) })
	return h.Key(), err
}
