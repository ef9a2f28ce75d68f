package code

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/runtime/internal/desc"
)

const hashBuffer = 128 << 10

// Snapshot copies a plugin into the job's directory. A directory is built first, as a Go package. If try is not nil, it
// is called with a path at which it may run the snapshot until it returns, and Snapshot returns its error.
func (l *Loader) Snapshot(ctx context.Context, plugin string, try func(path string) error) (desc.Binary, error) {
	info, err := os.Stat(plugin)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return desc.Binary{}, errors.New("it does not exist: name an executable or a Go package directory")
	case err != nil:
		return desc.Binary{}, err
	case info.IsDir():
		return l.buildForJob(ctx, plugin, try)
	case strings.HasSuffix(plugin, ".go"):
		return desc.Binary{}, errors.New("it is a source file: name the directory that holds it")
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return desc.Binary{}, errors.New("it is not executable: name a built plugin (chmod +x) or a Go package directory")
	}
	return l.copyToBin(plugin, try)
}

// intoBin calls prepare to make and try a snapshot under a temporary name, and then renames the snapshot to its hash.
func (l *Loader) intoBin(prepare func(temp string) (sum string, err error)) (desc.Binary, error) {
	if err := l.Job.FS.MkdirAll(l.Job.Path("bin")); err != nil {
		return desc.Binary{}, err
	}
	temp := l.Job.Path("bin", rand.Text())
	// If both names are already links to one file, the rename does nothing and leaves the temporary name.
	defer func() { _ = l.Job.FS.RemoveAll(temp) }()
	sum, err := prepare(temp)
	if err != nil {
		return desc.Binary{}, err
	}
	b := desc.Binary{Path: l.Job.Path("bin", sum), SHA256: sum}
	return b, l.Job.FS.Rename(temp, b.Path)
}

// copyToBin snapshots an executable. It hashes the copy, since the original may be changing. Hashing is the longest
// part of a small job's start, so it runs while the copy is written, and goes on during try.
func (l *Loader) copyToBin(from string, try func(path string) error) (desc.Binary, error) {
	return l.intoBin(func(temp string) (sum string, err error) {
		var hashing errgroup.Group
		grown := make(chan struct{}, 1)
		hashing.Go(func() (err error) {
			<-grown // after this the file exists, unless the copy has failed
			sum, err = l.hashGrowing(sha256.New(), temp, grown)
			return err
		})
		err = l.copyExecutable(from, temp, func() {
			select {
			case grown <- struct{}{}:
			default:
			}
		})
		close(grown)
		if err == nil && try != nil {
			err = try(temp)
		}
		err = cmp.Or(err, hashing.Wait())
		return sum, err
	})
}

// errDamagedBuild means that a binary which mrt built is missing or damaged, and must be built again.
var errDamagedBuild = errors.New("the built plugin is not as it was")

// linkToBin is copyToBin for a binary that mrt built, whose hash is known. Go replaces that file and never writes into
// it, so a hard link serves as a copy.
func (l *Loader) linkToBin(built, sum, checksum string, try func(path string) error) (desc.Binary, error) {
	return l.intoBin(func(temp string) (_ string, err error) {
		if l.Job.FS.Link(built, temp) == nil {
			err = l.Job.FS.Chmod(temp, 0o555)
		} else {
			err = l.copyExecutable(built, temp, func() {})
		}
		if err != nil || checksum == "" {
			return "", errDamagedBuild
		}
		var checking sync.WaitGroup
		var isSound bool
		checking.Go(func() { isSound = l.checksumOf(temp, sum) == checksum })
		err = try(temp)
		checking.Wait()
		if !isSound {
			return "", errDamagedBuild
		}
		return sum, err
	})
}

// checksumOf returns a file's SHA-256, sum, together with a much faster hash of its bytes. Comparing that later shows
// that sum still holds, without computing it again. It returns "" if the file cannot be read.
func (l *Loader) checksumOf(path, sum string) string {
	quick, err := l.hashGrowing(xxhash.New(), path, nil)
	if err != nil {
		return ""
	}
	return sum + " " + quick
}

func (l *Loader) copyExecutable(from, to string, grew func()) error {
	// A process forked while the copy is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := l.Job.FS.CopyWithProgress(from, to, grew); err != nil {
		return err
	}
	return l.Job.FS.Chmod(to, 0o555)
}

// hashFile returns a file's SHA-256 in hex.
func (l *Loader) hashFile(path string) (string, error) { return l.hashGrowing(sha256.New(), path, nil) }

// hashGrowing returns in hex the hash of a file that may still be growing. Grown receives a value after each append,
// and is closed after the last. It is nil for a complete file.
func (l *Loader) hashGrowing(h hash.Hash, path string, grown <-chan struct{}) (string, error) {
	f, err := l.Job.FS.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Release()
	buffer := make([]byte, hashBuffer)
	for growing := grown != nil; ; _, growing = <-grown {
		if _, err := io.CopyBuffer(h, f, buffer); err != nil {
			return "", err
		}
		if !growing {
			return hex.EncodeToString(h.Sum(nil)), nil
		}
	}
}
