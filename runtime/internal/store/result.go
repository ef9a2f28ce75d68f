package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

const resultRecord = "result"

// A FileKind says what a result's file is.
type FileKind uint8

// The kinds of file.
const (
	RunFile     FileKind = iota + 1 // checks itself as it is read
	PartFile                        // goes to the output
	SkippedFile                     // lines for _skipped.jsonl
)

// A File is one file of a result.
type File struct {
	Kind    FileKind
	Name    string // in the result's directory
	Folder  string // of a part, in the output
	Size    int64
	Records int64
	Sum     uint64 // a run's digest, or else the CRC-32C
	ModTime int64
}

// An Origin says what a result was made from, for people. The keys decide whether it is reused.
type Origin struct {
	Stage    string
	Subject  string            // which task, in words that outlast a change of input
	Settings []string          // each "name=value"
	Binaries map[string]string // SHA-256 by role
}

// A Result is what a finished attempt left.
type Result struct {
	Keys
	Origin
	Conditions  *Conditions // nil if the first release stored it
	Files       []File
	Counters    map[string]int64
	ParamsRead  []string
	Boundaries  [][]byte // of a sample
	Heaviest    []merge.Weight
	Times       [meter.Steps]time.Duration
	PeakScratch int64

	dir string
}

// ResultDir returns the directory for the result of a job's nth attempt.
func (j *Job) ResultDir(k Keys, n int) string {
	return j.Path("results", fmt.Sprintf("%s.%s.%d", k.Data, k.Code, n))
}

// Dir returns the result's directory.
func (r *Result) Dir() string { return r.dir }

// Place says which directory the result is in.
func (r *Result) Place(dir string) { r.dir = dir }

// Path returns the path of one of the result's files.
func (r *Result) Path(f File) string { return filepath.Join(r.dir, f.Name) }

// Holds reports whether path is the result's directory or a file in it.
func (r *Result) Holds(path string) bool { return path == r.dir || filepath.Dir(path) == r.dir }

// Run returns the result's run file.
func (r *Result) Run() File { return r.File(RunFile) }

// File returns the result's first file of a kind, if it has one.
func (r *Result) File(kind FileKind) File {
	for _, f := range r.Files {
		if f.Kind == kind {
			return f
		}
	}
	return File{}
}

// Save writes the record that marks the result in dir as complete.
func (r *Result) Save(dir string) error {
	r.Place(dir)
	for i, f := range r.Files {
		info, err := os.Stat(r.Path(f))
		if err != nil {
			return err
		}
		r.Files[i].ModTime = info.ModTime().UnixNano()
	}
	return WriteRecord(filepath.Join(dir, resultRecord), freezeResult(r))
}

// LoadResult reads the record of the result in dir.
func LoadResult(dir string) (*Result, error) {
	record, err := ReadRecord[resultV1](filepath.Join(dir, resultRecord))
	if err != nil {
		return nil, err
	}
	r := record.thaw()
	r.Place(dir)
	return r, nil
}

// Check says whether the result's files are whole. A run's blocks are checked by whoever reads
// them. Other files are read through if thorough is set, or if they have been touched.
func (r *Result) Check(ctx context.Context, thorough bool) error {
	for _, f := range r.Files {
		path := r.Path(f)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		sum := f.Sum
		if f.Kind == RunFile {
			sum, err = runDigest(path)
		} else if thorough || info.ModTime().UnixNano() != f.ModTime {
			sum, err = fileCRC(ctx, path)
		}
		if err != nil {
			return err
		}
		if info.Size() != f.Size || sum != f.Sum {
			return fmt.Errorf("%s is damaged", path)
		}
	}
	return nil
}

func runDigest(path string) (uint64, error) {
	run, err := spill.Open(path, nil)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	return run.Summary().Digest, nil
}

func fileCRC(ctx context.Context, path string) (uint64, error) {
	f, err := disk.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Release()
	for h := crc32.New(castagnoli); ctx.Err() == nil; {
		if _, err := io.CopyN(h, f, 16<<20); errors.Is(err, io.EOF) {
			return uint64(h.Sum32()), nil
		} else if err != nil {
			return 0, err
		}
	}
	return 0, ctx.Err()
}
