package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/spill"
)

const resultRecord = "result"

// ResultDir returns the directory for the result of a job's nth attempt.
func (j *Job) ResultDir(k desc.Keys, n int) string {
	return j.Path("results", fmt.Sprintf("%s.%s.%d", k.Data, k.Code, n))
}

// SaveResult writes the record that marks a result as complete.
func SaveResult(fsys disk.FS, r *desc.Result) error {
	for i, f := range r.Files {
		if f.Freed || r.Remote != "" {
			continue
		}
		info, err := os.Stat(r.Path(f))
		if err != nil {
			return err
		}
		r.Files[i].ChangeTime = disk.ChangeTime(info)
	}
	return writeRecord(fsys, filepath.Join(r.Dir, resultRecord), freezeResult(r))
}

// Free deletes the named runs or tables of a result, after it has marked them as freed in the record. It returns the
// updated result, or nil if there was nothing to free. It leaves objects to the caller, who can delete many in one
// request.
func Free(fsys disk.FS, r *desc.Result, names []string) (*desc.Result, error) {
	freed := *r
	freed.Files = slices.Clone(r.Files)
	var paths []string
	for i, f := range r.Files {
		if !f.Freed && slices.Contains(names, f.Name) {
			freed.Files[i].Freed, paths = true, append(paths, r.Path(f))
		}
	}
	if paths == nil {
		return nil, nil
	}
	if err := writeRecord(fsys, filepath.Join(r.Dir, resultRecord), freezeResult(&freed)); err != nil {
		return nil, err
	}
	for i := 0; i < len(paths) && r.Remote == ""; i++ {
		_ = fsys.RemoveAll(paths[i]) // what remains is deleted with the result
	}
	return &freed, nil
}

// LoadResult reads the record of the result in dir.
func LoadResult(fsys disk.FS, dir string) (*desc.Result, error) {
	record, err := readRecord[resultV1](fsys, filepath.Join(dir, resultRecord))
	if err != nil {
		return nil, err
	}
	r := record.thaw()
	r.Dir = dir
	return r, nil
}

// CheckResult returns an error unless a result's files are intact. Of a run it checks only the digest, since its
// readers check the blocks. Other files are read in full if thorough is set, or if their change time differs.
func CheckResult(ctx context.Context, fsys disk.FS, r *desc.Result, thorough bool) error {
	err := checkFiles(ctx, fsys, r, thorough)
	if _, damaged := errors.AsType[*spill.DamageError](err); damaged || errors.Is(err, fs.ErrNotExist) {
		return lostError{err}
	}
	return err
}

// ErrLost is wrapped in the error of [CheckResult] if a file is missing or damaged, and not just out of reach.
var ErrLost = errors.New("the result is lost")

type lostError struct{ error }

func (l lostError) Unwrap() []error { return []error{l.error, ErrLost} }

func checkFiles(ctx context.Context, fsys disk.FS, r *desc.Result, thorough bool) error {
	for _, f := range r.Files {
		if f.Freed {
			continue
		}
		path := r.Path(f)
		if r.Remote != "" {
			// An object is never overwritten, and the store checks its bytes, so the size is enough.
			if o, err := blob.At(ctx, fsys, path).Lookup(path); err != nil {
				return err
			} else if o.Size != f.Size {
				return lostError{fmt.Errorf("%s is damaged", path)}
			}
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		sum := f.Sum
		if f.Kind == desc.RunFile {
			sum, err = runDigest(fsys, path)
		} else if thorough || disk.ChangeTime(info) != f.ChangeTime {
			sum, err = FileCRC(ctx, fsys, path)
		}
		if err != nil {
			return err
		}
		if info.Size() != f.Size || sum != f.Sum {
			return lostError{fmt.Errorf("%s is damaged", path)}
		}
	}
	return nil
}

func runDigest(fsys disk.FS, path string) (uint64, error) {
	run, err := spill.Open(fsys, path, nil)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	return run.Summary().Digest, nil
}

// FileCRC returns the CRC-32C of a file.
func FileCRC(ctx context.Context, fsys disk.FS, path string) (uint64, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Release()
	h := crc32.New(castagnoli)
	for ctx.Err() == nil {
		if _, err := io.CopyN(h, f, 16<<20); errors.Is(err, io.EOF) {
			return uint64(h.Sum32()), nil
		} else if err != nil {
			return 0, err
		}
	}
	return 0, ctx.Err()
}
