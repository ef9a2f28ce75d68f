package driver

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mrt/mrt/runtime/internal/store"
)

// keptJobs is how many of a spec's jobs keep their logs and manifests once they hold no results.
const keptJobs = 20

// lockTimeout is how long tidying and cleaning wait for another process to release the work directory's lock.
const lockTimeout = 30 * time.Second

// A tidier deletes what a job, and others in its work directory, no longer need.
type tidier struct {
	workDir   store.WorkDir
	own       *store.Job
	cacheSize int64
	notice    func(format string, args ...any)
}

// beforeJob deletes the temporary files that dead drivers have left. It ignores errors, since the files may be another
// user's.
func (t tidier) beforeJob(stopped []*store.Job) {
	for _, j := range stopped {
		_ = j.RemoveTemporaryFiles()
		_ = j.FS.MkdirPrivate(j.Dir) // the first release made it readable by all
	}
	_ = t.trimUnfinished(stopped)
}

// afterJob deletes the job's temporary files, and what other jobs need not keep. A job that did not succeed keeps its
// results, so that it can be resumed.
func (t tidier) afterJob(succeeded bool) {
	err := t.own.RemoveTemporaryFiles()
	trim := func(stopped []*store.Job) error { return t.trimUnfinished(append([]*store.Job{t.own}, stopped...)) }
	if succeeded {
		t.own.Succeeded, trim = true, t.supersede
		err = errors.Join(err, t.own.Save())
		if !t.own.Cache {
			err = errors.Join(err, t.own.RemoveResults())
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	err = errors.Join(err, t.workDir.WithStopped(ctx, func(stopped []*store.Job) error {
		// A driver may have died since beforeJob, or its children may still have been using its files then.
		for _, j := range stopped {
			_ = j.RemoveTemporaryFiles() // the files may be another user's
		}
		err := errors.Join(trim(stopped), t.forgetOld(stopped))
		_, unswept := t.workDir.SweepScratch(context.Background(), t.own)
		return errors.Join(err, unswept)
	}))
	if err != nil {
		t.notice("warning: could not tidy the work directory: %v; mrt clean will", err)
	}
}

// afterRefusal deletes the code that a job had put in runtime.scratch before it was refused.
func (t tidier) afterRefusal() {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	_ = t.workDir.WithStopped(ctx, func([]*store.Job) error { // the next job tries again
		_, err := t.workDir.SweepScratch(ctx, nil)
		return err
	})
}

// trimUnfinished limits the size of the results that this spec's unfinished jobs keep for resuming.
func (t tidier) trimUnfinished(jobs []*store.Job) error {
	unfinished := slices.DeleteFunc(slices.Clone(jobs), func(j *store.Job) bool { return j.Spec != t.own.Spec || j.Succeeded })
	return store.TrimUnfinished(unfinished, t.cacheSize)
}

// forgetOld deletes the jobs that belong to no spec, and this spec's jobs beyond keptJobs that hold no results.
func (t tidier) forgetOld(stopped []*store.Job) (err error) {
	seen := 1
	for _, j := range stopped {
		if j.Spec == t.own.Spec {
			seen++
		}
		if j.Ownerless() || j.Spec == t.own.Spec && seen > keptJobs && len(j.Results()) == 0 {
			err = errors.Join(err, j.Remove())
		}
	}
	return err
}

// supersede deletes the results of other jobs that this job's success has made useless, and trims the cache.
func (t tidier) supersede(stopped []*store.Job) (err error) {
	cached := []*store.Job{t.own}
	for _, j := range stopped {
		if j.Cached() {
			cached = append(cached, j)
		} else if j.SameJob(t.own.JobRecord) {
			err = errors.Join(err, j.RemoveResults())
		}
	}
	if !t.own.Cache {
		return err
	}
	err = errors.Join(err, store.DropOutdated(t.own, cached[1:]))
	lost, trimErr := store.TrimCache(cached, t.cacheSize)
	if lost > 0 {
		t.notice("warning: the results of %s did not fit in the cache: raise runtime.cache_size", tasks(lost))
	}
	return errors.Join(err, trimErr)
}
