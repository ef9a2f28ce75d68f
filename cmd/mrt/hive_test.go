package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/peertest"
)

func TestOtherProgramsReadEachValueFromItsFolder(t *testing.T) {
	t.Parallel()
	labels := []string{"", "null", "NULL", "a b+c", "%41", "%empty", "é€😀", "..", "_x", "x\ny", strings.Repeat("long", 60)}
	for c := byte(' '); c <= '~'; c++ {
		labels = append(labels, "a"+string(c)+"b")
	}
	// Some file systems would take two of those for one.
	labels = slices.DeleteFunc(labels, func(label string) bool {
		return len(label) == 3 && label[1] >= 'A' && label[1] <= 'Z' || label == "null"
	})
	var rows, want strings.Builder
	for n, label := range labels {
		quoted, _ := json.Marshal(label)
		fmt.Fprintf(&rows, `{"label": %s, "n": %d}`+"\n", quoted, n)
		fmt.Fprintf(&want, "%X.", label)
	}
	dir := t.TempDir()
	spec := fmt.Sprintf("input = {paths = ['in'], format = 'jsonl'}\npipeline.plugin = '%s'\nparams.job = 'labels'\n"+
		"output = {path = 'out', format = 'parquet', folder = 'label={label}'}\n", buildProgram(t, "./testdata/typed", "typed"))
	for name, text := range map[string]string{"in": rows.String(), "job.toml": spec} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	submit := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "mrt", append([]string{"submit", "--quiet"}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "MRT_CONFIG="+os.DevNull)
		printed, err := cmd.Output()
		if err != nil {
			t.Fatalf("mrt submit %q: %v", args, err)
		}
		return string(printed)
	}
	submit()

	own := make([]string, len(labels))
	for line := range strings.Lines(submit("--set", "input={paths=['out'], format='parquet', recursive=true}", "--set", "output={path='-', format='jsonl', folder=''}")) {
		var row struct {
			Label string
			N     int
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		own[row.N] = fmt.Sprintf("%X.", row.Label)
	}
	const printHex = `; print("".join(label.encode().hex().upper() + "." for label in labels))`
	for reader, got := range map[string]string{
		"mrt":     strings.Join(own, ""),
		"DuckDB":  peertest.DuckDB(t, dir, "select string_agg(hex(label) || '.', '' order by n) from 'out/*/*.parquet'"),
		"pyarrow": peertest.Python(t, dir, `import pyarrow.parquet as q; labels = [r["label"] for r in sorted(q.read_table("out").to_pylist(), key=lambda r: r["n"])]`+printHex),
		"Polars":  peertest.Python(t, dir, `import polars as p; labels = p.read_parquet("out").sort("n")["label"]`+printHex),
	} {
		for i, label := range strings.SplitAfterN(strings.TrimSpace(got), ".", len(labels)) {
			if label != fmt.Sprintf("%X.", labels[i]) {
				t.Errorf("%s reads %q as %s", reader, labels[i], label)
			}
		}
		if strings.TrimSpace(got) != want.String() {
			t.Errorf("%s reads other rows", reader)
		}
	}
}
