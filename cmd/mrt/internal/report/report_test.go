package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

// healthy is a job of 100 MB tasks that take a second each, half of them maps.
func healthy(tasks, workers int) *job.Manifest {
	m := &job.Manifest{
		Name: "even", State: job.Succeeded, Workers: workers, Seconds: float64(tasks / workers),
		Counters: map[string]int64{}, Steps: map[string]float64{"reading": 6, "user_code": 6},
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
