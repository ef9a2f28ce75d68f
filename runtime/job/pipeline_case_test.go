package job_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/runtime/job"
)

// graphsPlugin is a program of its own, since the tests start it thousands of times, and the test binary takes twice as long to start.
func graphsPlugin() string { return buildPlugin("./testdata/graphs") }

var (
	allFormats = []graphtest.Format{graphtest.CSV, graphtest.CSV, graphtest.JSONLines, graphtest.JSONLines, graphtest.Parquet}
	allFaults  = []graphtest.Fault{
		graphtest.Malformed, graphtest.Unconvertible, graphtest.Errs, graphtest.Errs, graphtest.Panics, graphtest.Panics, graphtest.Exits,
	}
)

// A pipelineCase is a random pipeline whose inputs are on the disk.
type pipelineCase struct {
	*graphtest.Case
	spec  tables
	files map[string]graphtest.File // by path
}

func pipelineSpec(plugin string) tables {
	return tables{
		"pipeline": {"plugin": plugin}, "env": {}, "output": {"path": "out", "format": "jsonl", "manifest": true},
		"runtime": newSpec()["runtime"], "reduce": {}, "shuffle": {},
	}
}

// newPipelineCase draws a case, and cuts its first input into about so many splits, or else one for each file.
func newPipelineCase(t *testing.T, random *rand.Rand, o graphtest.Options, splits int64) *pipelineCase {
	c := &pipelineCase{Case: graphtest.NewCase(random, o), spec: pipelineSpec(graphsPlugin()), files: map[string]graphtest.File{}}
	c.spec["params"] = table{"graph": c.Graph.String()}
	c.spec["pipeline"]["lookup_size"] = o.LookupSize
	c.spec["reduce"]["tasks"] = 1 + random.IntN(4)
	c.spec["runtime"]["skip_records"] = c.BadRecords()
	for number, in := range c.Inputs {
		dir, size := t.TempDir(), int64(0)
		for i, f := range in.Files {
			path := filepath.Join(dir, fmt.Sprint("file", i))
			if in.Format == graphtest.Parquet {
				writeParquet(t, random, path, f.Text)
			} else {
				writeFile(t, path, f.Text)
			}
			info, err := os.Stat(path)
			must(t, err)
			c.files[path], size = f, size+info.Size()
		}
		input := table{"tag": graphtest.Name(number), "paths": []string{dir}, "format": in.Format}
		if number == 0 && splits > 1 {
			input["block_size"] = 1 + size/splits
		}
		c.spec[fmt.Sprint("input ", number)] = input
	}
	return c
}

// writeParquet has mrt make a Parquet file of some JSON Lines.
func writeParquet(t *testing.T, random *rand.Rand, path, lines string) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in"), lines)
	s := pipelineSpec(graphsPlugin())
	s["input"] = table{"paths": []string{"in"}, "format": "jsonl"}
	s["output"] = table{"path": path, "format": "parquet", "single_file": true, "compression": graphtest.Pick(random, "zstd", "none")}
	succeed(t, writeSpec(t, dir, s))
}

// withRandomResources returns the spec with new values for the settings that must not change its output.
func (c *pipelineCase) withRandomResources(random *rand.Rand) tables {
	s := tables{}
	for name, settings := range c.spec {
		s[name] = maps.Clone(settings)
	}
	s["pipeline"]["batch_rows"] = graphtest.BatchRows(random)
	s["runtime"]["workers"] = 1 + random.IntN(3)
	s["runtime"]["memory"] = graphtest.Pick(random, "160MiB", "256MiB", "1GiB")
	if random.IntN(3) == 0 {
		// Aggregates are then emitted in parts, and a join's rows spill. Go's collector must not try to keep to so little.
		s["runtime"]["task_memory"], s["env"]["GOMEMLIMIT"] = graphtest.Pick(random, "16KiB", "128KiB"), "off"
	}
	if random.IntN(2) == 0 {
		s["shuffle"] = table{"sort_buffer": graphtest.Pick(random, 16<<10, 64<<10), "merge_factor": graphtest.Pick(random, 2, 10)}
	}
	return s
}

// checkOutput compares the output of the job in dir with what the oracle says.
func (c *pipelineCase) checkOutput(t *testing.T, dir string) {
	t.Helper()
	out, outputs := filepath.Join(dir, "out"), map[string][]graphtest.Row{}
	m := manifestIn(t, dir)
	for _, part := range slices.SortedFunc(slices.Values(m.Parts), func(a, b job.Part) int { return cmp.Compare(a.Name, b.Name) }) {
		if part.Named != "" {
			outputs[part.Named] = append(outputs[part.Named], readJSONLines[graphtest.Row](t, filepath.Join(out, part.Name))...)
		}
	}
	must(t, c.Check(m.Counters, outputs))
	if got := m.Counters["MAP_SKIPPED_RECORDS"]; got != int64(c.BadRecords()) {
		t.Errorf("%d records count as skipped, want %d", got, c.BadRecords())
	}
	if c.BadRecords() > 0 {
		c.checkSkipped(t, readJSONLines[skippedRecord](t, filepath.Join(out, "_skipped.jsonl")))
	} else {
		c.checkRowCounts(t, m.Pipeline)
	}
}

func readJSONLines[T any](t *testing.T, path string) (values []T) {
	for line := range strings.Lines(readFile(t, path)) {
		var value T
		must(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

// A skippedRecord is a line of _skipped.jsonl.
type skippedRecord struct {
	File, Record, Reason, Step string
	Offset, Line               int64
}

func (c *pipelineCase) checkSkipped(t *testing.T, skipped []skippedRecord) {
	t.Helper()
	if len(skipped) != c.BadRecords() {
		t.Errorf("%d records are listed as skipped, want %d: %+v", len(skipped), c.BadRecords(), skipped)
	}
	for path, f := range c.files {
		for _, r := range f.Bad() {
			at := slices.IndexFunc(skipped, func(s skippedRecord) bool { return s.File == path && s.Offset == r.Offset })
			if at < 0 {
				t.Fatalf("%s is not listed, at offset %d of %s: %+v", r.Text, r.Offset, path, skipped)
			}
			checkBlame(t, r, skipped[at].Step, skipped[at].Reason)
			if r.InParquet != (skipped[at].Line == 0) {
				t.Errorf("the record at offset %d of %s is listed on line %d", r.Offset, path, skipped[at].Line)
			}
			if !r.InParquet && skipped[at].Record != r.Text {
				t.Errorf("the record %q is listed as %q", r.Text, skipped[at].Record)
			}
		}
	}
}

// checkBlame checks the step and the reason that are given for a bad record.
func checkBlame(t *testing.T, r graphtest.Record, step, reason string) {
	t.Helper()
	name, _, _ := strings.Cut(step, " ")
	// The host may find a record malformed before any step runs.
	if name != r.Step && (name != "" || r.Fault != graphtest.Malformed) || !strings.Contains(reason, r.Reason()) {
		t.Errorf("the record at offset %d is put down to %q in step %q, want %s in %s", r.Offset, reason, step, r.Fault, r.Step)
	}
}
