//go:build !race

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScript runs testdata/script/*.txtar for each release. A script has the condition [pipelines], and these variables:
//
//	$OLD, $NEW  the release's mrt, and this checkout's
//
// Its directory starts with "plugins", a link to testdata/programs as built with the release's SDK.
// The command "sdk new" points that to those built with this checkout's, and "sdk old" points it back.
func TestScript(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		// A script's HOME is not the user's, so its go command is told where the caches are.
		var variables map[string]string
		printed, err := output(r.source, "go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED")
		if err == nil {
			err = json.Unmarshal(printed, &variables)
		}
		if err != nil {
			t.Fatal(err)
		}
		testscript.Run(t, testscript.Params{
			Dir: "testdata/script", RequireExplicitExec: true, RequireUniqueNames: true,
			Cmds: map[string]func(*testscript.TestScript, bool, []string){
				"await": await, "fields": compareFields, "ran": ran,
				"sdk": func(ts *testscript.TestScript, _ bool, args []string) { useSDK(ts, r, args) },
			},
			Condition: func(name string) (bool, error) {
				if name != "pipelines" {
					return false, fmt.Errorf("unknown condition %q", name)
				}
				return r.hasPipelines(), nil
			},
			Setup: func(env *testscript.Env) error {
				for name, value := range variables {
					env.Setenv(name, value)
				}
				env.Vars = append(env.Vars, "MRT_CONFIG=/dev/null", "OLD="+r.mrt, "NEW="+current.mrt)
				return os.Symlink(r.plugins, filepath.Join(env.WorkDir, "plugins"))
			},
		})
	})
}

func useSDK(ts *testscript.TestScript, release version, args []string) {
	v, known := map[string]version{"old": release, "new": current}[strings.Join(args, " ")]
	if !known {
		ts.Fatalf("usage: sdk old|new")
	}
	ts.Check(os.Remove(ts.MkAbs("plugins")))
	ts.Check(os.Symlink(v.plugins, ts.MkAbs("plugins")))
}

// ran demands that, in the manifest just printed, the tasks that were not reused are those named.
// A last argument of "..." stands for any that come later in the job.
func ran(ts *testscript.TestScript, _ bool, want []string) {
	var manifest struct {
		Tasks []struct {
			ID     string
			Reused bool
		}
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &manifest))
	var got []string
	for _, task := range manifest.Tasks {
		if !task.Reused {
			got = append(got, task.ID)
		}
	}
	if last := len(want) - 1; last >= 0 && want[last] == "..." {
		want, got = want[:last], got[:min(last, len(got))]
	}
	if len(manifest.Tasks) == 0 || !slices.Equal(got, want) {
		ts.Fatalf("of %d tasks, these ran: %s", len(manifest.Tasks), got)
	}
}

// await waits until a file exists.
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: await FILE")
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%v", err)
		}
	}
}

// compareFields demands that the second file has each JSON field of the first, with the same type.
func compareFields(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: fields OLD NEW")
	}
	if broken := fieldsOf(ts, args[0]).brokenBy(fieldsOf(ts, args[1])); broken != nil {
		ts.Fatalf("%s", strings.Join(broken, "\n"))
	}
}

func fieldsOf(ts *testscript.TestScript, file string) promises {
	fields := promises{}
	for decoder := json.NewDecoder(strings.NewReader(ts.ReadFile(file))); decoder.More(); {
		var document any
		ts.Check(decoder.Decode(&document))
		eachLeaf("", document, func(path string, leaf any) {
			// Which steps a job has depends on where its time went.
			if strings.HasPrefix(path, ".steps.") {
				path = ".steps.*"
			}
			fields[path] = fmt.Sprintf("%T", leaf)
		})
	}
	return fields
}
