package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/job"
)

// healthy is a job of 100 MB tasks that take a second each, half of them maps.
func healthy(tasks, workers int) *job.Manifest {
	m := &job.Manifest{
		Name: "even", State: job.Succeeded, Workers: workers, Seconds: float64(tasks / workers),
		Counters: map[string]int64{}, Steps: map[string]float64{"reading": 6, userCode: 6},
	}
	half := tasks / 2
	bytes := int64(half) * 100e6
	m.Phases = []job.Phase{
		{Kind: "map", Tasks: half, Finished: half, Bytes: bytes, Counters: map[string]int64{wire.MapOutputRecords: 1e6, wire.MapOutputBytes: bytes, wire.Spills: int64(half)}},
		{Kind: "reduce", Tasks: half, Finished: half, Counters: map[string]int64{wire.ReduceInputBytes: bytes}},
	}
	for i := range tasks {
		kind, start := m.Phases[i/half].Kind, float64(i/workers)
		m.Tasks = append(m.Tasks, job.Task{
			ID: fmt.Sprintf("%c-%05d", kind[0], i%half), Kind: kind, State: job.Succeeded, Bytes: 100e6,
			History: []job.Attempt{{Worker: i % workers, Start: start, End: start + 1, Outcome: "succeeded"}},
		})
	}
	return m
}

func TestFindings(t *testing.T) {
	combine := func(out int64) func(*job.Manifest) {
		return func(m *job.Manifest) {
			m.Phases[0].Counters[wire.CombineInputRecords], m.Phases[0].Counters[wire.CombineOutputRecords] = 1e6, out
		}
	}
	for name, c := range map[string]struct {
		change func(*job.Manifest)
		want   []string
	}{
		"good combiner": {combine(1e5), nil},
		"idle combiner": {combine(99e4), []string{"The combiner saves little"}},
		"skew":          {func(m *job.Manifest) { m.Tasks[7].Bytes, m.Tasks[7].History[0].End = 1e9, 20 }, []string{skewed}},
		"tiny skew": {func(m *job.Manifest) {
			m.Tasks[4].Bytes, m.Tasks[5].Bytes, m.Tasks[6].Bytes, m.Tasks[7].Bytes = 1e6, 1, 1, 1
		}, nil},
		"straggler": {func(m *job.Manifest) { m.Tasks[0].History[0].End = 20 }, []string{"A straggler"}},
		"brief lag": {func(m *job.Manifest) { m.Tasks[0].History[0].End = 4 }, nil},
		"gzip":      {func(m *job.Manifest) { m.Tasks[0].Bytes, m.Tasks[0].History[0].End = 390e6, 20 }, []string{"Input that was not split"}},
		"merges":    {func(m *job.Manifest) { m.Phases[1].Counters[wire.ExtraMerges] = 2 }, []string{"Extra merge passes"}},
		"spills":    {func(m *job.Manifest) { m.Phases[0].Counters[wire.Spills] = 40 }, []string{"Many spills"}},
		"user code": {func(m *job.Manifest) { m.Steps[userCode] = 60 }, []string{"User code dominates"}},
		"skipped":   {func(m *job.Manifest) { m.Counters[wire.MapSkippedRecords] = 1 }, []string{"Skipped records"}},
		"retry":     {func(m *job.Manifest) { m.Tasks[0].History[0].Outcome = "failed" }, []string{"Retries"}},
	} {
		m := healthy(8, 2)
		c.change(m)
		var got []string
		for _, f := range findingsOf(m, phasesOf(m)) {
			got = append(got, f.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
	}
}

func TestJobWithoutTasks(t *testing.T) {
	for state, want := range map[job.State]string{
		job.Running: "Running for", job.Waiting: "Waiting for a fix", job.Succeeded: "Succeeded in", job.Failed: "Failed after", job.Killed: "Killed after",
	} {
		page, err := Render(&job.Manifest{State: state}, "")
		if text := string(page); err != nil || !strings.Contains(text, want) || !strings.Contains(text, "No attempt has started") {
			t.Errorf("%s: error %v, page:\n%s", state, err, page)
		}
	}
}

func TestDeadJobHasNoRunningAttempt(t *testing.T) {
	m := healthy(2, 1)
	m.State, m.Tasks[0].State, m.Tasks[0].History[0].Outcome = job.Killed, job.Killed, "running"
	if got := timelineOf(m).Marks[0].Outcome; got != "cancelled" {
		t.Errorf("the attempt is drawn as %s", got)
	}
}
