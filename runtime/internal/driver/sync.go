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

// A partSyncer syncs large parts while other tasks still run. Otherwise a disk with a write cache would begin to flush
// it only at the commit, while every core is idle.
type partSyncer struct {
	files   disk.FS
	syncing *errgroup.Group
}

func newPartSyncer(files disk.FS) partSyncer {
	s := partSyncer{files, new(errgroup.Group)}
	s.syncing.SetLimit(1)
	return s
}

// add starts to sync a result's large parts, unless an earlier sync is still running. The commit syncs every part in
// any case.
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
	// The kernel reports a lost write only once, so the part is deleted before a later job can reuse it.
	return errors.Join(fmt.Errorf("a part did not reach the disk, and is made again when you resubmit: %w", err), s.files.RemoveAll(path))
}

// wait waits for the syncs, and returns the first failure.
func (s partSyncer) wait() error { return s.syncing.Wait() }

// linksParts reports whether the commit links the tasks' files into the output. Otherwise it copies, joins or uploads
// them.
func (d *Driver) linksParts() bool {
	out := d.spec.Output
	return !d.spec.Runtime.Cache && d.scratch == "" && !out.IsJoined() && d.target != nil && !blob.IsObject(out.Path)
}
