package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/store"
)

// Cleaned is what [Clean] did.
type Cleaned struct {
	Jobs    int
	Bytes   int64
	Running []string // the ids of the jobs that it spared
}

// Clean removes the chosen jobs that are not running.
func Clean(ctx context.Context, dir store.WorkDir, chosen func(*store.Job) bool) (c Cleaned, err error) {
	jobs, err := dir.Jobs()
	if err != nil {
		return c, err
	}
	if _, err := os.Stat(dir.Dir); errors.Is(err, fs.ErrNotExist) {
		// Taking the lock would create the directory.
		return c, nil
	}
	locking, cancel := context.WithTimeoutCause(ctx, lockTimeout,
		fmt.Errorf("another mrt has held the lock of %s for %v: try again, or continue that process if it is suspended", dir.Dir, lockTimeout))
	defer cancel()
	err = dir.WithStopped(locking, func(stopped []*store.Job) (unswept error) {
		swept := map[string]error{} // by output
		for _, j := range slices.DeleteFunc(stopped, func(j *store.Job) bool { return !chosen(j) }) {
			if _, done := swept[j.Output]; !done && !j.Succeeded && blob.IsObject(j.Output) {
				swept[j.Output] = output.Recover(ctx, j.FS, j.Output)
			}
			if err := swept[j.Output]; err != nil && !j.Succeeded {
				unswept = fmt.Errorf("job %s is kept, as it may have left uploads: %w", j.ID, err)
				continue
			}
			c.Jobs, c.Bytes = c.Jobs+1, c.Bytes+j.Size()
			if err := j.Remove(); err != nil {
				return fmt.Errorf("removing job %s: %w", j.ID, err)
			}
			// Recover must follow the removal, or it would move linked parts back into the job's directory.
			if !j.Succeeded && !j.Ownerless() && filepath.IsAbs(j.Output) {
				unswept = cmp.Or(unswept, output.Recover(ctx, j.FS, j.Output))
			}
		}
		objects, scratchErr := dir.SweepScratch(ctx, nil)
		freed, err := dir.RemoveBuilds()
		c.Bytes += objects + freed
		return cmp.Or(unswept, scratchErr, err)
	})
	for _, j := range jobs {
		if chosen(j) && !j.Ownerless() && j.Running() {
			c.Running = append(c.Running, j.ID)
		}
	}
	return c, err
}
