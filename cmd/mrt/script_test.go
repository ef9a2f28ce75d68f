package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mrt/mrt/internal/programtest"
)

func TestMain(m *testing.M) {
	testscript.Main(programtest.Main{M: m}, map[string]func(){"mrt": main})
}

// TestScript runs testdata/script/*.txtar. Beside testscript's own, a script has the commands of
// script_commands_test.go, the condition [root], and these variables:
//
//	$PLUGIN         testdata/plugin, built, and under -short behind a programtest.Launcher
//	$TYPED          testdata/typed, likewise
//	$PLUGIN_ITSELF  testdata/plugin, with no launcher
//	$REPO           the top of this checkout
func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(t))
}

// scriptParams builds the plugins with buildEnv added to the environment.
func scriptParams(t *testing.T, buildEnv ...string) testscript.Params {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	plugin, typed := buildProgram(t, "./testdata/plugin", "plugin", buildEnv...), buildProgram(t, "./testdata/typed", "typed", buildEnv...)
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

func buildProgram(t *testing.T, pkg, name string, env ...string) string {
	path, err := programtest.Program{Package: pkg, Name: name, Env: env}.Build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func launcherOf(t *testing.T, plugin string) string {
	path, err := programtest.Launcher(plugin)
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
	settings["GOFLAGS"] += " " + strings.Join(programtest.BuildFlags, " ")
	return settings, nil
})
