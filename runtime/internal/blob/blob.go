// Package blob reads and writes data where it lies: in a file, in an object store or on the web. A path is absolute, or a URL.
package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/blob/web"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Store holds files in folders.
type Store interface {
	// Stat follows links. For an object, [RefOf] extracts the version and other details from the result.
	Stat(path string) (fs.FileInfo, error)
	// ReadDir lists a folder, sorted by name. Several goroutines may call it at once.
	ReadDir(path string, want Want) ([]fs.DirEntry, error)
	// Open makes no request of an object store, so a missing object fails only when it is read.
	Open(ref Ref) (File, error)
	// Lookup is Stat for a path that is known not to be a folder, which saves a request.
	Lookup(path string) (Ref, error)
	// Walk yields all that lies below a folder, and follows no link.
	Walk(dir string) iter.Seq2[Entry, error]
	// Copy writes a span of a file with one request. The file must hold the whole span.
	Copy(to io.Writer, path string, span Span) error

	// Put writes a file, replacing any that exists. Sweep deletes what it leaves behind if it is killed.
	Put(path string, from io.ReaderAt, size int64) error
	// Delete removes files. A missing one is no error.
	Delete(paths ...string) error
	// Sweep deletes what writes below a folder have left unfinished.
	Sweep(dir string) error
	// Claim reserves a folder or a single file for a commit, and first finishes what a dead job has left there. It fails with
	// [ErrBusy] while a live job holds the path.
	Claim(path string, single bool) (*Claim, error)
	// Recover finishes or removes what a dead job has left at a path, unless a live one has claimed it.
	Recover(path string) error
}

// An Entry is something below a folder.
type Entry struct {
	Name   string // its path from that folder
	Size   int64
	Kind   Kind
	Marked bool // a commit has written it under this name; not every store can tell
}

// A Kind says what an Entry is.
type Kind uint8

// The kinds. In a bucket, a Folder is only an empty object that marks one.
const (
	Regular Kind = iota
	Folder
	MountPoint
	Special // a link, a pipe or a device
)

// Want tells a store what a listing is for. It may list more than that.
type Want struct {
	Prefix string // only names that start with this are needed
	Below  bool   // the folders in it will be listed too, at any depth
	Enough int    // unless it is 0, the listing may stop after this many names, with [ErrMoreNames]
}

// ErrMoreNames comes with the first entries of a folder that may have others.
var ErrMoreNames = errors.New("the folder was not listed to its end")

// A Ref names a file. An object needs its size. If a version is given, reads fail once the object has another.
type Ref struct {
	Path    string
	Size    int64
	Version string
	// Sequential says that a web server gives the file only from its start. Unsized says that it gives no length
	// either, so Size is a guess.
	Sequential, Unsized bool
}

// RefOf returns the Ref of a file that was looked up.
func RefOf(path string, info fs.FileInfo) Ref {
	if found, ok := info.Sys().(web.Info); ok {
		return Ref{path, found.Size, found.Version, found.Sequential, found.Unsized}
	}
	o, _ := info.Sys().(s3.Object)
	return Ref{Path: path, Size: info.Size(), Version: o.ETag}
}

// IsArchived reports whether a file that was looked up can be read only once it has been restored.
func IsArchived(info fs.FileInfo) bool {
	o, _ := info.Sys().(s3.Object)
	return o.Archived
}

// A Span is some bytes of a file.
type Span struct{ Start, End int64 }

// A File is open for reading, by one goroutine at a time.
type File interface {
	io.ReaderAt
	// Size returns the file's length, or 0 if that cannot be found. If a failed download is the cause, all reads then fail.
	Size() int64
	// Expect announces spans that will be read together, after those that were announced before.
	Expect(spans ...Span)
	// ExpectStream announces that a span will be read from its start to its end.
	ExpectStream(Span)
	// OnDisk opens the file, or a temporary copy of it, for a child process.
	OnDisk() (*os.File, error)
	// Release closes it, and may be called again.
	Release()
}

// Stores finds the Store of each path. The objects that it opens share memory for reading ahead, in the order in which they were opened.
type Stores struct {
	local   localStore
	objects objectStore
	web     webStore
}

// New returns Stores that read at most the given number of bytes ahead, and work until ctx ends.
func New(ctx context.Context, files disk.FS, ahead int64) *Stores {
	shared := &readAhead{ctx: ctx, limit: max(ahead, LeastAhead)}
	return &Stores{localStore{ctx, files}, objectStore{ctx: ctx, files: files, ahead: shared, folders: map[string]dirListing{}}, webStore{ctx, shared}}
}

// At returns the store that has a path, for operations until ctx ends.
func At(ctx context.Context, files disk.FS, path string) Store { return New(ctx, files, 0).At(path) }

// At returns the store that has a path.
func (s *Stores) At(path string) Store {
	switch {
	case IsWeb(path):
		return s.web
	case IsObject(path):
		return &s.objects
	}
	return s.local
}

// Open opens a file in its store.
func (s *Stores) Open(ref Ref) (File, error) { return s.At(ref.Path).Open(ref) }

// OpenStream opens a file of a known size that will be read from start to end.
func OpenStream(ctx context.Context, files disk.FS, path string, size int64) (File, error) {
	const ahead = 8 << 20
	f, err := New(ctx, files, ahead).Open(Ref{Path: path, Size: size})
	if err == nil {
		f.ExpectStream(Span{End: size})
	}
	return f, err
}

// Stream returns a reader of a whole file, and announces that all of it will be read.
func Stream(f File) io.Reader {
	f.ExpectStream(Span{End: math.MaxInt64})
	return io.NewSectionReader(f, 0, math.MaxInt64)
}
