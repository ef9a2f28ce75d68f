package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// keptJobs is how many of a spec's jobs keep their logs and manifests once they hold no results.
const keptJobs = 20

// lockPatience is how long tidying and cleaning wait for another process to leave the work directory.
const lockPatience = 30 * time.Second

// survey sweeps up after dead drivers, and finds what earlier jobs have stored.
func (d *driver) survey() error {
	return d.store.WithStopped(d.ctx, func(stopped []*store.Job) error {
		for _, j := range stopped {
			_ = j.RemoveScratch()        // it is only in the way, and may be another user's
			_ = disk.MkdirPrivate(j.Dir) // the first release left it open
		}
		_ = d.trimUnfinished(stopped) // a driver that was killed could not; tidy tries again
		d.shelf = newShelf(d.spec, stopped, d.options.KeepFinished)
		return nil
	})
}

// tidy deletes what the job no longer needs. A job that did not succeed keeps its results, to be resumed.
func (d *driver) tidy() error {
	own := d.dir
	err := own.RemoveScratch()
	trim := func(stopped []*store.Job) error { return d.trimUnfinished(append([]*store.Job{own}, stopped...)) }
	if d.state == Succeeded {
		own.Succeeded, trim = true, d.supersede
		err = errors.Join(err, own.Save())
		if !own.Cache {
			err = errors.Join(err, own.RemoveResults())
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	return errors.Join(err, d.store.WithStopped(ctx, func(stopped []*store.Job) error {
		return errors.Join(trim(stopped), d.forgetOld(stopped))
	}))
}

// trimUnfinished caps what this spec's jobs keep for resuming.
func (d *driver) trimUnfinished(jobs []*store.Job) error {
	unfinished := slices.DeleteFunc(slices.Clone(jobs), func(j *store.Job) bool { return j.Spec != d.dir.Spec || j.Succeeded })
	return store.TrimUnfinished(unfinished, d.spec.Runtime.CacheSize)
}

// forgetOld deletes the jobs that belong to no spec, and this spec's old ones that hold no results.
func (d *driver) forgetOld(stopped []*store.Job) (err error) {
	seen := 1
	for _, j := range stopped {
		if j.Spec == d.dir.Spec {
			seen++
		}
		if j.Ownerless() || j.Spec == d.dir.Spec && seen > keptJobs && len(j.Results()) == 0 {
			err = errors.Join(err, j.Remove())
		}
	}
	return err
}

// supersede deletes what a success has made useless in other jobs.
func (d *driver) supersede(stopped []*store.Job) (err error) {
	cached := []*store.Job{d.dir}
	for _, j := range stopped {
		if j.Cached() {
			cached = append(cached, j)
		} else if sameJob(j.JobRecord, d.dir.JobRecord) {
			err = errors.Join(err, j.RemoveResults())
		}
	}
	if !d.dir.Cache {
		return err
	}
	lost, trimErr := store.TrimCache(cached, d.spec.Runtime.CacheSize)
	if lost > 0 {
		d.notice("warning: the results of %s did not fit in the cache: raise runtime.cache_size", tasks(lost))
	}
	return errors.Join(err, trimErr)
}

// CleanOptions say which jobs [Clean] removes. By default they are the spec's own.
type CleanOptions struct {
	ID  string // only this one
	All bool   // those of every spec that uses the work directory
}

// Cleaned is what [Clean] did.
type Cleaned struct {
	Jobs    int
	Bytes   int64
	Running []string // the ids of the jobs that it spared
}

// Clean removes jobs that are not running from the spec's work directory, with their logs and results.
func Clean(ctx context.Context, s *spec.Spec, o CleanOptions) (c Cleaned, err error) {
	dir, owner := store.Store(s.Runtime.WorkDir), recordOf(s)
	chosen := func(j *store.Job) bool {
		return j.ID == o.ID || o.ID == "" && (o.All || j.Spec == owner.Spec || j.Ownerless())
	}
	jobs, err := dir.Jobs()
	if err == nil && o.ID != "" && !slices.ContainsFunc(jobs, chosen) {
		err = noSuchJob(s, o.ID)
	}
	if _, missing := os.Stat(string(dir)); err != nil || missing != nil {
		return c, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience,
		fmt.Errorf("another mrt has held the lock of %s for %v: try again, or continue that process if it is suspended", dir, lockPatience))
	defer cancel()
	err = dir.WithStopped(ctx, func(stopped []*store.Job) error {
		for _, j := range slices.DeleteFunc(stopped, func(j *store.Job) bool { return !chosen(j) }) {
			c.Jobs, c.Bytes = c.Jobs+1, c.Bytes+store.Size(j.Dir)
			if err := j.Remove(); err != nil {
				return fmt.Errorf("removing job %s: %w", j.ID, err)
			}
			if !j.Succeeded && !j.Ownerless() {
				sweepOutput(j.Output)
			}
		}
		freed, err := dir.RemoveBuilds()
		c.Bytes += freed
		return err
	})
	for _, j := range jobs {
		if chosen(j) && !j.Ownerless() && j.Running() {
			c.Running = append(c.Running, j.ID)
		}
	}
	return c, err
}

// sweepOutput removes what a dead job left beside its output, as taking a claim does.
func sweepOutput(path string) {
	if target, err := output.Claim(path, false, slices.Values([]string(nil))); err == nil {
		target.Release()
	}
}
