package job_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/mrt/mrt/internal/programtest"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// served holds the test plugin's jobs by name. That plugin is the test binary, so the engine and sdktest run the very same code.
var served = map[string]sdk.Job{}

// serve adds a job to the plugin, and returns its entry. Call it to initialize a package variable.
func serve(j sdk.Job) string {
	served[j.Name] = j
	return j.Name
}

func TestMain(m *testing.M) {
	if os.Getenv(wire.Handshake.MagicCookieKey) == wire.Handshake.MagicCookieValue {
		joinChaos()
		for variable, build := range map[string]func(*flow.Pipeline){
			tableVariable: readEachType, pairsVariable: joinPairs, maskVariable: maskEmails, eventsVariable: joinEvents,
		} {
			if os.Getenv(variable) != "" {
				flow.Serve(build)
				os.Exit(0)
			}
		}
		var jobs []sdk.Job
		for _, j := range served {
			jobs = append(jobs, j)
		}
		sdk.Serve(jobs...)
		os.Exit(0)
	}
	if orders := os.Getenv(troubleVariable); orders != "" {
		hostChaos(orders)
	}
	// No site file applies, and under -race a plugin does not linger for a second.
	for name, value := range map[string]string{"MRT_CONFIG": os.DevNull, "GORACE": "atexit_sleep_ms=0 halt_on_error=1"} {
		orExit(name, os.Setenv(name, value))
	}
	programtest.Main{M: m}.Run()
}

// testPlugin returns the test binary, which serves the jobs of these tests when mrt starts it.
func testPlugin() string { return orExit(programtest.Launcher(orExit(os.Executable()))) }

// buildPlugin returns a package's program, which has the race detector if the tests have.
func buildPlugin(pkg string) string {
	race := fmt.Sprint("-race=", programtest.UnderRaceDetector())
	plugin := programtest.Program{Package: pkg, Name: filepath.Base(pkg), Flags: []string{race}}
	return orExit(programtest.Launcher(orExit(plugin.Build())))
}

func orExit(s string, err error) string {
	if err != nil {
		log.Fatal(err)
	}
	return s
}

// A table is a table of a spec, whose values have any of TOML's types.
type table = map[string]any

// tables is a spec. Those named "input 0", "input 1" and so on are its several inputs.
type tables map[string]table

// newSpec returns a spec that reads the paths, writes "out" beside itself and tries each task once.
func newSpec(paths ...string) tables {
	return tables{
		"input": {"paths": paths}, "map": {}, "combine": {}, "reduce": {}, "shuffle": {}, "output": {"path": "out"},
		"runtime": {"attempts": 1, "memory": "512MiB"},
	}
}

// plugin is a role that one of the served jobs plays.
func plugin(entry string) table { return table{"plugin": testPlugin(), "entry": entry} }

func builtin(name string) table { return table{"builtin": name} }

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// writeSpec writes job.toml in dir, and loads it. A test that fails shows it.
func writeSpec(t *testing.T, dir string, content tables) *spec.Spec {
	t.Helper()
	var text bytes.Buffer
	single, several := tables{}, map[string][]table{}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if array, _, numbered := strings.Cut(name, " "); numbered {
			several[array] = append(several[array], content[name])
		} else {
			single[name] = content[name]
		}
	}
	if err := errors.Join(toml.NewEncoder(&text).Encode(single), toml.NewEncoder(&text).Encode(several)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("job.toml:\n%s", &text)
		}
	})
	path := filepath.Join(dir, "job.toml")
	writeFile(t, path, text.String())
	s, err := spec.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// submit starts a job, which does not outlive the test.
func submit(t *testing.T, s *spec.Spec, o job.Options) *job.Job {
	t.Helper()
	j, err := job.Submit(t.Context(), s, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Wait() })
	return j
}

// succeed runs a job that must succeed.
func succeed(t *testing.T, s *spec.Spec) *job.Manifest {
	t.Helper()
	m := submit(t, s, job.Options{}).Wait()
	if m.State != job.Succeeded {
		t.Fatalf("the job is %s: %s", m.State, m.Error)
	}
	return m
}

// readParts returns the contents of a job's part files, by number.
func readParts(t *testing.T, m *job.Manifest) (parts []string) {
	t.Helper()
	for _, name := range fileNames(t, m.Output) {
		if name[0] != '_' {
			parts = append(parts, readFile(t, filepath.Join(m.Output, name)))
		}
	}
	return parts
}

func fileNames(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// difference shows where two texts first differ.
func difference(got, want string) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	from := max(at-20, 0)
	return fmt.Sprintf("%d bytes, want %d; from byte %d:\n got %.80q\nwant %.80q", len(got), len(want), from, got[from:], want[from:])
}
