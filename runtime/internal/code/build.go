package code

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// buildForJob builds a package for the machines that run the job. For pods it builds without cgo, so that any image
// will do. If this machine cannot run that binary, it builds a second one to pass to try.
func (l *Loader) buildForJob(ctx context.Context, pkg string, try func(path string) error) (desc.Binary, error) {
	var platform []string
	runsHere := true
	if l.Spec.Runtime.Executor == spec.OnKubernetes {
		arch := l.Spec.Kubernetes.Arch
		platform = []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + arch}
		runsHere = runtime.GOOS == "linux" && runtime.GOARCH == arch
	}
	if runsHere || try == nil {
		return l.build(ctx, pkg, try, platform...)
	}
	b, err := l.build(ctx, pkg, nil, platform...)
	if err == nil {
		_, err = l.build(ctx, pkg, try)
	}
	return b, err
}

// build builds a package unless the last build is still up to date, snapshots the binary and calls try with it.
// Platform holds the variables for a cross-build, if any.
func (l *Loader) build(ctx context.Context, pkg string, try func(path string) error, platform ...string) (desc.Binary, error) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return desc.Binary{}, errors.New("it is a Go package directory, and there is no go command on PATH: install Go, or name a plugin that is already built")
	}
	if try == nil {
		try = func(string) error { return nil }
	}
	dir, release, err := l.lockBuild(ctx, pkg, platform)
	if err != nil {
		return desc.Binary{}, err
	}
	want, _ := l.WorkDir.FS.ReadFile(filepath.Join(dir, store.BuildSHA256))
	if record, _ := l.WorkDir.FS.ReadFile(filepath.Join(dir, store.BuildStamp)); stampHolds(record, goTool, string(want)) {
		checksum, _ := l.WorkDir.FS.ReadFile(filepath.Join(dir, store.BuildChecksum))
		// The binary is tried while its checksum is verified, and without the lock. The checksum shows whether it was
		// damaged or replaced meanwhile.
		release()
		if b, err := l.linkToBin(filepath.Join(dir, store.BuildBinary), string(want), string(checksum), try); !errors.Is(err, errDamagedBuild) {
			return b, err
		}
		if dir, release, err = l.lockBuild(ctx, pkg, platform); err != nil {
			return desc.Binary{}, err
		}
	}
	b, err := l.compile(ctx, goTool, pkg, dir, platform)
	release()
	if err != nil {
		return b, err
	}
	return b, try(b.Path)
}

func (l *Loader) lockBuild(ctx context.Context, pkg string, platform []string) (dir string, release func(), err error) {
	// The timer starts before the lock, since waiting for another job's build takes as long.
	var builtBefore atomic.Bool
	done := l.announceIfSlow(pkg, &builtBefore)
	name := pkg + strings.Join(platform, " ")
	dir, unlock, err := l.WorkDir.LockBuild(ctx, name)
	if err != nil && l.SpareDir != "" {
		dir, unlock, err = store.WorkDir{Dir: l.SpareDir, FS: l.WorkDir.FS}.LockBuild(ctx, name)
	}
	if err != nil {
		done()
		return "", nil, err
	}
	_, err = os.Stat(filepath.Join(dir, store.BuildSHA256))
	builtBefore.Store(err == nil)
	return dir, func() { unlock(); done() }, nil
}

func (l *Loader) compile(ctx context.Context, goTool, pkg, dir string, platform []string) (desc.Binary, error) {
	// Go trusts a binary whose build id is right, so one whose body is damaged must go first.
	built, sumPath, stampPath := filepath.Join(dir, store.BuildBinary), filepath.Join(dir, store.BuildSHA256), filepath.Join(dir, store.BuildStamp)
	want, _ := l.WorkDir.FS.ReadFile(sumPath)
	earlier, _ := l.WorkDir.FS.ReadFile(stampPath) // there may be none
	recordFor := beginStamp(ctx, earlier, goTool, pkg, platform...)
	if sum, err := l.hashFile(built); err != nil || sum != string(want) {
		if err := l.WorkDir.FS.RemoveAll(built); err != nil {
			return desc.Binary{}, err
		}
	}
	cmd := exec.Command(goTool, "build", "-trimpath", "-buildvcs=false", "-o", built, ".")
	// GOTMPDIR puts Go's temporary files where they are swept if the build is killed. GOGC=400 takes a quarter off a
	// build that has nothing to do. A GOGC of the user's comes later in the list, and so wins.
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
	b, err := l.copyToBin(built, nil)
	if err == nil {
		checksum := []byte(l.checksumOf(b.Path, b.SHA256))
		err = errors.Join(l.WorkDir.FS.WriteFile(filepath.Join(dir, store.BuildChecksum), checksum), l.WorkDir.FS.WriteFile(stampPath, recordFor(b.SHA256)))
	}
	if err != nil || b.SHA256 == string(want) {
		return b, err
	}
	return b, l.WorkDir.FS.WriteFile(sumPath, []byte(b.SHA256))
}

// announceIfSlow tells the user of a build that has not called done within a second.
func (l *Loader) announceIfSlow(pkg string, builtBefore *atomic.Bool) (done func()) {
	if l.Notice == nil {
		return func() {}
	}
	announced := make(chan struct{})
	timer := time.AfterFunc(time.Second, func() {
		defer close(announced)
		notice := "go: building " + pkg
		if !builtBefore.Load() {
			notice += "; a first build also compiles what it imports, which can take a minute"
		}
		l.Notice(notice)
	})
	return func() {
		if !timer.Stop() {
			<-announced
		}
	}
}
