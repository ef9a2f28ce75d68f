package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/cmd/mrt/testdata/graphs"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

var graphCount = flag.Int("graphs", 1, "run so many times as many random pipelines")

// A graphCase is a random pipeline with its input, and what each output must hold.
type graphCase struct {
	seed uint64
	a, b []graphs.Row
	want [][]graphs.Row
}

func graphCases(count int) (cases []graphCase) {
	for seed := uint64(0); len(cases) < count**graphCount; seed++ {
		random := rand.New(rand.NewPCG(seed, 1))
		c := graphCase{seed: seed, a: graphs.Input(random, random.IntN(200)), b: graphs.Input(random, random.IntN(8)*random.IntN(20))}
		var ok bool
		if c.want, ok = graphs.Random(seed).Expect(c.a, c.b); ok {
			cases = append(cases, c)
		}
	}
	return cases
}

// lookupSize lets all, some or no sides be looked up.
func (c graphCase) lookupSize() int64 { return []int64{100, 1 << 20, 100, 1500}[c.seed%4] }

func (c graphCase) check(t *testing.T, read int64, rowsOf func(output string) []graphs.Row) {
	t.Helper()
	if int(read) != len(c.a)+len(c.b) {
		t.Errorf("seed %d read %d rows, want each of %d once", c.seed, read, len(c.a)+len(c.b))
	}
	for number, want := range c.want {
		if got := rowsOf(graphs.Output(number)); !slices.Equal(graphs.Sorted(got), graphs.Sorted(want)) {
			t.Fatalf("seed %d, op %d of %+v: got %d rows, want %d", c.seed, number, graphs.Random(c.seed), len(got), len(want))
		}
	}
}

func TestRandomPipelinesInMemory(t *testing.T) {
	t.Parallel()
	for _, c := range graphCases(150) {
		half := len(c.a) / 2
		got, err := flowtest.Options{LookupSize: c.lookupSize()}.Run(graphs.Random(c.seed).Build,
			flowtest.Rows(c.a[:half]...).Tagged("a"), flowtest.Rows(c.a[half:]...).Tagged("a"), flowtest.Rows(c.b...).Tagged("b"))
		if err != nil {
			t.Fatalf("seed %d, %+v: %v", c.seed, graphs.Random(c.seed), err)
		}
		c.check(t, got.Counters["read"], func(output string) []graphs.Row { return flowtest.RowsOf[graphs.Row](got.Outputs[output]) })
	}
}

func TestRandomPipelines(t *testing.T) {
	t.Parallel()
	plugin, hotKeys := buildProgram(t, "./testdata/graphs/plugin", "graphs"), 0
	for _, c := range graphCases(12) {
		m := c.run(t, plugin)
		c.check(t, m.Counters["read"], func(output string) (rows []graphs.Row) {
			for _, part := range m.Parts {
				text, err := os.ReadFile(filepath.Join(m.Output, part.Name))
				for line := range strings.Lines(string(text)) {
					var r graphs.Row
					if _, err = fmt.Sscan(line, &r.K, &r.V); err == nil && part.Named == output {
						rows = append(rows, r)
					}
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			return rows
		})
		for _, join := range m.Pipeline.Joins {
			hotKeys += join.HotKeys
		}
	}
	if hotKeys == 0 {
		t.Error("no join spread a hot key")
	}
}

func (c graphCase) run(t *testing.T, plugin string) *job.Manifest {
	dir := t.TempDir()
	files := map[string]string{"job.toml": fmt.Sprintf(`input = [{tag = "a", paths = ["a"], format = "csv", block_size = 500}, {tag = "b", paths = ["b"], format = "csv"}]
pipeline = {plugin = %q, lookup_size = %d}
reduce.tasks = %d
params.seed = %d
output.path = "out"
runtime = {attempts = 1, workers = 2}`, plugin, c.lookupSize(), 4-c.seed%3, c.seed)}
	for name, rows := range map[string][]graphs.Row{"a": c.a, "b": c.b} {
		files[name] = "k,v\n"
		for _, r := range rows {
			files[name] += fmt.Sprintf("%d,%d\n", r.K, r.V)
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	s, err := spec.Load(filepath.Join(dir, "job.toml"))
	if err != nil {
		t.Fatal(err)
	}
	j, err := job.Submit(t.Context(), s, job.Options{Notice: func(text string) {
		if strings.Contains(text, "made again") {
			t.Errorf("seed %d: %s", c.seed, text)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	m := j.Wait()
	if m.State != job.Succeeded || slices.ContainsFunc(m.Tasks, func(task job.Task) bool { return task.Attempts != 1 }) {
		t.Fatalf("seed %d, %+v: it failed, or a task ran twice: %s", c.seed, graphs.Random(c.seed), m.Error)
	}
	return m
}
