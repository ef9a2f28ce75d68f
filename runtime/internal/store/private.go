package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/runtime/internal/disk"
)

const privatePrefix = "mrt-node-"

// A Private is a worker process's directory on its node's own disk.
type Private struct {
	Path string
	lock *disk.File
}

// NewPrivate makes one in parent, and removes those there whose processes were killed.
func NewPrivate(parent string) (*Private, error) {
	if err := disk.MkdirAll(parent); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(parent) // sweeping is a courtesy
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), privatePrefix) && e.IsDir() {
			sweepPrivate(filepath.Join(parent, e.Name()))
		}
	}
	path, err := os.MkdirTemp(parent, privatePrefix)
	if err != nil {
		return nil, err
	}
	// The lock gets its name once it is held, so a sweep never takes a new directory for a dead one.
	p := &Private{Path: path}
	if p.lock, err = disk.Create(filepath.Join(path, "new")); err != nil {
		return nil, errors.Join(err, disk.RemoveAll(path))
	}
	if _, err = p.lock.TryLock(); err == nil {
		err = disk.Rename(p.lock.Name(), filepath.Join(path, "lock"))
	}
	if err != nil {
		p.Remove()
		return nil, err
	}
	return p, nil
}

func sweepPrivate(dir string) {
	f, err := disk.Open(filepath.Join(dir, "lock"))
	if err != nil {
		return
	}
	defer f.Release()
	if locked, err := f.Locked(); !locked && err == nil {
		_ = disk.RemoveAll(dir)
	}
}

// Remove deletes the directory.
func (p *Private) Remove() {
	_ = disk.RemoveAll(p.Path) // or else the next sweep will
	p.lock.Release()
}
