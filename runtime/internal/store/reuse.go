package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Stored result is known by its directory's name alone, and may turn out incomplete.
type Stored struct {
	desc.Keys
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
			if len(data) == len(desc.Key{}) && len(code) == len(desc.Key{}) {
				results = append(results, Stored{desc.Keys{Data: desc.Key(data), Code: desc.Key(code)}, j.Path("results", entry.Name()), j})
			}
		}
	}
	return results
}

// RemoveResults deletes the job's results, and the failures that refer to them.
func (j *Job) RemoveResults() error {
	return errors.Join(disk.RemoveAll(j.Path("results")), j.RemoveFailures())
}

// Load reads the result's record.
func (s Stored) Load() (*desc.Result, error) {
	r, err := LoadResult(s.Job.FS, s.Dir)
	if err == nil && r.Keys != s.Keys {
		return nil, fmt.Errorf("%s holds another result's record", s.Dir)
	}
	return r, err
}

// Adopt makes a result in dir out of the stored one, whose loaded record is r, if that is whole.
func (s Stored) Adopt(ctx context.Context, r *desc.Result, dir string) (err error) {
	defer func() {
		if err != nil {
			_ = disk.RemoveAll(dir) // without its record it counts for nothing
		}
	}()
	if err := disk.MkdirAll(dir); err != nil {
		return err
	}
	for _, f := range r.Files {
		if err := disk.Share(r.Path(f), filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	r.Dir = dir
	if err := CheckResult(ctx, s.Job.FS, r, true); err != nil {
		return err
	}
	return SaveResult(s.Job.FS, r)
}

// Cached reports whether the job's results are kept as a cache, and not for resuming it.
func (j *Job) Cached() bool { return j.Cache && j.Succeeded }

// TrimCache keeps one copy of each result of some jobs, the newest first, up to limit bytes.
// It returns how many of the first job's results had to go.
func TrimCache(jobs []*Job, limit int64) (lost int, err error) {
	kept := map[desc.Keys]bool{}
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

// TrimUnfinished deletes the results of some jobs that did not succeed, given the newest first, beyond
// limit bytes. The newest job and the one that got furthest keep theirs whatever the size, to be resumed.
func TrimUnfinished(jobs []*Job, limit int64) (err error) {
	if len(jobs) <= 2 {
		return nil
	}
	sizes, largest := make([]int64, len(jobs)), 1
	for i := 1; i < len(jobs); i++ {
		sizes[i] = Size(jobs[i].Path("results"))
		if sizes[i] > sizes[largest] {
			largest = i
		}
	}
	for i := 1; i < len(jobs); i++ {
		switch {
		case i == largest:
		case sizes[i] <= limit:
			limit -= sizes[i]
		default:
			err = errors.Join(err, jobs[i].RemoveResults())
		}
	}
	return err
}

var buildName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// RemoveBuilds deletes the built packages if no job is left, and returns their size. Call it within WithStopped.
// The work directory may be one whose build folder the user fills too.
func (s Store) RemoveBuilds() (size int64, err error) {
	if jobs, err := s.Jobs(); err != nil || len(jobs) > 0 {
		return 0, err
	}
	entries, _ := os.ReadDir(s.path("build")) // none is the same as none to remove
	removed := false
	for _, entry := range entries {
		dir := s.path("build", entry.Name())
		if entry.IsDir() && buildName.MatchString(entry.Name()) && holdsOnly(dir, "lock", "plugin", "plugin-go-tmp-umask", "sha256") {
			size, removed = size+Size(dir), true
			err = errors.Join(err, disk.RemoveAll(dir))
		}
	}
	if removed {
		_ = syscall.Rmdir(s.path("build")) // only if it is empty
	}
	return size, err
}
