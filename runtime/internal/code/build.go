package code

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
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/spec"
)

// Snapshot copies a plugin into the job's directory. A directory is built first, as a Go package.
func (l *Loader) Snapshot(ctx context.Context, plugin string) (desc.Binary, error) {
	info, err := os.Stat(plugin)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return desc.Binary{}, errors.New("it does not exist: name an executable or a Go package directory")
	case err != nil:
		return desc.Binary{}, err
	case info.IsDir():
		return l.buildForJob(ctx, plugin)
	case strings.HasSuffix(plugin, ".go"):
		return desc.Binary{}, errors.New("it is a source file: name the directory that holds it")
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return desc.Binary{}, errors.New("it is not executable: name a built plugin (chmod +x) or a Go package directory")
	}
	return l.copyToBin(plugin)
}

func (l *Loader) copyToBin(from string) (desc.Binary, error) {
	if err := l.Job.FS.MkdirAll(l.Job.Path("bin")); err != nil {
		return desc.Binary{}, err
	}
	temp := l.Job.Path("bin", rand.Text())
	if err := l.copyExecutable(from, temp); err != nil {
		return desc.Binary{}, err
	}
	// The copy is hashed, since the original may be changing.
	sum, err := l.hashFile(temp)
	if err != nil {
		return desc.Binary{}, err
	}
	b := desc.Binary{Path: l.Job.Path("bin", sum), SHA256: sum}
	return b, l.Job.FS.Rename(temp, b.Path)
}

func (l *Loader) copyExecutable(from, to string) error {
	// A process forked while the copy is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := l.Job.FS.Copy(from, to); err != nil {
		return err
	}
	return l.Job.FS.Chmod(to, 0o555)
}

// hashFile returns a file's SHA-256 in hex.
func (l *Loader) hashFile(path string) (string, error) {
	f, err := l.Job.FS.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Release()
	h := sha256.New()
	_, err = io.CopyBuffer(h, f, make([]byte, 128<<10))
	return hex.EncodeToString(h.Sum(nil)), err
}

// buildForJob builds for pods without cgo, so that any image will do. If this machine cannot run that, it builds another to probe.
func (l *Loader) buildForJob(ctx context.Context, pkg string) (desc.Binary, error) {
	if l.Spec.Runtime.Executor != spec.OnKubernetes {
		return l.build(ctx, pkg)
	}
	arch := l.Spec.Kubernetes.Arch
	b, err := l.build(ctx, pkg, "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if err != nil || runtime.GOOS == "linux" && runtime.GOARCH == arch {
		return b, err
	}
	native, err := l.build(ctx, pkg)
	if l.native == nil {
		l.native = map[string]string{}
	}
	l.native[b.Path] = native.Path
	return b, err
}

// build takes the variables that choose a platform, if that is not the user's own.
func (l *Loader) build(ctx context.Context, pkg string, platform ...string) (desc.Binary, error) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return desc.Binary{}, errors.New("it is a Go package directory, and there is no go command on PATH: install Go, or name a plugin that is already built")
	}
	// The timer starts before the lock, since waiting for another job's build takes as long.
	defer l.announceIfSlow(pkg)()
	dir, release, err := l.WorkDir.LockBuild(ctx, pkg+strings.Join(platform, " "))
	if err != nil {
		return desc.Binary{}, err
	}
	defer release()
	// Go trusts a binary whose build id is right, so one whose body is damaged must go first.
	built, sumPath := filepath.Join(dir, "plugin"), filepath.Join(dir, "sha256")
	want, _ := l.WorkDir.FS.ReadFile(sumPath)
	stampPath := filepath.Join(dir, "stamp")
	if record, _ := l.WorkDir.FS.ReadFile(stampPath); stampHolds(record, goTool, string(want)) {
		if b, err := l.copyToBin(built); err == nil && b.SHA256 == string(want) {
			return b, nil
		}
	}
	sources := findStamp(ctx, goTool, pkg, platform...)
	before := sources.sum()
	if sum, err := l.hashFile(built); err != nil || sum != string(want) {
		if err := l.WorkDir.FS.RemoveAll(built); err != nil {
			return desc.Binary{}, err
		}
	}
	cmd := exec.Command(goTool, "build", "-trimpath", "-buildvcs=false", "-o", built, ".")
	// Go's own temporary files go where they are swept if the build is killed.
	// Less collecting takes a quarter off a build that has nothing to do. A GOGC of the user's comes later, and wins.
	cmd.Dir, cmd.Env = pkg, slices.Concat([]string{"GOGC=400"}, os.Environ(), platform, []string{"GOTMPDIR=" + l.Job.TempDir, "PWD=" + pkg})
	printed, err := proc.Output(cmd, ctx.Done())
	if ctx.Err() != nil {
		return desc.Binary{}, ctx.Err()
	}
	if err != nil {
		return desc.Binary{}, fmt.Errorf("it does not build (go build %w); mend it and try again:\n%s", err, strings.TrimSpace(printed))
	}
	if info, err := os.Stat(built); err == nil && info.Mode()&0o111 == 0 {
		return desc.Binary{}, errors.New("it is not a main package: name the directory whose main calls sdk.Serve")
	}
	b, err := l.copyToBin(built)
	if err == nil && sources.isTrue(ctx, before, pkg, platform...) {
		err = l.WorkDir.FS.WriteFile(stampPath, sources.record(before, b.SHA256))
	}
	if err != nil || b.SHA256 == string(want) {
		return b, err
	}
	return b, l.WorkDir.FS.WriteFile(sumPath, []byte(b.SHA256))
}

// announceIfSlow tells the user of a build that has not called done within a second.
func (l *Loader) announceIfSlow(pkg string) (done func()) {
	if l.Notice == nil {
		return func() {}
	}
	announced := make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		defer close(announced)
		l.Notice("go: building " + pkg + "; a first build also compiles what it imports, which can take a minute")
	})
	return func() {
		if !timer.Stop() {
			<-announced
		}
	}
}
