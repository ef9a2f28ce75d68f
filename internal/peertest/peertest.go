// Package peertest runs other programs that read and write mrt's formats, for tests to compare with.
// A test that needs a missing one is skipped, unless $CI is set.
package peertest

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"sync"
	"testing"
)

var duckDB = sync.OnceValues(func() (string, error) { return exec.LookPath(cmp.Or(os.Getenv("DUCKDB"), "duckdb")) })

var python = sync.OnceValues(func() (string, error) {
	program := cmp.Or(os.Getenv("PYTHON"), "python3")
	const hasModules = `import importlib.util as u; exit(not (u.find_spec("pyarrow") and u.find_spec("polars")))`
	return program, exec.Command(program, "-c", hasModules).Run()
})

// DuckDB runs SQL in a folder with $DUCKDB, or else duckdb, and returns its rows as lines of CSV.
func DuckDB(t testing.TB, dir, sql string) string {
	t.Helper()
	program, err := duckDB()
	need(t, "DuckDB, as $DUCKDB or on PATH", err)
	return run(t, dir, program, "-init", os.DevNull, "-bail", "-csv", "-noheader", "-c", "set autoinstall_known_extensions = false; "+sql)
}

// Python runs a script in a folder with $PYTHON, or else python3, and returns what it prints. It may import pyarrow and polars.
func Python(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	program, err := python()
	need(t, "Python with pyarrow and polars, as $PYTHON or on PATH", err)
	return run(t, dir, program, append([]string{"-c", script}, args...)...)
}

func need(t testing.TB, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("the test needs %s: %v", what, err)
	}
	if err != nil {
		t.Skipf("the test needs %s: %v", what, err)
	}
}

func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return string(out)
}
