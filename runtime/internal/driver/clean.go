package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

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
func Clean(ctx context.Context, dir store.Store, chosen func(*store.Job) bool) (c Cleaned, err error) {
	jobs, err := dir.Jobs()
	if err != nil {
		return c, err
	}
	if _, err := os.Stat(dir.Dir); errors.Is(err, fs.ErrNotExist) { // taking the lock would make it
		return c, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout,
		fmt.Errorf("another mrt has held the lock of %s for %v: try again, or continue that process if it is suspended", dir.Dir, lockTimeout))
	defer cancel()
	err = dir.WithStopped(ctx, func(stopped []*store.Job) error {
		for _, j := range slices.DeleteFunc(stopped, func(j *store.Job) bool { return !chosen(j) }) {
			c.Jobs, c.Bytes = c.Jobs+1, c.Bytes+j.Size()
			if err := j.Remove(); err != nil {
				return fmt.Errorf("removing job %s: %w", j.ID, err)
			}
			if !j.Succeeded && !j.Ownerless() && filepath.IsAbs(j.Output) {
				sweepOutput(j)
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
func sweepOutput(j *store.Job) {
	if target, err := output.Claim(j.FS, j.Output, output.Options{}); err == nil {
		target.Release()
	}
}
