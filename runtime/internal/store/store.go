// Package store keeps the work directory:
//
//	build/HASH/          a Go package as last built, so that an unchanged one is not linked again
//	jobs/.gitignore      and one in each build
//	jobs/ID.scratch      where the job has put objects; it stays until they are all gone
//	jobs/ID/
//	  lock               held while the job's driver lives
//	  job                its record
//	  manifest.json, spec.toml, splits.jsonl
//	  bin/SHA256         snapshots of its binaries; beside them those of scripts and side files
//	  logs/TASK.N.log
//	  failures/TASK      what replay needs
//	  scratch/           spills
//	  results/DATA.CODE.N/  what one attempt made, under its two keys; "result" is written last
//
// Users may share a work directory, so build/HASH and jobs/ID are open to their owners alone.
// A job owns its directory, and writes to no other while that one's driver lives. It takes another
// job's result by linking the files, so that neither depends on the other afterwards.
package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// A WorkDir is a work directory.
type WorkDir struct {
	Dir string
	FS  disk.FS
}

func (w WorkDir) path(parts ...string) string {
	return filepath.Join(append([]string{w.Dir}, parts...)...)
}

// jobsPatterns is the .gitignore of the jobs directory. It matches only what mrt makes, since the work directory may be
// a user's folder with a jobs/ of its own.
const jobsPatterns = "/.gitignore\n/lock\n/[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]-*\n"

// hideFromGit writes a .gitignore, so that records and secrets are not committed by mistake. It never replaces a file
// of the user's.
func (w WorkDir) hideFromGit(dir, patterns string) {
	path := filepath.Join(dir, ".gitignore")
	if info, err := os.Lstat(path); err != nil || info.Size() == 0 {
		_ = w.FS.WriteFile(path, []byte(patterns)) // the next job tries again
	}
}

// lock makes a directory and takes its lock, which lasts until the file is released.
func (w WorkDir) lock(ctx context.Context, dir string, mkdir func(string) error) (*disk.File, error) {
	if err := mkdir(dir); err != nil {
		return nil, fmt.Errorf("%w; set runtime.work_dir to a directory that you can write to", err)
	}
	f, err := w.FS.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := f.Lock(ctx); err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}
