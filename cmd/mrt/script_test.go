package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mrt/mrt/internal/launchertest"
)

func TestMain(m *testing.M) { testscript.Main(withPrograms{m}, map[string]func(){"mrt": main}) }

// withPrograms runs the tests with a directory for buildProgram. TestMain cannot make that, since it is also mrt's main.
type withPrograms struct{ m *testing.M }

func (w withPrograms) Run() int {
	var err error
	if programsDir, err = os.MkdirTemp("", "mrt-programs"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(programsDir) }()
	return w.m.Run()
}

// TestScript runs testdata/script/*.txtar. Beside testscript's own, a script has the commands of
// script_commands_test.go, the condition [root], and these variables:
//
//	$PLUGIN         testdata/plugin, built, behind a launcher of package launchertest
//	$TYPED          testdata/typed, likewise
//	$PLUGIN_ITSELF  testdata/plugin, with no launcher
//	$REPO           the top of this checkout
func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(t))
}

func scriptParams(t *testing.T) testscript.Params {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	plugin, typed := buildProgram(t, "./testdata/plugin", "plugin"), buildProgram(t, "./testdata/typed", "typed")
	launchers := map[string]string{"PLUGIN": launcherOf(t, plugin), "TYPED": launcherOf(t, typed)}
	return testscript.Params{
		Dir: "testdata/script", Cmds: scriptCommands, RequireExplicitExec: true, RequireUniqueNames: true,
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
		Setup: func(env *testscript.Env) error {
			for name, path := range launchers {
				env.Setenv(name, path)
			}
			env.Setenv("PLUGIN_ITSELF", plugin)
			env.Setenv("REPO", repo)
			env.Setenv("GOGC", os.Getenv("GOGC")) // make test raises it
			site := filepath.Join(env.WorkDir, ".site.toml")
			env.Setenv("MRT_CONFIG", site)
			env.Values[backgroundKey{}] = map[string]*background{}
			settings, err := goSettings()
			if err != nil {
				return err
			}
			for name, value := range settings {
				env.Setenv(name, value)
			}
			return os.WriteFile(site, nil, 0o666)
		},
	}
}

// buildFlags are mrt's for a plugin, so that every build shares Go's cache, and -s, which shortens each link.
var buildFlags = []string{"-trimpath", "-buildvcs=false", "-ldflags=-s"}

var (
	programsDir string
	building    sync.Mutex
)

// buildProgram returns a program that is alone in its directory. All tests share it, so none may change it.
func buildProgram(t *testing.T, pkg, name string) string {
	building.Lock()
	defer building.Unlock()
	path := filepath.Join(programsDir, name+os.Getenv("CGO_ENABLED"), name) // TestKubernetes changes that variable
	if _, err := os.Stat(path); err == nil {
		return path
	}
	build := exec.Command("go", slices.Concat([]string{"build", "-o", path}, buildFlags, []string{pkg})...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return path
}

func launcherOf(t *testing.T, program string) string {
	path, err := launchertest.For(program, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// goSettings are what a script's go command needs, since its HOME is not the user's.
var goSettings = sync.OnceValues(func() (settings map[string]string, err error) {
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED").Output()
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, &settings); err != nil {
		return nil, err
	}
	settings["GOFLAGS"] += " " + strings.Join(buildFlags, " ")
	return settings, nil
})
