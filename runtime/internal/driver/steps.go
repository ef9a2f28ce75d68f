package driver

import (
	"maps"
	"slices"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
)

// stepTotals adds up the finished tasks of a pipeline, by the names of its steps.
type stepTotals map[string]stepTotal

type stepTotal struct {
	// byLoop keeps the phases of each loop apart from those of none, since rows that reach a step from before its loop are there in every round.
	byLoop    map[string]rowTotal
	spent     time.Duration
	uncounted bool // a result is of an earlier release, or of code that had no such step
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
		total.byLoop = maps.Clone(total.byLoop)
		own[name] = total
	}
	return own
}

// addPhase adds the tasks of a phase that have finished.
func (totals stepTotals) addPhase(described *wire.Pipeline, ph *plan.Phase, tasks []sched.Task) {
	for _, number := range described.StepsOf(ph.Segment()) {
		name := described.Steps[number-1].Name
		total, finished := totals[name], len(tasks) == 0
		var sum wire.StepRows
		for _, t := range tasks {
			if t.Result == nil {
				continue
			}
			finished = true
			if at := slices.IndexFunc(t.Result.Rows, func(rows wire.StepRows) bool { return rows.Step == name }); at >= 0 {
				sum.Add(&t.Result.Rows[at])
			} else {
				total.uncounted = true
			}
			if !t.Reused {
				total.spent += t.Result.StepTimes[name]
			}
		}
		if finished {
			total.addRows(ph.Stage.Piece.Loop, &sum)
			totals[name] = total
		}
	}
	for _, t := range tasks {
		if sink := ph.Segment().Sinks[0]; t.Result != nil && ph.Segment().From.Node == "" {
			totals.addHostRows(sink.Node, ph.Stage.Piece.Loop, t.Result.Rows)
		}
	}
}

// addHostRows adds what a task has counted that runs no step, and only shuffles a join's stored rows.
func (totals stepTotals) addHostRows(join, loop string, rows []wire.StepRows) {
	for i := range rows {
		total := totals[join]
		total.addRows(loop, &rows[i])
		totals[join] = total
	}
}

func (t *stepTotal) addRows(loop string, rows *wire.StepRows) {
	more := rowTotal{in: rows.In, out: rows.Out}
	for i := range min(len(rows.Sides), len(more.keyed)) {
		side := &rows.Sides[i]
		more.keyed[i], more.matched[i], more.merged[i] = side.Keyed, side.AllMatched(), side.Merged
	}
	if t.byLoop == nil {
		t.byLoop = map[string]rowTotal{}
	}
	more.add(t.byLoop[loop], 1)
	t.byLoop[loop] = more
}

// fill gives a pipeline's steps their figures. Tables is nil until the rows that they have matched are counted.
func (totals stepTotals) fill(m *manifest.Pipeline, rounds map[string]int, tables tableMatches) {
	for i := range m.Steps {
		step := &m.Steps[i]
		total, known := totals[step.Name]
		step.Seconds = seconds(total.spent)
		if !known || total.uncounted {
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
