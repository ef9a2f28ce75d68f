package sched

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
)

var simulations = flag.Uint64("simulations", 100_000, "how many seeds TestSimulations runs")

func TestSimulations(t *testing.T) {
	endings := map[State]uint64{}
	for seed := range *simulations {
		w := simulate(rand.New(rand.NewPCG(seed, 0)))
		if w.broken != nil {
			t.Fatalf("seed %d: %v", seed, w.broken)
		}
		endings[w.State]++
	}
	for _, state := range []State{Succeeded, Failed, Killed} {
		if endings[state] < *simulations/100 {
			t.Errorf("too few jobs end in state %d to test it: %v", state, endings)
		}
	}
}

func randomShapes(r *rand.Rand) (shapes []Shape) {
	for i := range 1 + r.IntN(4) {
		shape := Shape{Tasks: r.IntN(4), CountsSkips: r.IntN(2) == 0}
		if i > 0 && r.IntN(4) > 0 {
			shape.Needs = []int{r.IntN(i)}
		}
		shapes = append(shapes, shape)
	}
	// As in a real job, the output depends on every phase.
	last := Shape{Tasks: 1 + r.IntN(3)}
	for i := range shapes {
		last.Needs = append(last.Needs, i)
	}
	return append(shapes, last)
}

// simulate runs one job to its end. Trouble stops after a while, and the job must then finish.
func simulate(r *rand.Rand) *world {
	const troubledSteps, mostSteps = 60, 400
	w := newWorld(randomShapes(r), Policy{Attempts: 1 + r.IntN(4), SkipRecords: r.Int64N(4), WaitForFix: r.IntN(2) == 0})
	for t := range w.Tasks {
		w.stored[t.ID] = max(r.IntN(6)-3, 0)
	}
	workers := 1 + r.IntN(3)
	w.handle(WorkersFree{[]int{0, 1, 2}[:workers]})
	for step := 0; w.broken == nil && (!w.State.Ended() || len(w.Running) > 0); step++ {
		w.require(step < mostSteps, "a job ends")
		troubled := step < troubledSteps
		live := w.State.Scheduling()
		switch {
		case troubled && r.IntN(150) == 0:
			w.handle(Stopped{Killed})
		case w.State == Committing && troubled && r.IntN(4) == 0:
			w.handle(CommitEnded{State: Failed, Damaged: w.Phases[len(w.Phases)-1].Tasks[0].Result.Dir})
		case w.State == Committing:
			w.handle(CommitEnded{State: Succeeded})
		case live && troubled && r.IntN(20) == 0, w.State == Waiting && len(w.Running) == 0:
			w.swap(r)
		case len(w.Running) == 0:
			w.handle(WorkersFree{[]int{workers}})
			workers++
		default:
			w.handle(w.outcome(r, w.Running[r.IntN(len(w.Running))], troubled))
		}
	}
	return w
}

func (w *world) swap(r *rand.Rand) {
	e, phase := Swapped{Redo: r.IntN(2) == 0}, w.Phases[r.IntN(len(w.Phases))]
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
		}
	}
	return AttemptEnded{Attempt: a, Failure: f}
}
