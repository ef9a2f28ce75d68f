package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Stored result is known by its directory's name alone, and may turn out incomplete.
type Stored struct {
	Keys
	Dir string
	Job *Job
}

// Results lists the job's results.
func (j *Job) Results() (results []Stored) {
	entries, _ := os.ReadDir(j.Path("results")) // what cannot be listed is made again
	for _, entry := range entries {
		if fields := strings.Split(entry.Name(), "."); len(fields) == 3 {
			data, _ := hex.DecodeString(fields[0])
			code, _ := hex.DecodeString(fields[1])
			if len(data) == len(Key{}) && len(code) == len(Key{}) {
				results = append(results, Stored{Keys{Key(data), Key(code)}, j.Path("results", entry.Name()), j})
			}
		}
	}
	return results
}

// RemoveResults deletes the job's results, and the failures that refer to them.
func (j *Job) RemoveResults() error {
	return errors.Join(disk.RemoveAll(j.Path("results")), disk.RemoveAll(j.Path("failures")))
}

// Load reads the result's record.
func (s Stored) Load() (*Result, error) {
	r, err := LoadResult(s.Dir)
	if err == nil && r.Keys != s.Keys {
		return nil, fmt.Errorf("%s holds another result's record", s.Dir)
	}
	return r, err
}

// Adopt makes a result in dir out of a stored one, if that is whole.
func (s Stored) Adopt(ctx context.Context, dir string) (r *Result, err error) {
	if r, err = s.Load(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = disk.RemoveAll(dir) // without its record it counts for nothing
		}
	}()
	if err := disk.MkdirAll(dir); err != nil {
		return nil, err
	}
	for _, f := range r.Files {
		if err := disk.Share(r.Path(f), filepath.Join(dir, f.Name)); err != nil {
			return nil, err
		}
	}
	r.dir = dir
	if err := r.Check(ctx, true); err != nil {
		return nil, err
	}
	return r, r.Save(dir)
}

// Cached reports whether the job's results are kept as a cache, and not for resuming it.
func (j *Job) Cached() bool { return j.Cache && j.Succeeded }

// TrimCache keeps one copy of each result of some jobs, the newest first, up to limit bytes.
// It returns how many of the first job's results had to go.
func TrimCache(jobs []*Job, limit int64) (lost int, err error) {
	kept := map[Keys]bool{}
	for i, j := range jobs {
		for _, s := range j.Results() {
			if !kept[s.Keys] {
				if limit -= Size(s.Dir); limit >= 0 {
					kept[s.Keys] = true
					continue
				}
				if i == 0 {
					lost++
				}
			}
			err = errors.Join(err, disk.RemoveAll(s.Dir))
		}
	}
	return lost, err
}

// Size returns the bytes of the files under dir.
func Size(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// RemoveBuilds deletes the built packages if no job is left, and returns their size. Call it within WithStopped.
func (s Store) RemoveBuilds() (int64, error) {
	if jobs, err := s.Jobs(); err != nil || len(jobs) > 0 {
		return 0, err
	}
	size := Size(s.path("build"))
	return size, disk.RemoveAll(s.path("build"))
}
