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
)

// buildFlags are those with which mrt builds a plugin, so all share Go's cache, wherever the source lies.
var buildFlags = []string{"-trimpath", "-buildvcs=false"}

// A version is a source tree, and the mrt built from it.
type version struct{ name, source, mrt string }

// A release also has testdata/programs in its tree, and their plugin built with its SDK.
type release struct {
	version
	plugin string
}

var (
	current  version
	releases []release
)

func TestMain(m *testing.M) {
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
	current = version{"current", checkout, filepath.Join(dir, "mrt")}
	if err := build(checkout, current.mrt, "./cmd/mrt"); err != nil {
		return err
	}
	archives, err := filepath.Glob(filepath.Join(checkout, "compat/testdata/releases/*.tar.gz"))
	if len(archives) == 0 {
		return errors.Join(err, errors.New("no release in testdata/releases"))
	}
	for _, archive := range archives {
		r, err := buildRelease(archive, dir)
		if err != nil {
			return err
		}
		releases = append(releases, r)
	}
	return nil
}

func buildRelease(archive, dir string) (release, error) {
	name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
	source := filepath.Join(dir, name)
	bin := filepath.Join(source, "bin")
	r := release{version{name, source, filepath.Join(bin, "mrt")}, filepath.Join(bin, "plugin")}
	if err := os.CopyFS(filepath.Join(source, "programs"), os.DirFS("testdata/programs")); err != nil {
		return r, err
	}
	if _, err := output(source, "tar", "-xzf", archive); err != nil {
		return r, err
	}
	return r, build(source, bin+"/", "./cmd/mrt", "./programs/plugin")
}

func build(source, target string, packages ...string) error {
	args := append([]string{"build", "-ldflags=-s -w", "-o", target}, buildFlags...)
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

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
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
	for _, path := range []string{"../go.mod", "../cmd/mrt", "../runtime", "../plugin-sdk", "testdata"} {
		err = errors.Join(err, filepath.Walk(path, func(_ string, _ os.FileInfo, err error) error { return err }))
	}
	return err
})
