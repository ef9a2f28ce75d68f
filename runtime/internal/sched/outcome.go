package sched

import (
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// maxLosses is how often a task's damaged result is made again, if the policy allows fewer attempts than that.
const maxLosses = 4

func (s *Scheduler) attemptEnded(e AttemptEnded) {
	a, result := e.Attempt, e.Result
	t, ph := s.Task(a.Task), s.Phases[a.Task.Phase]
	s.release(a, e.Failure)
	// A job that has ended keeps all that it can, to be resumed.
	unwanted := a.Cancelled && !s.State.Ended()
	// Tasks that run together may each stay within the allowance of skipped records, yet exceed it in sum.
	if result != nil && (unwanted || result.Skipped() > s.maySkip(ph)) {
		s.decide(Delete{result})
		result = nil
	}
	ph.setResult(t, result)
	t.Reused = a.Reuses
	switch {
	case a.Reuses:
		s.reuseEnded(a, e.Failure)
	case result != nil:
		s.decide(Report{a, OutcomeSucceeded, nil})
	case a.Cancelled:
		s.decide(Report{a, OutcomeCancelled, nil})
	case e.Failure == nil:
		s.decide(Report{a, OutcomeRepeated, nil})
	default:
		s.failed(a, e.Failure)
	}
}

// release frees an attempt's task and, unless the worker was lost, its worker.
func (s *Scheduler) release(a *Attempt, f *desc.Failure) {
	last := s.Running[len(s.Running)-1]
	s.Running[a.slot], last.slot = last, a.slot
	s.Running = s.Running[:len(s.Running)-1]
	s.Task(a.Task).Current = nil
	if f == nil || f.Cause != desc.WorkerLost {
		s.idle = append(s.idle, a.Worker)
	}
}

func (s *Scheduler) reuseEnded(a *Attempt, f *desc.Failure) {
	t, ph := s.Task(a.Task), s.Phases[a.Task.Phase]
	if t.Result != nil {
		s.decide(Report{a, OutcomeReused, nil})
	} else {
		s.decide(Report{a, OutcomeNotReused, f})
	}
	// Its next candidate goes first too, so that a phase's reuse ends once and not once for each task.
	if ph.Open && t.ready() && s.hasStored(t) {
		ph.stored = append(ph.stored, t)
	}
	ph.reusing--
	if ph.reusing == 0 && len(ph.stored) == 0 {
		s.decide(ReuseEnded{ph.index})
	}
}

// failed decides whether a failure is the task's own, and what follows if it is.
func (s *Scheduler) failed(a *Attempt, f *desc.Failure) {
	t := s.Task(a.Task)
	switch {
	case f.Cause == desc.WorkerLost, f.Cause == desc.DamagedRun && s.remake(f.Run, f.Message):
		s.decide(Report{a, OutcomeRepeated, f})
		return
	case a.swaps < s.swaps: // the new code gets all its attempts
		s.decide(Report{a, OutcomeFailed, f})
		return
	case f.Cause == desc.RecordsToSkip:
		t.verdict, t.excluded = nil, slices.Concat(a.Excluded, f.Exclude)
		if f.BadFiles != nil {
			t.badFiles = f.BadFiles
		}
		s.decide(Report{a, OutcomeRepeated, f})
		return
	case f.Verdict != nil:
		t.verdict, t.excluded = f.Verdict, slices.Concat(a.Excluded, f.Exclude)
	}
	t.failures++
	s.decide(Report{a, OutcomeFailed, f})
	if f.Cause != desc.BadInput && f.Cause != desc.BadValue && t.failures < s.policy.Attempts {
		s.decide(Retry{a.Task, t.failures, f})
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

// remake discards the result that holds a damaged file, unless its task has lost too many.
func (s *Scheduler) remake(path, why string) bool {
	for t := range s.Tasks {
		if t.Result == nil || !t.Result.Holds(path) {
			continue
		}
		t.losses++
		if t.losses > max(maxLosses, s.policy.Attempts) {
			return false
		}
		s.decide(Remake{t.ID, why})
		s.discard(t)
		return true
	}
	return false
}

// Tasks yields every task, for reading.
func (s *Scheduler) Tasks(yield func(*Task) bool) {
	for _, ph := range s.Phases {
		for i := 0; i < len(ph.Tasks) && !ph.Retired; i++ {
			if !yield(&ph.Tasks[i]) {
				return
			}
		}
	}
}
