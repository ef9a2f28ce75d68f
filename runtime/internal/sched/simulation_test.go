package sched

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/mrt/mrt/internal/seedtest"
	"github.com/mrt/mrt/runtime/internal/desc"
)

var simulations = flag.Uint64("simulations", 100_000, "how many seeds TestSimulations runs")

func TestSimulations(t *testing.T) {
	endings, seeds := map[State]uint64{}, seedtest.Count(*simulations)
	for seed := range seeds {
		w := simulate(rand.New(rand.NewPCG(seed, 0)))
		if w.broken != nil {
			t.Fatalf("seed %d: %v", seed, w.broken)
		}
		endings[w.State]++
	}
	for _, state := range []State{Succeeded, Failed, Killed} {
		if endings[state] < seeds/100 {
			t.Errorf("too few jobs end in state %d to test it: %v", state, endings)
		}
	}
}

// randomSpecs returns some phases to follow those that a job has, and decides which of them will be resized.
func randomSpecs(r *rand.Rand, before []*Phase, sizes map[int]int) (specs []PhaseSpec) {
	var current []int
	for _, ph := range before {
		if !ph.Retired {
			current = append(current, ph.index)
		}
	}
	for range 1 + r.IntN(4) {
		spec, index := PhaseSpec{Tasks: r.IntN(4), CountsSkips: r.IntN(2) == 0}, len(before)+len(specs)
		if len(current) > 0 && r.IntN(4) > 0 {
			spec.Needs = []int{current[r.IntN(len(current))]}
		}
		if r.IntN(4) == 0 {
			sizes[index] = r.IntN(4)
		}
		specs, current = append(specs, spec), append(current, index)
	}
	// As in a real job, the output depends on every phase, though it may read only a few.
	last, direct := PhaseSpec{Tasks: 1 + r.IntN(3)}, r.IntN(2) == 0
	for _, index := range current {
		reads := func(s PhaseSpec) bool { return slices.Contains(s.Needs, index) }
		if direct || !slices.ContainsFunc(specs, reads) && !slices.ContainsFunc(before, func(ph *Phase) bool { return !ph.Retired && reads(ph.PhaseSpec) }) {
			last.Needs = append(last.Needs, index)
		}
	}
	return append(specs, last)
}

// simulate runs one job to its end. Trouble stops after a while, and the job must then finish.
func simulate(r *rand.Rand) *world {
	const troubledSteps, mostSteps = 60, 600
	sizes, frees := map[int]int{}, r.IntN(2) == 0
	policy := Policy{Attempts: 1 + r.IntN(4), SkipRecords: r.Int64N(4), WaitForFix: r.IntN(2) == 0, Grows: r.IntN(3) == 0}
	if r.IntN(2) == 0 {
		policy.Pause, policy.Speculate = 1, true
	}
	w := newWorld(randomSpecs(r, nil, sizes), policy)
	w.sizes, w.deterministic = sizes, r.IntN(2) == 0
	for t := range w.Tasks {
		w.stored[t.ID] = max(r.IntN(6)-3, 0)
	}
	workers := 1 + r.IntN(3)
	var now Seconds
	join := func(worker int) { w.handle(WorkersFree{[]int{worker}, strconv.Itoa(r.IntN(3))}) }
	for worker := range workers {
		join(worker)
	}
	for step := 0; w.broken == nil && (!w.State.Ended() || len(w.Running) > 0); step++ {
		w.require(step < mostSteps, "a job ends")
		troubled := step < troubledSteps
		live := w.State.Scheduling()
		switch {
		case troubled && r.IntN(150) == 0:
			w.handle(Stopped{Killed})
		case live && w.asked && troubled && r.IntN(2) == 0:
			w.handle(Planned{randomSpecs(r, w.Phases, sizes)})
		case live && w.asked:
			w.handle(Planned{})
		case w.State == Committing && troubled && r.IntN(4) == 0:
			w.handle(CommitEnded{State: Failed, Damaged: w.randomResult(r)})
		case w.State == Committing:
			w.handle(CommitEnded{State: Succeeded})
		case live && troubled && r.IntN(20) == 0, w.State == Waiting && len(w.Running) == 0:
			w.swap(r)
		case policy.Pause > 0 && r.IntN(4) == 0, len(w.Running) == 0 && len(w.idle) > 0:
			now += Seconds(r.IntN(20))
			w.handle(Tick{now, func(a *Attempt) int64 {
				w.require(w.running[a], "it asks only about attempts that have begun")
				return 0
			}})
		case len(w.Running) == 0:
			join(workers)
			workers++
		default:
			w.handle(w.outcome(r, w.Running[r.IntN(len(w.Running))], troubled))
		}
		if frees {
			w.freeSpent()
		}
	}
	return w
}

// randomResult returns the directory of any result, or nothing.
func (w *world) randomResult(r *rand.Rand) string {
	if tasks := slices.Collect(w.Tasks); len(tasks) > 0 {
		return tasks[r.IntN(len(tasks))].Result.Dir
	}
	return ""
}

// freeSpent frees the runs that no planned phase has yet to read. One that is planned later may need them again.
func (w *world) freeSpent() {
	for _, ph := range w.Phases {
		reads := func(other *Phase) bool {
			return !other.Retired && !other.Complete() && slices.Contains(other.Needs, ph.index)
		}
		if w.State.Scheduling() && ph.Complete() && ph.KeptBytes > 0 && !slices.ContainsFunc(w.Phases, reads) {
			w.handle(w.freeing(ph))
		}
	}
}

func (w *world) swap(r *rand.Rand) {
	current := slices.DeleteFunc(slices.Clone(w.Phases), func(ph *Phase) bool { return ph.Retired })
	e, phase := Swapped{Redo: r.IntN(2) == 0}, current[r.IntN(len(current))]
	if e.Redo && w.policy.Grows {
		e.Retire = phase.index + 1
	}
	for _, t := range phase.Tasks {
		e.Outdated = append(e.Outdated, t.ID)
	}
	w.handle(e)
	for _, t := range phase.Tasks {
		old := t.Result != nil || t.Current != nil && !t.Current.Cancelled && w.code[t.Current] < w.swaps
		w.require(!e.Redo || !old, "redo leaves no work of the old code")
	}
}

func (w *world) outcome(r *rand.Rand, a *Attempt, troubled bool) Event {
	if a.Reuses && r.IntN(3) == 0 {
		e := w.success(a, 0)
		e.Result.Files[0].Freed = true // by the job that stored it
		return e
	}
	if !troubled {
		return w.success(a, 0)
	}
	f := &desc.Failure{}
	needs, dice := w.Phases[a.Task.Phase].Needs, r.IntN(100)
	switch {
	case dice < 60:
		return w.success(a, 0)
	case dice < 72:
		return w.success(a, r.Int64N(a.MaySkip+1))
	case dice < 77:
		f.Cause = desc.WorkerLost
	case dice < 82:
		f.Cause, f.Exclude = desc.RecordsToSkip, make([]desc.Skip, 1+r.IntN(2))
	case dice < 84:
		f.Cause = []desc.Cause{desc.BadInput, desc.BadValue}[r.IntN(2)]
	case dice < 92 && len(needs) > 0:
		if tasks := w.Phases[needs[r.IntN(len(needs))]].Tasks; len(tasks) > 0 && tasks[0].Result != nil {
			f.Cause, f.Run = desc.DamagedRun, tasks[0].Result.Dir+"/run"
			if last := tasks[len(tasks)-1].Result; last != nil && dice < 88 {
				f.AlsoLost = []string{last.Dir}
			}
		}
	}
	return AttemptEnded{Attempt: a, Failure: f}
}
