package blob

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// objectStore is the Store of S3, where a folder is the keys that start with its name and a slash.
type objectStore struct {
	ctx   context.Context
	files disk.FS // holds the files that are uploaded
	ahead *readAhead

	mu sync.Mutex
	// folders caches the entries of the folders that a recursive listing has covered.
	folders map[string]dirListing
}

// A dirListing is the result of [Store.ReadDir].
type dirListing struct {
	entries []fs.DirEntry
	err     error
}

func (s *objectStore) Open(ref Ref) (File, error) {
	return s.ahead.openObject(ref, func(ctx context.Context, p []byte, offset int64) error {
		return s3.ReadAt(ctx, ref.Path, ref.Version, p, offset)
	}), nil
}

// Stat takes a URL for an object if there is one, unless it ends in a slash.
func (s *objectStore) Stat(path string) (fs.FileInfo, error) {
	var object s3.Object
	var headErr error = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	var heading sync.WaitGroup
	dir, isFolder := strings.CutSuffix(path, "/")
	isBucket := IsBucket(dir)
	if !isFolder && !isBucket {
		heading.Go(func() { object, headErr = s3.Head(s.ctx, path) })
	}
	below, err := s3.List(s.ctx, dir+"/", s3.FirstKey)
	heading.Wait()
	switch {
	case headErr == nil && (object.Size > 0 || len(below) == 0): // some tools mark a folder with an empty object of its name
		return objectEntry{object, path[strings.LastIndexByte(path, '/')+1:], false}, nil
	case err != nil:
		return nil, err
	case len(below) > 0 || isBucket:
		return objectEntry{name: dir[strings.LastIndexByte(dir, '/')+1:], isDir: true}, nil
	}
	return nil, headErr
}

func (s *objectStore) ReadDir(path string, want Want) ([]fs.DirEntry, error) {
	s.mu.Lock()
	earlier, known := s.folders[path]
	s.mu.Unlock()
	if known && (earlier.err == nil || want.Enough > 0) {
		return earlier.entries, earlier.err
	}
	depth := s3.OneLevel
	if want.Below {
		depth = s3.AllLevels
	}
	listed, more, err := s3.ListFirst(s.ctx, path+"/"+want.Prefix, depth, want.Enough)
	if err != nil {
		return nil, err
	}
	folders := sortIntoFolders(path, listed)
	listingOf := func(folder string) dirListing {
		// Keys come in order, so only the folders that lead to the last one can have more.
		if more && strings.HasPrefix(listed[len(listed)-1].URL, folder+"/") {
			return dirListing{folders[folder], ErrMoreNames}
		}
		return dirListing{folders[folder], nil}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for folder := range folders {
		if want.Below && (folder != path || want.Prefix == "") {
			s.folders[folder] = listingOf(folder)
		}
	}
	top := listingOf(path)
	return top.entries, top.err
}

// HasListed reports whether the entries of a folder in a bucket came with the listing of one above it.
func (s *Stores) HasListed(dir string) bool {
	s.objects.mu.Lock()
	defer s.objects.mu.Unlock()
	_, known := s.objects.folders[dir]
	return known
}

// sortIntoFolders returns the entries of top and of each folder below it, in the order that a file system's would have.
func sortIntoFolders(top string, listed []s3.Object) map[string][]fs.DirEntry {
	folders := map[string][]fs.DirEntry{top: nil}
	var add func(path string, e objectEntry)
	add = func(path string, e objectEntry) {
		dir := Dir(path)
		if _, known := folders[dir]; !known {
			folders[dir] = nil
			add(dir, objectEntry{isDir: true})
		}
		// An empty object whose key ends in a slash only marks its folder.
		if e.name = path[len(dir)+1:]; e.name != "" || e.isDir || e.object.Size > 0 {
			folders[dir] = append(folders[dir], e)
		}
	}
	for _, o := range listed {
		if strings.HasPrefix(o.URL, top+"/") {
			add(o.URL, objectEntry{object: o})
		}
	}
	for _, entries := range folders {
		slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	}
	return folders
}

// An objectEntry is an object or a folder, as package fs describes files.
type objectEntry struct {
	object s3.Object
	name   string
	isDir  bool
}

func (e objectEntry) Name() string               { return e.name }
func (e objectEntry) Size() int64                { return e.object.Size }
func (e objectEntry) ModTime() time.Time         { return e.object.Modified }
func (e objectEntry) IsDir() bool                { return e.isDir }
func (e objectEntry) Sys() any                   { return e.object }
func (e objectEntry) Type() fs.FileMode          { return e.Mode() }
func (e objectEntry) Info() (fs.FileInfo, error) { return e, nil }

func (e objectEntry) Mode() fs.FileMode {
	if e.isDir {
		return fs.ModeDir
	}
	return 0
}
