package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

type totals struct {
	Read, Written                job.Amount
	Tasks, Done, Reused, Workers int64
	Unlisted                     int // how many of the tasks the timeline does not show
}

func totalsOf(m *job.Manifest, phases []phase) totals {
	t := totals{Read: m.Read(), Written: m.Written(), Tasks: int64(len(m.Tasks)), Workers: int64(m.Workers)}
	for _, task := range m.Tasks {
		if task.State == job.Succeeded {
			t.Done++
		}
		if task.Reused {
			t.Reused++
		}
	}
	for _, p := range phases {
		t.Unlisted += p.Unlisted
		t.Reused += int64(p.UnlistedReused)
	}
	t.Tasks, t.Done = t.Tasks+int64(t.Unlisted), t.Done+int64(t.Unlisted)
	return t
}

type activity struct {
	Name           string
	Seconds, Share float64
}

// activitiesOf lists where the time went, in the order in which a record meets the activities, or nothing if no time was measured.
func activitiesOf(m *job.Manifest) (activities []activity) {
	total := timeMeasured(m)
	if total == 0 {
		return nil
	}
	order := []string{"reading", "decoding", "user_code", "waiting", "sorting", "spilling", "merging", "encoding", "writing"}
	for _, name := range slices.SortedFunc(maps.Keys(m.Steps), func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a), slices.Index(order, b)), cmp.Compare(a, b))
	}) {
		if m.Pipeline == nil && (name == "decoding" || name == "encoding") { // only in a pipeline can these be measured apart from user code
			continue
		}
		activities = append(activities, activity{strings.ReplaceAll(name, "_", " "), m.Steps[name], share(m.Steps[name], total)})
	}
	return activities
}

func timeMeasured(m *job.Manifest) (seconds float64) {
	for _, spent := range m.Steps {
		seconds += spent
	}
	return seconds
}

type counter struct {
	Name  string
	Value int64
}

func countersOf(m *job.Manifest) (own, engine []counter) {
	for _, name := range slices.Sorted(maps.Keys(m.Counters)) {
		c := counter{name, m.Counters[name]}
		if slices.Contains(wire.EngineCounters, name) {
			engine = append(engine, c)
		} else {
			own = append(own, c)
		}
	}
	return own, engine
}
