package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScript runs testdata/script/*.txtar for each release. Keys hash absolute paths and ctimes, so
// a script has the release make its work directory on the spot. It has these variables:
//
//	$OLD, $NEW  the release's mrt, and this checkout's
//	$PLUGIN     testdata/programs/plugin, built with the release's SDK
//	$PACKAGE    its source, in the release's module
func TestScript(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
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
			Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "fields": compareFields},
			Setup: func(env *testscript.Env) error {
				for name, value := range variables {
					env.Setenv(name, value)
				}
				env.Vars = append(env.Vars, "MRT_CONFIG=/dev/null", "OLD="+r.mrt, "NEW="+current.mrt, "PLUGIN="+r.plugin, "PACKAGE="+r.source+"/programs/plugin")
				return nil
			},
		})
	})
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
