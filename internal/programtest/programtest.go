// Package programtest builds the programs that tests run, each once for a test binary.
package programtest

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// BuildFlags are mrt's for a plugin, so that every build shares Go's cache, and -s, which shortens each link.
var BuildFlags = []string{"-trimpath", "-buildvcs=false", "-ldflags=-s"}

var (
	dir      string
	building sync.Mutex
	built    = map[string]string{}
)

// Main runs a package's tests with a directory for their programs.
type Main struct{ M *testing.M }

// Run returns the tests' exit status.
func (m Main) Run() int {
	var err error
	if dir, err = os.MkdirTemp("", "mrt-programs"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return m.M.Run()
}

// A Program is a main package, and how to build it.
type Program struct {
	Package string
	Name    string   // of the executable
	Flags   []string // for go build, after BuildFlags
	Env     []string // for go build, after the test's own
}

// Build returns the path of the executable, which is alone in its directory. All tests share it, so none may change it.
func (p Program) Build() (string, error) {
	building.Lock()
	defer building.Unlock()
	key := fmt.Sprintf("%q", p)
	if path, ok := built[key]; ok {
		return path, nil
	}
	path := filepath.Join(dir, fmt.Sprint(len(built)), p.Name)
	build := exec.Command("go", slices.Concat([]string{"build", "-o", path}, BuildFlags, p.Flags, []string{p.Package})...)
	build.Env = append(os.Environ(), p.Env...)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", p.Package, err, out)
	}
	built[key] = path
	return path, nil
}

// Launcher returns the path of a small executable with the plugin's name, which runs the plugin in its own place.
//
// Each job copies and hashes its plugin, which for one of 20 to 40 MB takes longer than most test jobs do. To mrt a
// launcher is a wrapper, so the plugin gets its shared memory through a file. Only "go test -short" has launchers, so
// that all other runs have the usual kind of memory, and all of the plugin's threads.
func Launcher(plugin string) (string, error) {
	if !testing.Short() {
		return plugin, nil
	}
	return Program{
		Package: "github.com/mrt/mrt/internal/programtest/testdata/launcher", Name: filepath.Base(plugin),
		Flags: []string{fmt.Sprintf("-ldflags=-s -X 'main.program=%s'", plugin)},
	}.Build()
}

// UnderRaceDetector reports whether the running tests were built with -race.
func UnderRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
