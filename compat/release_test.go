//go:build !race

package compat

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mrt/mrt/internal/programtest"
)

// A version is a source tree, and the mrt built from it.
type version struct {
	name, source, mrt string
	// plugins is a directory with testdata/programs, as built in a project that has this version's SDK.
	plugins string
}

// hasPipelines is false of the first release.
func (v version) hasPipelines() bool {
	_, err := os.Stat(filepath.Join(v.source, "plugin-sdk/flow"))
	return err == nil
}

var (
	current  version
	releases []version
)

func TestMain(m *testing.M) {
	// The releases take a script under /dev/shm for a device.
	if strings.HasPrefix(os.TempDir(), "/dev/") {
		_ = os.Unsetenv("TMPDIR")
	}
	dir, err := os.MkdirTemp("", "mrt-compat")
	if err == nil {
		if err = buildAll(dir); err == nil {
			m.Run()
		}
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAll(dir string) error {
	checkout, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	current = newVersion(dir, "current")
	current.source = checkout
	if err := current.build(); err != nil {
		return err
	}
	archives, err := filepath.Glob(filepath.Join(checkout, "compat/testdata/releases/*.tar.gz"))
	if len(archives) == 0 {
		return errors.Join(err, errors.New("no release in testdata/releases"))
	}
	for _, archive := range archives {
		r := newVersion(dir, strings.TrimSuffix(filepath.Base(archive), ".tar.gz"))
		if err := unpack(archive, r.source); err != nil {
			return err
		}
		if err := r.build(); err != nil {
			return err
		}
		releases = append(releases, r)
	}
	return nil
}

func newVersion(dir, name string) version {
	dir = filepath.Join(dir, name)
	return version{name: name, source: filepath.Join(dir, "source"), mrt: filepath.Join(dir, "mrt"), plugins: filepath.Join(dir, "plugins")}
}

// unpack makes one change to a release: its file operations first call the function in testdata/die.go.
func unpack(archive, source string) error {
	if err := os.MkdirAll(source, 0o777); err != nil {
		return err
	}
	if _, err := output(source, "tar", "-xzf", archive); err != nil {
		return err
	}
	disk := filepath.Join(source, "runtime/internal/disk")
	if _, err := output(".", "cp", "testdata/die.go", disk); err != nil {
		return err
	}
	path := filepath.Join(disk, "disk.go")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const everyOperation = "Do(op, path string, run func() error) error {"
	return os.WriteFile(path, bytes.Replace(text, []byte(everyOperation), []byte(everyOperation+" dieIfAsked(op, path)"), 1), 0o666)
}

func (v version) build() error {
	if err := build(v.source, v.mrt, "./cmd/mrt"); err != nil {
		return err
	}
	project := v.plugins + "-project"
	if err := os.CopyFS(project, os.DirFS("testdata/programs")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(project, "go.mod"), []byte("module example.com/programs\n"), 0o666); err != nil {
		return err
	}
	if _, err := output(project, v.mrt, "new", "--update-sdk", "."); err != nil {
		return err
	}
	programs := []string{"./mapreduce"}
	if v.hasPipelines() {
		programs = append(programs, "./pipeline")
	}
	return build(project, v.plugins+"/", programs...)
}

func build(source, target string, packages ...string) error {
	args := append([]string{"build", "-o", target}, programtest.BuildFlags...)
	_, err := output(source, "go", append(args, packages...)...)
	return err
}

// environment keeps the user's site file and Go workspace out of the tests.
func environment() []string { return append(os.Environ(), "MRT_CONFIG=/dev/null", "GOWORK=off") }

func output(dir, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(environment(), "PWD="+dir), &stderr
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return printed, err
}

// run returns what a successful mrt printed.
func (v version) run(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	printed, err := output(dir, v.mrt, args...)
	if err != nil {
		t.Fatal(err)
	}
	return printed
}

func forEachRelease(t *testing.T, test func(*testing.T, version)) {
	t.Parallel()
	if err := statSource(); err != nil {
		t.Fatal(err)
	}
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) { test(t, r) })
	}
}

// statSource keeps go test from reusing a stale result. It notices only the files that the test
// itself looks at, and it is the go command that reads this checkout's source.
var statSource = sync.OnceValue(func() (err error) {
	for _, path := range []string{"../go.mod", "../cmd/mrt", "../runtime", "../plugin-sdk", "../internal", "testdata"} {
		err = errors.Join(err, filepath.Walk(path, func(_ string, _ os.FileInfo, err error) error { return err }))
	}
	return err
})
