package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// localStore is the Store of this machine's file systems.
type localStore struct {
	ctx   context.Context
	files disk.FS
}

func (localStore) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

func (l localStore) ReadDir(path string, _ Want) ([]fs.DirEntry, error) { return l.files.ReadDir(path) }

func (l localStore) Open(ref Ref) (File, error) {
	file, err := l.files.OpenRandomReader(ref.Path)
	if err != nil {
		return nil, err
	}
	return localFile{file}, nil
}

func (localStore) Lookup(path string) (Ref, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Ref{}, err
	}
	return RefOf(path, info), nil
}

func (l localStore) Walk(dir string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := l.files.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
			if err != nil || path == dir {
				return err
			}
			e := Entry{Name: strings.Clone(path[len(dir)+1:]), Kind: Special} // the clone lets the long path be freed
			switch {
			case found.IsDir() && isMountPoint(path):
				e.Kind = MountPoint
			case found.IsDir():
				e.Kind = Folder
			case found.Type().IsRegular():
				info, err := found.Info()
				if err != nil {
					return err
				}
				e.Kind, e.Size, e.Marked = Regular, info.Size(), hasMark(path, e.Name)
			}
			if !yield(e, nil) {
				return fs.SkipAll
			}
			return nil
		}); err != nil {
			yield(Entry{}, err)
		}
	}
}

func (l localStore) Copy(to io.Writer, path string, span Span) error {
	file, err := l.files.Open(path)
	if err != nil {
		return err
	}
	defer file.Release()
	_, err = io.CopyN(to, io.NewSectionReader(file, span.Start, span.End-span.Start), span.End-span.Start)
	return err
}

func (l localStore) Put(path string, from io.ReaderAt, size int64) error {
	file, err := l.files.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(from, 0, size))
	return errors.Join(err, file.Close())
}

func (l localStore) Delete(paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, l.files.RemoveAll(path))
	}
	return err
}

// Sweep has nothing to do, since a partly written file is listed like any other.
func (localStore) Sweep(string) error { return nil }

// A localFile leaves reading ahead to the kernel.
type localFile struct{ *disk.RandomReader }

func (localFile) Expect(...Span)    {}
func (localFile) ExpectStream(Span) {}
