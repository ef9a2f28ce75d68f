package driver

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
)

const (
	// keptRounds is how many of a loop's first rounds the driver never forgets. The manifest lists all their tasks.
	keptRounds = 100
	// mostRewinds is how often a loop may start again. It ends a job whose disk damages results every time.
	mostRewinds = 4
)

// forgottenRounds holds the totals of the stages that the driver has dropped, so that its memory does not grow with the
// rounds of a loop. The stages' records stay in the work directory, where a resumed job finds them.
type forgottenRounds struct {
	phases          []manifest.Phase // each is the sum of one phase over its rounds
	workTimes       [meter.WorkKinds]time.Duration
	totals          stepTotals
	representatives map[taskTraits]*representative
	outdated        int // how many forgotten tasks the latest swap made outdated
}

// taskTraits are everything that the driver still needs of a finished task whose files are freed, apart from the
// figures that can be summed. Tasks with equal traits are interchangeable.
type taskTraits struct {
	stage      string
	kind       desc.Kind
	code       desc.Key
	files      desc.Key
	paramsRead string
	hotKeys    int
}

// A representative is the first task with some traits. The driver keeps it, and counts the forgotten tasks that have the same
// traits.
type representative struct {
	plan.Task
	others int
}

// countRepresented returns how many forgotten tasks have one of the given tasks as their representative.
func (f *forgottenRounds) countRepresented(ids []sched.TaskID, g *taskGraph) (count int) {
	for _, e := range f.representatives {
		if slices.ContainsFunc(ids, func(id sched.TaskID) bool { return g.task(id) == e.Task }) {
			count += e.others
		}
	}
	return count
}

// forgetRounds drops the stages of a loop's past rounds that are not needed any more. All phases must be complete.
func (d *Driver) forgetRounds() {
	if len(d.sched.Running) > 0 {
		// An overtaken twin is still running, and it holds the index of its phase.
		return
	}
	p, wanted := d.graph.plan, d.graph.plan.Wanted()
	var stages []*plan.Stage
	var phases []*plan.Phase
	for _, s := range p.Stages {
		if s.Round() < keptRounds || s.Round() == p.Planner.Rounds[s.Planned.Loop] {
			continue
		}
		own := s.Phases()
		d.ledger.noteRepresentatives(own)
		if !slices.ContainsFunc(own, func(ph *plan.Phase) bool { return !d.ledger.mayForget(ph, wanted) }) {
			stages, phases = append(stages, s), append(phases, own...)
		}
	}
	if len(stages) == 0 {
		return
	}
	d.countTableMatches(func(ph *plan.Phase) bool {
		return ph.Stage.Round() > 0 && ph.Stage.Round() < p.Planner.Rounds[ph.Stage.Planned.Loop]
	})
	var indexes sched.Forgotten
	for _, ph := range phases {
		d.ledger.forget(ph)
		indexes = append(indexes, ph.Index)
	}
	for _, reader := range p.Phases[indexes[0]:] {
		if !reader.Retired && slices.ContainsFunc(reader.Needs, func(need *plan.Phase) bool { return slices.Contains(phases, need) }) {
			d.graph.phases[reader.Index].runBytes = d.ledger.runBytes(reader)
		}
	}
	for _, index := range slices.Backward(indexes) {
		d.graph.phases = slices.Delete(d.graph.phases, index, index+1)
	}
	p.Forget(stages)
	d.handle(indexes)
}

// mayForget reports whether a phase can be forgotten: it has no file left, no later stage will read it, and each of its
// tasks took one attempt and is not a representative.
func (l *ledger) mayForget(ph *plan.Phase, wanted map[plan.SinkOutput]bool) bool {
	state := l.sched.Phases[ph.Index]
	if state.KeptBytes > 0 || state.Parts > 0 || state.Skipped > 0 {
		return false
	}
	for sink := range ph.Segment().Sinks {
		if wanted[plan.SinkOutput{Phase: ph, Sink: sink}] {
			return false
		}
	}
	return !slices.ContainsFunc(ph.All(), func(t plan.Task) bool {
		return len(l.history[t]) != 1 || l.forgotten.representatives[l.traitsOf(t)].Task == t
	})
}

// noteRepresentatives makes the first task with each new set of traits the representative of those traits.
func (l *ledger) noteRepresentatives(phases []*plan.Phase) {
	if l.forgotten.representatives == nil {
		l.forgotten.representatives = map[taskTraits]*representative{}
	}
	for _, ph := range phases {
		for _, t := range ph.All() {
			if traits := l.traitsOf(t); l.forgotten.representatives[traits] == nil {
				l.forgotten.representatives[traits] = &representative{Task: t}
			}
		}
	}
}

func (l *ledger) traitsOf(t plan.Task) taskTraits {
	r := l.graph.resultOf(t)
	return taskTraits{t.Stage.Name, t.Kind, r.Code, cmp.Or(r.Conditions, new(desc.Conditions)).FilesDigest, strings.Join(slices.Sorted(slices.Values(r.ParamsRead)), "\n"), len(t.Stage.HotKeys)}
}

// forget adds a phase to the sums, and drops what the ledger has of its tasks.
func (l *ledger) forget(ph *plan.Phase) {
	if ph.Kind != desc.Sample {
		// The manifest does not list samples.
		if l.forgotten.totals == nil {
			l.forgotten.totals = stepTotals{}
		}
		entry := l.phaseEntry(ph, &l.forgotten.workTimes, l.forgotten.totals)
		for _, t := range ph.All() {
			l.forgotten.representatives[l.traitsOf(t)].others++
			entry.Unlisted++
			if l.sched.Task(idOf(t)).Reused {
				entry.UnlistedReused++
			}
		}
		l.forgotten.phases = mergeRounds(append(l.forgotten.phases, entry))
	}
	for _, t := range ph.All() {
		delete(l.history, t)
		delete(l.begun, t)
	}
}

// rewind has the forgotten rounds planned again. That is needed when a lost result was made from theirs, or theirs from
// the lost one.
func (d *Driver) rewind() {
	d.rewinds++
	d.graph.plan.Rewind()
	d.ledger.forgotten, d.ledger.tables = forgottenRounds{}, tableMatches{}
	d.ledger.notice("a loop starts again, since one of its results must be made again and its earlier rounds were freed")
}
