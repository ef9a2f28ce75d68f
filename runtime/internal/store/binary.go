package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A Binary is a snapshot of an executable.
type Binary struct{ Path, SHA256 string }

// Snapshot copies a plugin into the job's directory. A directory is built first, as a Go package.
func (s Store) Snapshot(ctx context.Context, j *Job, plugin string) (Binary, error) {
	info, err := os.Stat(plugin)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Binary{}, errors.New("it does not exist: name an executable or a Go package directory")
	case err != nil:
		return Binary{}, err
	case info.IsDir():
		return s.build(ctx, j, plugin)
	case strings.HasSuffix(plugin, ".go"):
		return Binary{}, errors.New("it is a source file: name the directory that holds it")
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return Binary{}, errors.New("it is not executable: name a built plugin (chmod +x) or a Go package directory")
	}
	return j.snapshot(plugin)
}

func (j *Job) snapshot(from string) (Binary, error) {
	if err := disk.MkdirAll(j.Path("bin")); err != nil {
		return Binary{}, err
	}
	temp := j.Path("bin", rand.Text())
	if err := copyExecutable(from, temp); err != nil {
		return Binary{}, err
	}
	// The copy is hashed, since the original may be changing.
	sum, err := HashFile(temp)
	if err != nil {
		return Binary{}, err
	}
	b := Binary{j.Path("bin", sum), sum}
	return b, disk.Rename(temp, b.Path)
}

func copyExecutable(from, to string) error {
	// A process forked while the copy is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := disk.Copy(from, to); err != nil {
		return err
	}
	return os.Chmod(to, 0o555)
}

// HashFile returns a file's SHA-256 in hex.
func HashFile(path string) (string, error) {
	f, err := disk.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Release()
	h := sha256.New()
	_, err = io.CopyBuffer(h, f, make([]byte, 128<<10))
	return hex.EncodeToString(h.Sum(nil)), err
}

func (s Store) build(ctx context.Context, j *Job, pkg string) (Binary, error) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return Binary{}, errors.New("it is a Go package directory, and there is no go command on PATH: install Go, or name a plugin that is already built")
	}
	dir := s.path("build", NewHasher().Add(pkg).Key().String())
	held, err := lock(ctx, dir, disk.MkdirPrivate)
	if err != nil {
		return Binary{}, err
	}
	defer held.Release()
	// Go trusts a binary whose build id is right, so one whose body is damaged must go first.
	built, sumPath := filepath.Join(dir, "plugin"), filepath.Join(dir, "sha256")
	want, _ := disk.ReadFile(sumPath)
	if sum, err := HashFile(built); err != nil || sum != string(want) {
		if err := disk.RemoveAll(built); err != nil {
			return Binary{}, err
		}
	}
	cmd := exec.Command(goTool, "build", "-trimpath", "-buildvcs=false", "-o", built, ".")
	// Go's own temporary files go where they are swept if the build is killed.
	cmd.Dir, cmd.Env = pkg, append(os.Environ(), "GOTMPDIR="+j.TempDir, "PWD="+pkg)
	if printed, err := child.Output(cmd, ctx.Done()); ctx.Err() != nil {
		return Binary{}, ctx.Err()
	} else if err != nil {
		return Binary{}, fmt.Errorf("it does not build (go build %w); mend it and try again:\n%s", err, strings.TrimSpace(printed))
	}
	if info, err := os.Stat(built); err == nil && info.Mode()&0o111 == 0 {
		return Binary{}, errors.New("it is not a main package: name the directory whose main calls sdk.Serve")
	}
	b, err := j.snapshot(built)
	if err != nil || b.SHA256 == string(want) {
		return b, err
	}
	return b, disk.WriteFile(sumPath, []byte(b.SHA256))
}
