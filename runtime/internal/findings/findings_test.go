package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/manifest"
)

// healthy is a job of 100 MB tasks that take a second each, half of them maps.
func healthy(tasks int) *manifest.Manifest {
	const workers = 2
	m := &manifest.Manifest{
		Name: "even", State: manifest.Succeeded, Workers: workers, Seconds: float64(tasks / workers),
		Counters: map[string]int64{}, Steps: map[string]float64{},
	}
	half := tasks / 2
	bytes := int64(half) * 100e6
	m.Phases = []manifest.Phase{
		{Kind: "map", Tasks: half, Finished: half, Bytes: bytes, Counters: map[string]int64{wire.MapOutputRecords: 1e6, wire.MapOutputBytes: bytes, wire.Spills: int64(half)}},
		{Kind: "reduce", Tasks: half, Finished: half, Counters: map[string]int64{wire.ReduceInputBytes: bytes}},
	}
	for i := range tasks {
		kind, start := m.Phases[i/half].Kind, float64(i/workers)
		m.Tasks = append(m.Tasks, manifest.Task{
			ID: fmt.Sprintf("%c-%05d", kind[0], i%half), Kind: kind, State: manifest.Succeeded, Bytes: 100e6,
			History: []manifest.Attempt{{Worker: i % workers, Start: start, End: start + 1, Outcome: "succeeded"}},
		})
	}
	return m
}

func TestFindings(t *testing.T) {
	combine := func(out int64) func(*manifest.Manifest) {
		return func(m *manifest.Manifest) {
			m.Phases[0].Counters[wire.CombineInputRecords], m.Phases[0].Counters[wire.CombineOutputRecords] = 1e6, out
		}
	}
	for name, c := range map[string]struct {
		change func(*manifest.Manifest)
		want   []string
	}{
		"good combiner": {combine(1e5), nil},
		"idle combiner": {combine(99e4), []string{"idle_combiner"}},
		"skew":          {func(m *manifest.Manifest) { m.Tasks[7].Bytes, m.Tasks[7].History[0].End = 1e9, 20 }, []string{Skew}},
		"tiny skew": {func(m *manifest.Manifest) {
			m.Tasks[4].Bytes, m.Tasks[5].Bytes, m.Tasks[6].Bytes, m.Tasks[7].Bytes = 1e4, 1, 1, 1
		}, nil},
		"straggler": {func(m *manifest.Manifest) { m.Tasks[0].History[0].End = 20 }, []string{"straggler"}},
		"brief lag": {func(m *manifest.Manifest) { m.Tasks[0].History[0].End = 4 }, nil},
		"gzip":      {func(m *manifest.Manifest) { m.Tasks[0].Bytes, m.Tasks[0].History[0].End = 390e6, 20 }, []string{"unsplit_input"}},
		"merges":    {func(m *manifest.Manifest) { m.Phases[1].Counters[wire.ExtraMerges] = 2 }, []string{"extra_merges"}},
		"spills":    {func(m *manifest.Manifest) { m.Phases[0].Counters[wire.Spills] = 40 }, []string{"many_spills"}},
		"user code": {func(m *manifest.Manifest) { m.Steps["user_code"] = 60 }, []string{"time"}},
		"skipped":   {func(m *manifest.Manifest) { m.Counters[wire.MapSkippedRecords] = 1 }, []string{"skipped_records"}},
		"retry":     {func(m *manifest.Manifest) { m.Tasks[0].History[0].Outcome = "failed" }, []string{"retries"}},
	} {
		m := healthy(8)
		c.change(m)
		var got []string
		for _, f := range Of(m) {
			got = append(got, f.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
	}
}

func TestTimeIsNamed(t *testing.T) {
	m := healthy(8)
	m.Steps = map[string]float64{"reading": 3, "user_code": 2, "sorting": 1}
	m.InputFormats = []string{"csv", "csv.gzip"}
	if f := Of(m); len(f) != 1 || f[0].Evidence != "Of the tasks' 6s, 50% went to reading and 33% to user code." || !strings.Contains(f[0].Remedy, "zstd") {
		t.Errorf("got %+v", f)
	}
}

func TestAdviceOnTimeFitsTheInput(t *testing.T) {
	for _, c := range []struct{ work, formats, want, not string }{
		{"decoding", "jsonl csv.zstd", "a copy in Parquet", "user code"},
		{"decoding", "parquet", "fields of the row's struct", "Parquet"},
		{"decoding", "csv parquet", "fields of the row's struct", "Parquet"},
		{"reading", "parquet", "ask for fewer", "zstd"},
		{"reading", "lines.zstd", "faster disk", "zstd"},
		{"user_code", "parquet", "The slowest step was score (main.go:7), with 4s.", "Parquet"},
	} {
		m := healthy(2)
		m.Steps, m.InputFormats = map[string]float64{c.work: 5}, strings.Fields(c.formats)
		m.Pipeline = &manifest.Pipeline{Steps: []manifest.Step{{Name: "read", Seconds: 1}, {Name: "score", Place: "main.go:7", Seconds: 4}}}
		f := whereTimeWent(m)
		if text := f.Evidence + f.Remedy; !strings.Contains(text, c.want) || strings.Contains(text, c.not) {
			t.Errorf("%s of %s: %s", c.work, c.formats, text)
		}
	}
}

func TestAdviceOnSkewFitsTheJob(t *testing.T) {
	for want, change := range map[string]func(*manifest.Manifest){
		"Add a combiner":  func(*manifest.Manifest) {},
		"Spread that key": func(m *manifest.Manifest) { m.Phases[1].Counters[wire.ReduceOutputRecords] = 1000 },
		"For a join":      func(m *manifest.Manifest) { m.Phases[0].Inputs = 2 },
		"Filter that key": func(m *manifest.Manifest) { m.Pipeline = &manifest.Pipeline{Joins: []manifest.Join{{}}} },
		"Choose a finer":  func(m *manifest.Manifest) { m.Pipeline = new(manifest.Pipeline) },
	} {
		m := healthy(8)
		m.Tasks[7].Bytes, m.Phases[1].Counters[wire.ReduceInputRecords] = 1e9, 1000
		m.Phases[1].HeaviestKeys = []manifest.Key{{Key: "k", Task: m.Tasks[7].ID, Bytes: 9e8}}
		change(m)
		if f := Of(m); len(f) != 1 || !strings.HasPrefix(f[0].Remedy, want) || strings.Contains(f[0].Remedy, "combiner") != (want == "Add a combiner") {
			t.Errorf("got %+v, want %q", f, want)
		}
	}
}

func TestAdviceFitsAPipeline(t *testing.T) {
	m := healthy(8)
	m.Steps["waiting"], m.Counters[wire.MapSkippedRecords] = 60, 1
	for _, calls := range []bool{false, true} {
		m.Pipeline = &manifest.Pipeline{Steps: []manifest.Step{{Name: "read"}, {Name: "ask", Seconds: 60, Calls: calls}}}
		if remedy := whereTimeWent(m).Remedy; strings.Contains(remedy, "should be a flow.Call") == calls {
			t.Errorf("with Calls %v, the remedy is %q", calls, remedy)
		}
	}
	if f := skippedRecords(m); strings.Contains(f.Evidence+f.Remedy, "mapper") {
		t.Errorf("a pipeline has no mapper, but the finding is %+v", f)
	}
}
