package store

import (
	"errors"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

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
