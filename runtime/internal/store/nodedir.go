package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/runtime/internal/disk"
)

const nodeDirPrefix = "mrt-node-"

// A NodeDir is a worker process's directory on its node's own disk.
type NodeDir struct {
	Path string
	fs   disk.FS
	lock *disk.File
}

// NewNodeDir makes such a directory in parent. It also removes the directories there whose processes were killed.
func NewNodeDir(parent string) (*NodeDir, error) {
	var fsys disk.FS
	if err := fsys.MkdirAll(parent); err != nil {
		return nil, err
	}
	entries, _ := fsys.ReadDir(parent) // on failure, nothing is swept
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), nodeDirPrefix) && e.IsDir() {
			sweepNodeDir(fsys, filepath.Join(parent, e.Name()))
		}
	}
	path, err := os.MkdirTemp(parent, nodeDirPrefix)
	if err != nil {
		return nil, err
	}
	// The lock file is renamed to "lock" only once it is held, so that a sweep never mistakes a new directory for an
	// abandoned one.
	p := &NodeDir{Path: path, fs: fsys}
	if p.lock, err = fsys.Create(filepath.Join(path, "new")); err != nil {
		return nil, errors.Join(err, fsys.RemoveAll(path))
	}
	if _, err = p.lock.TryLock(); err == nil {
		err = fsys.Rename(p.lock.Name(), filepath.Join(path, "lock"))
	}
	if err != nil {
		p.Remove()
		return nil, err
	}
	return p, nil
}

func sweepNodeDir(fsys disk.FS, dir string) {
	f, err := fsys.Open(filepath.Join(dir, "lock"))
	if err != nil {
		return
	}
	defer f.Release()
	if locked, err := f.Locked(); !locked && err == nil {
		_ = fsys.RemoveAll(dir)
	}
}

// Remove deletes the directory.
func (p *NodeDir) Remove() {
	_ = p.fs.RemoveAll(p.Path) // on failure, the next sweep removes it
	p.lock.Release()
}
