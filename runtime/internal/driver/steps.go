package driver

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
)

// stepTotals adds up the finished tasks of a pipeline, by the names of its steps.
type stepTotals map[string]*stepTotal

type stepTotal struct {
	// byLoop has the step's rows by the loop of the phase that counted them, with "" for phases outside any loop. Rows
	// that reach a step from before its loop are counted once, but the step sees them in every round.
	byLoop    map[string]rowTotal
	spent     time.Duration
	uncounted bool // some result has no counts: an earlier release made it, or code without this step
}

type rowTotal struct {
	in, out        int64
	keyed, matched [2]int64
	merged         [2]bool
}

func (t *rowTotal) add(more rowTotal, times int64) {
	t.in, t.out = t.in+times*more.in, t.out+times*more.out
	for side := range t.keyed {
		t.keyed[side] += times * more.keyed[side]
		t.matched[side] += more.matched[side]
		t.merged[side] = t.merged[side] || more.merged[side]
	}
}

func (totals stepTotals) clone() stepTotals {
	own := stepTotals{}
	for name, total := range totals {
		own[name] = &stepTotal{maps.Clone(total.byLoop), total.spent, total.uncounted}
	}
	return own
}

// addPhase adds the tasks of a phase that have finished.
func (totals stepTotals) addPhase(described *wire.Pipeline, ph *plan.Phase, tasks []sched.Task) {
	var steps []string
	for _, number := range described.StepsOf(ph.Segment()) {
		steps = append(steps, described.Steps[number-1].Name)
	}
	// A phase with no tasks counts as zero rows. A phase whose tasks have not finished yet has no count at all.
	sums := map[string]*wire.StepRows{}
	for i := 0; i < len(steps) && len(tasks) == 0; i++ {
		sums[steps[i]] = new(wire.StepRows)
	}
	chargedSteps := stepsOfHostWork(described, ph)
	for _, t := range tasks {
		if t.Result == nil {
			continue
		}
		for i, rows := range t.Result.Rows {
			if sums[rows.Step] == nil {
				sums[rows.Step] = new(wire.StepRows)
			}
			sums[rows.Step].Add(&t.Result.Rows[i])
		}
		for _, name := range steps {
			if !slices.ContainsFunc(t.Result.Rows, func(rows wire.StepRows) bool { return rows.Step == name }) {
				totals.of(name).uncounted = true
			}
		}
		if !t.Reused {
			totals.addTimes(t.Result, chargedSteps)
		}
	}
	for name, sum := range sums {
		totals.of(name).addRows(ph.Stage.Planned.Loop, sum)
	}
}

// stepsOfHostWork returns, for each kind of work that the host does in a phase, the step that is charged with its time.
func stepsOfHostWork(described *wire.Pipeline, ph *plan.Phase) map[meter.Work]string {
	segment := ph.Segment()
	stepOf := func(node string) string { return described.Steps[described.Node(node).Steps[0]-1].Name }
	sink := stepOf(segment.Sinks[0].Node)
	source := stepOf(cmp.Or(segment.From.Node, segment.Sinks[0].Node))
	steps := map[meter.Work]string{meter.Reading: source, meter.Sorting: sink, meter.Spilling: sink, meter.Merging: sink, meter.Writing: sink}
	if ph.Kind == desc.Reduce {
		steps[meter.Merging] = source
	}
	if at := slices.IndexFunc(segment.Sinks, func(s wire.Sink) bool { return s.Kind == wire.ToPart }); at >= 0 {
		steps[meter.Writing] = stepOf(segment.Sinks[at].Node)
	}
	return steps
}

func (totals stepTotals) addTimes(r *desc.Result, chargedSteps map[meter.Work]string) {
	for name, spent := range r.StepTimes {
		totals.of(name).spent += spent
	}
	for work, name := range chargedSteps {
		totals.of(name).spent += max(r.Times[work], 0)
	}
}

func (totals stepTotals) of(step string) *stepTotal {
	if totals[step] == nil {
		totals[step] = &stepTotal{byLoop: map[string]rowTotal{}}
	}
	return totals[step]
}

func (t *stepTotal) addRows(loop string, rows *wire.StepRows) {
	more := rowTotal{in: rows.In, out: rows.Out}
	for i := range min(len(rows.Sides), len(more.keyed)) {
		side := &rows.Sides[i]
		more.keyed[i], more.matched[i], more.merged[i] = side.Keyed, side.AllMatched(), side.Merged
	}
	more.add(t.byLoop[loop], 1)
	t.byLoop[loop] = more
}

// fill gives a pipeline's steps their row counts and times. Tables is nil until the matched rows of the lookup tables
// have been counted.
func (totals stepTotals) fill(m *manifest.Pipeline, rounds map[string]int, tables tableMatches) {
	for i := range m.Steps {
		step := &m.Steps[i]
		total := totals.of(step.Name)
		step.Seconds = seconds(total.spent)
		if len(total.byLoop) == 0 || total.uncounted {
			continue
		}
		var sum rowTotal
		for loop, rows := range total.byLoop {
			if step.Loop != "" && loop != step.Loop {
				sum.add(rows, int64(max(rounds[step.Loop], 1)))
			} else {
				sum.add(rows, 1)
			}
		}
		step.Rows = &manifest.Rows{In: sum.in}
		if slices.ContainsFunc(m.Steps, func(later manifest.Step) bool { return slices.Contains(later.From, step.Name) }) {
			step.Rows.Out = &sum.out
		}
		if step.Kind == string(wire.Join) {
			step.Rows.Left, step.Rows.Right = sum.side(wire.Left, step.Name, tables), sum.side(wire.Right, step.Name, tables)
		}
	}
}

func (t rowTotal) side(side int, join string, tables tableMatches) *manifest.Side {
	entry := &manifest.Side{Rows: t.keyed[side]}
	inTables, exact := tables.of(join, side)
	matched := t.matched[side] + inTables
	if tables != nil && exact && (!t.merged[side] || matched == 0) {
		entry.Unmatched = new(entry.Rows - matched)
	}
	return entry
}
