package store

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Stored is a result that is known only by the name of its directory. It may turn out to be incomplete.
type Stored struct {
	desc.Keys
	Dir string
	Job *Job
}

// Results lists the job's results.
func (j *Job) Results() (results []Stored) {
	entries, _ := j.FS.ReadDir(j.Path("results")) // what cannot be listed is made again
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
	// Results are deleted in parallel, since freeing a gigabyte of page cache takes one core over 0.1 s.
	var removing errgroup.Group
	removing.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range j.Results() {
		removing.Go(func() error { return j.FS.RemoveAll(r.Dir) })
	}
	_ = removing.Wait() // what is left is tried again below
	return errors.Join(j.FS.RemoveAll(j.Path("results")), j.RemoveFailures())
}

// Load reads the result's record.
func (s Stored) Load() (*desc.Result, error) {
	r, err := LoadResult(s.Job.FS, s.Dir)
	if err == nil && r.Keys != s.Keys {
		return nil, fmt.Errorf("%s holds another result's record", s.Dir)
	}
	return r, err
}

// Adopt links the stored result's files into dir, checks them, and saves its loaded record r there. If remote is set,
// local files are then moved to that folder. Objects stay where they are.
func (s Stored) Adopt(ctx context.Context, r *desc.Result, dir, remote string) (err error) {
	defer func() {
		if err != nil {
			_ = s.Job.FS.RemoveAll(dir) // what is left has no record, so it is never reused
		}
	}()
	if err := s.Job.FS.MkdirAll(dir); err != nil {
		return err
	}
	for _, f := range r.Files {
		if f.Freed || r.Remote != "" {
			continue
		}
		if err := s.Job.FS.Share(r.Path(f), filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	r.Dir = dir
	if err := CheckResult(ctx, s.Job.FS, r, true); err != nil {
		return err
	}
	if err := Offload(ctx, s.Job.FS, r, remote); err != nil {
		return err
	}
	return SaveResult(s.Job.FS, r)
}

// Cached reports whether the job's results are kept as a cache, and not for resuming it.
func (j *Job) Cached() bool { return j.Cache && j.Succeeded }

// TrimCache keeps one copy of each result of some jobs, given the newest first, up to limit bytes. It returns how many
// of the first job's results it had to delete.
func TrimCache(jobs []*Job, limit int64) (lost int, err error) {
	kept := map[desc.Keys]bool{}
	for i, j := range jobs {
		for _, s := range j.Results() {
			if !kept[s.Keys] {
				limit -= s.size()
				if limit >= 0 {
					kept[s.Keys] = true
					continue
				}
				if i == 0 {
					lost++
				}
			}
			err = errors.Join(err, j.FS.RemoveAll(s.Dir))
		}
	}
	return lost, err
}

// size returns the bytes of the result's files, including those that are objects.
func (s Stored) size() int64 {
	size := treeSize(s.Job.FS, s.Dir)
	if holdsOnly(s.Job.FS, s.Dir, resultRecord) {
		for _, bytes := range s.objects() {
			size += bytes
		}
	}
	return size
}

// treeSize returns the bytes of the files under dir, as far as they can be listed.
func treeSize(fsys disk.FS, dir string) (size int64) {
	entries, _ := fsys.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			size += treeSize(fsys, filepath.Join(dir, entry.Name()))
		} else if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}

// TrimUnfinished limits the results of some jobs that did not succeed, given the newest first, to limit bytes. The
// newest job and the one with the most results keep theirs whatever the size, so that they can be resumed.
func TrimUnfinished(jobs []*Job, limit int64) (err error) {
	if len(jobs) <= 2 {
		return nil
	}
	sizes, largest := make([]int64, len(jobs)), 1
	for i := 1; i < len(jobs); i++ {
		for _, s := range jobs[i].Results() {
			sizes[i] += s.size()
		}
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
// It leaves whatever else is in the build directory, which may be the user's own.
func (s Store) RemoveBuilds() (size int64, err error) {
	if jobs, err := s.Jobs(); err != nil || len(jobs) > 0 {
		return 0, err
	}
	entries, _ := s.FS.ReadDir(s.path("build")) // there may be no such directory
	removed := false
	for _, entry := range entries {
		dir := s.path("build", entry.Name())
		if entry.IsDir() && buildName.MatchString(entry.Name()) && holdsOnly(s.FS, dir, ".gitignore", "lock", "plugin", "plugin-go-tmp-umask", "sha256", "stamp") {
			size, removed = size+treeSize(s.FS, dir), true
			err = errors.Join(err, s.FS.RemoveAll(dir))
		}
	}
	if removed {
		_ = s.FS.Do("remove", s.path("build"), func() error { return syscall.Rmdir(s.path("build")) }) // fails unless it is empty
	}
	return size, err
}
