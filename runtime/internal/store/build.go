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
func (s Store) LockBuild(ctx context.Context, pkg string) (dir string, release func(), err error) {
	dir = s.path("build", desc.NewHasher().Add(pkg).Key().String())
	held, err := s.lock(ctx, dir, s.FS.MkdirPrivate)
	if err != nil {
		return "", nil, err
	}
	s.hideFromGit(dir, "*\n")
	return dir, held.Release, nil
}

var buildName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// RemoveBuilds deletes the built packages if no job is left, and returns their size. Call it within WithStopped.
// It leaves whatever else is in the build directory, which may be the user's own.
func (s Store) RemoveBuilds() (size int64, err error) {
	if jobs, err := s.Jobs(); err != nil || len(jobs) > 0 {
		return 0, err
	}
	entries, _ := s.FS.ReadDir(s.path("build")) // there may be no such directory
	removed := false
	for _, entry := range entries {
		dir := s.path("build", entry.Name())
		if entry.IsDir() && buildName.MatchString(entry.Name()) && holdsOnly(s.FS, dir, buildFiles...) {
			size, removed = size+treeSize(s.FS, dir), true
			err = errors.Join(err, s.FS.RemoveAll(dir))
		}
	}
	if removed {
		_ = s.FS.Do("remove", s.path("build"), func() error { return syscall.Rmdir(s.path("build")) }) // fails unless it is empty
	}
	return size, err
}
