package driver

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A partSyncer syncs large parts while other tasks still run. A disk with a write cache would otherwise
// begin to empty that only at the commit, with every core idle.
type partSyncer struct {
	files   disk.FS
	syncing *errgroup.Group
}

func newPartSyncer(files disk.FS) partSyncer {
	s := partSyncer{files, new(errgroup.Group)}
	s.syncing.SetLimit(1)
	return s
}

// add starts on a result's parts, unless the disk is busy with earlier ones. The commit syncs every part in any case.
func (s partSyncer) add(r *desc.Result) {
	const leastSize = 4 << 20
	for _, f := range r.Files {
		if f.Kind == desc.PartFile && f.Size >= leastSize {
			s.syncing.TryGo(func() error { return s.sync(r.Path(f)) })
		}
	}
}

func (s partSyncer) sync(path string) error {
	err := s.files.Sync(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) { // a swap may have dropped the result
		return nil
	}
	// The kernel reports a lost write only once, so a later job must not take the part.
	return errors.Join(fmt.Errorf("a part did not reach the disk, and is made again when you resubmit: %w", err), s.files.RemoveAll(path))
}

// wait returns the first failure.
func (s partSyncer) wait() error { return s.syncing.Wait() }

// linksParts reports whether the files that tasks write become those of the output, and are not copied, joined or uploaded.
func (d *Driver) linksParts() bool {
	out := d.spec.Output
	return !d.spec.Runtime.Cache && d.scratch == "" && !out.IsJoined() && d.target != nil && !blob.IsObject(out.Path)
}
