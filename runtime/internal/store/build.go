package store

import (
	"context"
	"errors"
	"regexp"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// The files that package code keeps in a build directory. Each must also be in buildFiles.
const (
	BuildBinary   = "plugin"
	BuildSHA256   = "sha256"
	BuildChecksum = "checksum"
	BuildStamp    = "stamp"
)

// buildFiles lists all that mrt and Go write in a build directory. A directory that holds anything else is the user's.
var buildFiles = []string{".gitignore", "lock", BuildBinary, BuildBinary + "-go-tmp-umask", BuildSHA256, BuildChecksum, BuildStamp}

// LockBuild returns the directory in which a Go package is built, which is the caller's until it calls release.
func (w WorkDir) LockBuild(ctx context.Context, pkg string) (dir string, release func(), err error) {
	dir = w.path("build", desc.NewHasher().Add(pkg).Key().String())
	held, err := w.lock(ctx, dir, w.FS.MkdirPrivate)
	if err != nil {
		return "", nil, err
	}
	w.hideFromGit(dir, "*\n")
	return dir, held.Release, nil
}

var buildName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// RemoveBuilds deletes the built packages if no job is left, and returns their size. Call it within WithStopped.
// It leaves whatever else is in the build directory, which may be the user's own.
func (w WorkDir) RemoveBuilds() (size int64, err error) {
	if jobs, err := w.Jobs(); err != nil || len(jobs) > 0 {
		return 0, err
	}
	entries, _ := w.FS.ReadDir(w.path("build")) // there may be no such directory
	removed := false
	for _, entry := range entries {
		dir := w.path("build", entry.Name())
		if entry.IsDir() && buildName.MatchString(entry.Name()) && holdsOnly(w.FS, dir, buildFiles...) {
			size, removed = size+treeSize(w.FS, dir), true
			err = errors.Join(err, w.FS.RemoveAll(dir))
		}
	}
	if removed {
		_ = w.FS.Do("remove", w.path("build"), func() error { return syscall.Rmdir(w.path("build")) }) // fails unless it is empty
	}
	return size, err
}
