package report

import (
	"cmp"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

// A phase is a job.Phase with its tasks.
type phase struct {
	job.Phase
	tasks []job.Task
}

func phasesOf(m *job.Manifest) (phases []phase) {
	tasks := map[[2]string][]job.Task{}
	for _, t := range m.Tasks {
		key := [2]string{t.Stage, t.Kind}
		tasks[key] = append(tasks[key], t)
	}
	for _, p := range m.Phases {
		phases = append(phases, phase{p, tasks[[2]string{p.Stage, p.Kind}]})
	}
	return phases
}

type stage struct {
	Name   string // empty if it is the only one
	Flow   []volume
	Most   volume // the scale of the bars
	Reduce sizes
	Keys   []job.Key
}

// A volume is what passed one point of a stage. Bytes is negative where they are not measured.
type volume struct {
	Name, Kind     string
	Records, Bytes int64
}

func stagesOf(phases []phase) (stages []stage) {
	for _, p := range phases {
		if len(stages) == 0 || stages[len(stages)-1].Name != p.Stage {
			stages = append(stages, stage{Name: p.Stage})
		}
		s := &stages[len(stages)-1]
		for _, f := range volumesOf(p) {
			s.Flow = append(s.Flow, f)
			s.Most.Records, s.Most.Bytes = max(s.Most.Records, f.Records), max(s.Most.Bytes, f.Bytes)
		}
		if p.Kind == "reduce" {
			s.Reduce, s.Keys = sizesOf(p.tasks), p.HeaviestKeys
		}
	}
	if len(stages) == 1 {
		stages[0].Name = ""
	}
	return stages
}

func volumesOf(p phase) []volume {
	c := p.Counters
	if p.Kind == "reduce" {
		volumes := []volume{{"Reduce input", p.Kind, c[wire.ReduceInputRecords], c[wire.ReduceInputBytes]}}
		if c[wire.ReduceInputGroups] > 0 || c[wire.ReduceInputRecords] == 0 { // a join that sorts nothing does not count them
			volumes = append(volumes, volume{"Distinct keys", p.Kind, c[wire.ReduceInputGroups], -1})
		}
		return append(volumes, outflows(p, c[wire.ReduceOutputRecords])...)
	}
	emitted := c[wire.MapOutputRecords]
	volumes := []volume{{"Read", p.Kind, c[wire.MapInputRecords], c[wire.BytesRead]}}
	if c[wire.Spills] == 0 && p.Finished > 0 { // the stage is map only
		return append(volumes, outflows(p, emitted)...)
	}
	volumes = append(volumes, volume{"Map output", p.Kind, emitted, c[wire.MapOutputBytes]})
	if c[wire.CombineInputRecords] > 0 {
		volumes = append(volumes, volume{"After combining", p.Kind, emitted - combinedAway(p), -1})
	}
	return append(volumes, volume{"Stored for shuffle", p.Kind, emitted - combinedAway(p), c[wire.MapMaterializedBytes]})
}

// outflows says where the records of a stage's last phase went: to the outputs, or on to later stages.
func outflows(p phase, records int64) (volumes []volume) {
	written := p.Written
	if written == (job.Amount{}) && p.Counters[wire.BytesWritten] > 0 { // an earlier release stored only the counters
		written = job.Amount{Records: records, Bytes: p.Counters[wire.BytesWritten]}
	}
	if records > written.Records {
		volumes = append(volumes, volume{"Passed on", p.Kind, records - written.Records, -1})
	}
	if written.Bytes > 0 || volumes == nil {
		volumes = append(volumes, volume{"Written", p.Kind, written.Records, written.Bytes})
	}
	return volumes
}

// combinedAway is how many records the combiner removed, however often it saw each.
func combinedAway(p phase) int64 {
	return p.Counters[wire.CombineInputRecords] - p.Counters[wire.CombineOutputRecords]
}

// sizes describes the tasks that have finished.
type sizes struct {
	Tasks         int
	Bars          []job.Task // largest first, evenly spaced by rank
	Largest       job.Task
	Median, Total int64
	Smallest      int64
}

func sizesOf(tasks []job.Task) (s sizes) {
	const mostBars = 64
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t job.Task) bool { return t.State != job.Succeeded })
	if len(tasks) == 0 {
		return s
	}
	slices.SortStableFunc(tasks, func(a, b job.Task) int { return cmp.Compare(b.Bytes, a.Bytes) })
	s = sizes{Tasks: len(tasks), Largest: tasks[0], Median: tasks[len(tasks)/2].Bytes, Smallest: tasks[len(tasks)-1].Bytes}
	for _, t := range tasks {
		s.Total += t.Bytes
	}
	bars := min(len(tasks), mostBars)
	for bar := range bars {
		s.Bars = append(s.Bars, tasks[bar*len(tasks)/bars])
	}
	return s
}
