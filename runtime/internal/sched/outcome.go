package sched

import (
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// maxLosses is how often a task's damaged result may be made again. If the policy allows more attempts than this, that
// number applies.
const maxLosses = 4

func (s *Scheduler) attemptEnded(e AttemptEnded) {
	a, result := e.Attempt, e.Result
	t, ph := s.Task(a.Task), s.Phases[a.Task.Phase]
	s.release(a, e.Failure)
	// A job that has ended keeps all that it can, to be resumed.
	unwanted := a.Cancelled && !s.State.Ended() || a.overtaken
	// Tasks that run together may each stay within the allowance of skipped records, yet exceed it in sum.
	if result != nil && (unwanted || result.Skipped() > s.maySkip(ph)) {
		s.decide(Delete{result})
		result = nil
	}
	if a.overtaken {
		return
	}
	ph.setResult(t, result)
	t.Reused = a.Reuses
	if result != nil {
		s.succeeded(a)
	}
	switch {
	case a.Reuses:
		s.reuseEnded(a, e.Failure)
	case result != nil:
		s.decide(Report{a, OutcomeSucceeded, nil})
	case a.Cancelled:
		s.decide(Report{a, OutcomeCancelled, nil})
	case e.Failure == nil:
		s.decide(Report{a, OutcomeRepeated, nil})
	case t.Current != nil:
		// Its twin is still running, and will meet the same fault if that lies in the task.
		s.decide(Report{a, OutcomeRepeated, e.Failure})
		s.strike(a, e.Failure)
		t.Current.twinned = e.Failure.Cause != desc.WorkerLost
	default:
		s.failed(a, e.Failure)
	}
}

func (s *Scheduler) succeeded(a *Attempt) {
	t, n := s.Task(a.Task), s.nodeOf[a.Worker]
	t.avoided = nil
	if t.Current != nil {
		s.overtake(t)
	}
	if !a.Reuses {
		pace, took := &s.Phases[a.Task.Phase].timings, s.now-a.started
		n.strikes, n.slow = nil, n.slow && pace.lags(took, t.Result.BytesRead())
		pace.add(took, t.Result.BytesRead())
	}
}

// release detaches an attempt from its task, and makes its worker idle unless that was lost.
func (s *Scheduler) release(a *Attempt, f *desc.Failure) {
	last := s.Running[len(s.Running)-1]
	s.Running[a.slot], last.slot = last, a.slot
	s.Running = s.Running[:len(s.Running)-1]
	switch t := s.Task(a.Task); a {
	case t.Current:
		t.Current, t.Twin = t.Twin, nil
	case t.Twin:
		t.Twin = nil
	default:
		s.overtaken--
	}
	if f == nil || f.Cause != desc.WorkerLost {
		s.giveBack(a.Worker)
	} else {
		s.nodeOf[a.Worker].workers--
	}
}

func (s *Scheduler) reuseEnded(a *Attempt, f *desc.Failure) {
	t, ph := s.Task(a.Task), s.Phases[a.Task.Phase]
	if t.Result != nil {
		s.decide(Report{a, OutcomeReused, nil})
	} else {
		s.decide(Report{a, OutcomeNotReused, f})
	}
	// If the task has another stored result to try, it stays ahead of the tasks that must run. ReuseEnded then comes
	// once for the phase, and not once for each task.
	if ph.Open && t.ready() && s.hasStored(t) {
		ph.stored = append(ph.stored, t)
	}
	ph.reusing--
	if ph.reusing == 0 && len(ph.stored) == 0 {
		s.decide(ReuseEnded{ph.index})
	}
}

// failed decides whether a failure counts against the task, and then whether the task is retried or gives up.
func (s *Scheduler) failed(a *Attempt, f *desc.Failure) {
	t := s.Task(a.Task)
	switch {
	case f.Cause == desc.WorkerLost, f.Cause == desc.DamagedRun && (s.remake(f.Message, f.Run, f.AlsoLost...) || a.inputLost):
		s.decide(Report{a, OutcomeRepeated, f})
		return
	case a.swaps < s.swaps:
		// The attempt ran the code from before a swap, so its failure does not count against the new code.
		s.decide(Report{a, OutcomeFailed, f})
		return
	case f.Cause == desc.RecordsToSkip:
		t.searchOutcome, t.excluded = nil, slices.Concat(a.Excluded, f.Exclude)
		if f.BadFiles != nil {
			t.badFiles = f.BadFiles
		}
		s.decide(Report{a, OutcomeRepeated, f})
		return
	case f.SearchOutcome != nil:
		t.searchOutcome, t.excluded = f.SearchOutcome, slices.Concat(a.Excluded, f.Exclude)
	}
	t.failures++
	s.decide(Report{a, OutcomeFailed, f})
	if f.Cause != desc.BadInput && f.Cause != desc.BadValue && t.failures < s.policy.Attempts {
		s.decide(Retry{a.Task, t.failures, f})
		s.strike(a, f)
		s.delay(t, a)
		return
	}
	t.GaveUp = true
	if s.policy.WaitForFix && f.Cause != desc.BadInput {
		s.State = Waiting
	} else {
		s.end(Failed)
	}
	s.decide(GiveUp{a, f})
}

// remake discards the result that holds a damaged file, and the results in dirs, and reports whether it discarded any.
// It keeps the result of a task that has lost too many. Attempts that read a discarded result are not cancelled: one
// may already have all that it needs, and it keeps its own result if the same bytes are made again.
func (s *Scheduler) remake(why string, file string, dirs ...string) (remade bool) {
	lost := map[string]bool{}
	for _, dir := range dirs {
		lost[dir] = true
	}
	for t := range s.Tasks {
		if t.Result == nil || !lost[t.Result.Dir] && !t.Result.Holds(file) {
			continue
		}
		t.losses++
		if t.losses <= max(maxLosses, s.policy.Attempts) {
			s.decide(Remake{t.ID, why})
			s.withdraw(t, func(a *Attempt) { a.inputLost = true })
			remade = true
		}
	}
	return remade
}

// Tasks yields every task of the phases that are not retired. The caller must not change them.
func (s *Scheduler) Tasks(yield func(*Task) bool) {
	for _, ph := range s.Phases {
		for i := 0; i < len(ph.Tasks) && !ph.Retired; i++ {
			if !yield(&ph.Tasks[i]) {
				return
			}
		}
	}
}
