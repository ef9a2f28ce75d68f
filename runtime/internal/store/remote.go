package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// With runtime.scratch, a result's record stays in the work directory, and its files go to an object store. Jobs share
// such objects by naming them in their records, so an object is deleted only by a sweep that finds no record of it.
const (
	scratchSuffix  = ".scratch"
	scratchHeading = "mrt scratch 1\n"
)

// UseScratch returns the URL of the job's own folder below url. It first notes that URL in the work directory, for
// later sweeps.
func (j *Job) UseScratch(url string) (string, error) {
	folder := blob.Join(url, j.ID)
	return folder, replace(j.FS, j.Dir+scratchSuffix, []byte(scratchHeading+folder))
}

// Offload moves a result's files from its directory to the folder remote. It does nothing if remote is empty, or if the
// files are remote already.
func Offload(ctx context.Context, fsys disk.FS, r *desc.Result, remote string) error {
	if remote == "" || r.Remote != "" {
		return nil
	}
	var files []*desc.ResultFile
	for i := range r.Files {
		if !r.Files[i].Freed {
			files = append(files, &r.Files[i])
		}
	}
	const atOnce = 4 // each upload holds a file open
	for batch := range slices.Chunk(files, atOnce) {
		if err := blob.Each(ctx, batch, func(ctx context.Context, f *desc.ResultFile) error { return upload(ctx, fsys, r.Path(*f), f, remote) }); err != nil {
			return err
		}
	}
	r.Remote = remote
	return nil
}

func upload(ctx context.Context, fsys disk.FS, path string, f *desc.ResultFile, remote string) (err error) {
	if f.Kind == desc.RunFile {
		if f.Index, err = spill.IndexOf(fsys, path); err != nil {
			return err
		}
	}
	file, err := fsys.Open(path)
	if err != nil {
		return err
	}
	defer file.Release()
	if err := blob.At(ctx, fsys, remote).Put(blob.Join(remote, f.Name), file, f.Size); err != nil {
		return err
	}
	return fsys.RemoveAll(path)
}

// objects returns the sizes of the objects that the result names, by URL.
func (s Stored) objects() map[string]int64 {
	sizes := map[string]int64{}
	if r, err := s.Load(); err == nil && r.Remote != "" {
		for _, f := range r.Files {
			if !f.Freed {
				sizes[r.Path(f)] = f.Size
			}
		}
	}
	return sizes
}

// SweepScratch deletes the objects of stopped jobs that no result names, and returns their size. Call it within
// WithStopped. The job ending, which may be nil, counts as stopped.
func (w WorkDir) SweepScratch(ctx context.Context, ending *Job) (freed int64, err error) {
	entries, _ := w.FS.ReadDir(w.path("jobs")) // what cannot be listed is swept another time
	var named map[string]int64
	for _, entry := range entries {
		id, isNote := strings.CutSuffix(entry.Name(), scratchSuffix)
		if owner := (&Job{FS: w.FS, Dir: w.path("jobs", id)}); !isNote || !jobID.MatchString(id) || (ending == nil || id != ending.ID) && owner.Running() {
			continue
		}
		if named == nil {
			if named, err = w.namedObjects(); err != nil {
				return freed, err
			}
		}
		size, sweepErr := w.sweep(ctx, id, named)
		freed, err = freed+size, cmp.Or(err, sweepErr)
	}
	return freed, err
}

func (w WorkDir) namedObjects() (map[string]int64, error) {
	named := map[string]int64{}
	jobs, err := w.Jobs()
	for _, j := range jobs {
		for _, stored := range j.Results() {
			maps.Copy(named, stored.objects())
		}
	}
	return named, err
}

func (w WorkDir) sweep(ctx context.Context, id string, named map[string]int64) (freed int64, err error) {
	note := w.path("jobs", id+scratchSuffix)
	text, err := w.FS.ReadFile(note)
	folder, known := strings.CutPrefix(string(text), scratchHeading)
	if info, statErr := os.Stat(note); statErr != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return 0, nil // another user's results cannot be read, so their objects would all seem unused
	} else if err != nil || !known || !blob.IsObject(folder) || !strings.HasSuffix(folder, "/"+id) {
		return 0, err
	}
	var unnamed []string
	var keepsAny bool
	remote := blob.At(ctx, w.FS, folder)
	for e, err := range remote.Walk(folder) {
		if errors.Is(err, blob.ErrNoBucket) {
			return 0, w.FS.RemoveAll(note)
		} else if err != nil {
			return 0, err
		}
		if _, kept := named[blob.Join(folder, e.Name)]; kept {
			keepsAny = true
		} else {
			unnamed, freed = append(unnamed, blob.Join(folder, e.Name)), freed+e.Size
		}
	}
	if err = errors.Join(remote.Sweep(folder), remote.Delete(unnamed...)); err != nil || keepsAny {
		return freed, err
	}
	return freed, w.FS.RemoveAll(note)
}
