package job

import (
	"errors"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// tidy deletes what the job no longer needs.
func (d *driver) tidy() error {
	return errors.Join(d.dir.RemoveScratch(), disk.RemoveAll(d.dir.Path("results")))
}
