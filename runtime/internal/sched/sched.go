// Package sched decides what a job does next. It is a state machine: events go in, decisions come
// out, and it touches no file, clock or process.
//
// A task's data key depends on the results that it reads, so a phase opens, and its tasks get
// their keys, only when the phases that it needs are complete. If one of those loses a result, the
// phase closes. When it opens again, its tasks keep the results whose keys still hold.
package sched

import (
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A PhaseSpec describes one phase.
type PhaseSpec struct {
	Tasks       int
	Needs       []int // earlier phases
	CountsSkips bool  // the records that its tasks skip count against Policy.SkipRecords
}

// A Policy says how much may go wrong.
type Policy struct {
	Attempts    int
	SkipRecords int64
	WaitForFix  bool // a task that has used its attempts waits for a swap, and does not end the job
	Grows       bool // more phases may be planned whenever all are complete
	// Pause is the wait before a task's first retry. If it is set, retries also avoid the nodes where the task failed.
	// It is 0 for a job on one machine.
	Pause     Seconds
	Speculate bool
}

// A Catalog knows keys and stored results. It answers from memory.
type Catalog interface {
	// Open returns the data keys of a phase's tasks. The phases that it needs are complete.
	Open(phase int) []desc.Key
	// TaskCount returns how many tasks a phase has. Until the phase opens, the number may change whenever another phase
	// opens.
	TaskCount(phase int) int
	// Missing returns the earlier tasks whose files have been freed, but must be read by the unfinished tasks of an
	// open phase.
	Missing(phase int) []TaskID
	// Stored reports whether an earlier job left a result that a task of an open phase has not tried.
	Stored(t TaskID) bool
}

// A State is where the job stands.
type State int

// The states.
const (
	Running State = iota
	Waiting       // a task has given up, and the job waits for a swap
	Committing
	Succeeded
	Failed
	Killed
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s >= Succeeded }

// Scheduling reports whether attempts may start in this state.
func (s State) Scheduling() bool { return s == Running || s == Waiting }

// A Scheduler decides what one job does next. It is used by one goroutine, and callers must not change its exported
// fields.
type Scheduler struct {
	State   State
	Phases  []*Phase
	Running []*Attempt // in no order

	policy  Policy
	catalog Catalog
	workerPool
	now       Seconds
	overtaken int // how many of the running attempts were overtaken by their twins
	// queued is set until the first worker comes. The catalog needs the workers' budget before it can open a phase.
	queued         bool
	growing        bool // more phases may still be planned
	planning       bool // a Plan decision has not been answered yet
	firstForgotten int  // the index that the first forgotten phase had, or 0
	swaps          int
	started        int // how many attempts have started
	decisions      []Decision
}

// New returns a scheduler that has no workers yet.
func New(specs []PhaseSpec, policy Policy, catalog Catalog) *Scheduler {
	s := &Scheduler{policy: policy, catalog: catalog, workerPool: workerPool{nodeOf: map[int]*node{}}, queued: true, growing: policy.Grows}
	s.add(specs)
	return s
}

func (s *Scheduler) add(specs []PhaseSpec) {
	for _, spec := range specs {
		ph := &Phase{PhaseSpec: spec, index: len(s.Phases)}
		ph.resize(spec.Tasks)
		s.Phases = append(s.Phases, ph)
	}
}

// Task returns a task, which the caller must not change.
func (s *Scheduler) Task(id TaskID) *Task { return &s.Phases[id.Phase].Tasks[id.Number] }

// Handle returns what to do about an event, in order.
func (s *Scheduler) Handle(e Event) []Decision {
	switch e := e.(type) {
	case WorkersFree:
		s.workerPool.add(e.Workers, e.Node)
		s.queued = false
	case Tick:
		s.now = e.Now
	case AttemptEnded:
		s.attemptEnded(e)
	case Swapped:
		s.swapped(e)
	case Planned:
		s.add(e.Phases)
		s.planning, s.growing = false, len(e.Phases) > 0
	case Freed:
		for id, r := range e {
			s.Phases[id.Phase].setResult(s.Task(id), r)
		}
	case Forgotten:
		s.forget(e)
	case CommitEnded:
		s.commitEnded(e)
	case Stopped:
		// A commit may already have published the output, so its own end decides the state.
		if s.State != Committing {
			s.end(e.State)
		}
	}
	if s.State.Scheduling() && !s.queued {
		s.advance()
	}
	if tick, ok := e.(Tick); ok && s.policy.Speculate && s.State.Scheduling() {
		s.startTwins(tick.Done)
	}
	decisions := s.decisions
	s.decisions = nil
	return decisions
}

func (s *Scheduler) decide(d Decision) { s.decisions = append(s.decisions, d) }

func (s *Scheduler) end(state State) {
	if s.State.Ended() {
		return
	}
	s.State = state
	for _, a := range s.Running {
		s.cancel(a)
	}
}

// advance opens every phase whose needs are complete, and starts attempts on idle workers. When all phases are
// complete, it asks for more, or for the commit.
func (s *Scheduler) advance() {
	for i := 0; i < len(s.Phases); i++ {
		ph := s.Phases[i]
		if ph.mustRewind() {
			s.retire(s.Phases[s.firstForgotten:])
			s.decide(Rewind{})
		}
		if !ph.Open && !ph.Retired && s.mayOpen(ph) {
			s.open(ph)
		}
		if !s.startReady(ph) {
			i = -1
		}
	}
	switch {
	case s.planning || len(s.Running) > s.overtaken || slices.ContainsFunc(s.Phases, func(ph *Phase) bool { return !ph.Complete() && !ph.Retired }):
	case s.growing:
		s.planning = true
		s.decide(Plan{})
	default:
		s.State = Committing
		s.decide(Commit{})
	}
}

// startReady starts a phase's tasks on the idle workers. It reports false if earlier tasks must first make freed files again.
func (s *Scheduler) startReady(ph *Phase) bool {
	for ph.Open && len(s.idle) > 0 {
		t, at := s.nextRetry(ph)
		if t == nil {
			if at = s.choose(nil); at >= 0 {
				t = ph.nextReady()
			}
		}
		if t == nil {
			break
		}
		if !ph.hasInputs && !s.hasStored(t) && !s.ensureInputs(ph) {
			return false
		}
		t.Current = s.newAttempt(t, at, s.hasStored(t))
		s.decide(Start{t.Current})
	}
	return true
}

// ensureInputs reports whether all the files that a phase must read exist. It discards the results whose files were freed, so
// that their tasks run again.
func (s *Scheduler) ensureInputs(ph *Phase) bool {
	missing := s.catalog.Missing(ph.index)
	var reused []TaskID
	for _, id := range missing {
		if t := s.Task(id); t.Result != nil {
			if t.Reused {
				reused = append(reused, id)
			}
			s.discard(t)
		}
	}
	if len(reused) > 0 {
		s.decide(RemakeFreed{reused, ph.index})
	}
	ph.hasInputs = len(missing) == 0
	return ph.hasInputs
}

func (s *Scheduler) mayOpen(ph *Phase) bool {
	return !slices.ContainsFunc(ph.Needs, func(need int) bool { return !s.Phases[need].Complete() })
}

// open gives a phase's tasks their keys, which may differ from those that they had, and drops the results and attempts
// under other keys.
func (s *Scheduler) open(ph *Phase) {
	keys := s.catalog.Open(ph.index)
	for _, other := range s.Phases[ph.index:] {
		if !other.sized {
			other.resize(s.catalog.TaskCount(other.index))
		}
	}
	ph.Open, ph.sized, ph.hasInputs, ph.cursor, ph.stored = true, true, false, 0, nil
	for i := range ph.Tasks {
		t := &ph.Tasks[i]
		t.Data = keys[i]
		if t.Result != nil && t.Result.Data != t.Data {
			s.discard(t)
		}
		// Other phases may have spent the allowance while this one was closed.
		if t.Result != nil && t.Result.Skipped() > 0 && s.maySkip(ph) < 0 {
			s.discard(t)
		}
		if t.Current != nil && t.Current.Data != t.Data {
			s.cancelTask(t)
		}
		if t.ready() && s.hasStored(t) {
			ph.stored = append(ph.stored, t)
		}
	}
}

// hasStored reports whether a task has a stored result to try. It is false once the task's result was found damaged,
// since the other stored copies are links to the same file.
func (s *Scheduler) hasStored(t *Task) bool { return t.losses == 0 && s.catalog.Stored(t.ID) }

// maySkip returns how many records a task of a phase may still skip.
func (s *Scheduler) maySkip(of *Phase) int64 {
	allowed := s.policy.SkipRecords
	for _, ph := range s.Phases {
		if of.CountsSkips && ph.CountsSkips && ph.Open {
			allowed -= ph.Skipped
		}
	}
	return allowed
}

// newAttempt starts an attempt at a task, on the worker at an index of the idle list.
func (s *Scheduler) newAttempt(t *Task, idle int, reuses bool) *Attempt {
	ph := s.Phases[t.ID.Phase]
	maySkip := s.maySkip(ph)
	s.started++
	a := &Attempt{
		Task: t.ID, Serial: s.started, Worker: s.take(idle), Data: t.Data, Reuses: reuses,
		MaySkip: maySkip, Excluded: t.excluded[:min(int64(len(t.excluded)), maySkip)], BadFiles: t.badFiles, SearchOutcome: t.searchOutcome,
		swaps: s.swaps, slot: len(s.Running), started: s.now,
	}
	if a.Reuses {
		ph.reusing++
	}
	s.Running = append(s.Running, a)
	return a
}

func (s *Scheduler) cancel(a *Attempt) {
	if !a.Cancelled {
		a.Cancelled = true
		s.decide(Cancel{a})
	}
}

// discard takes a task's result away, and stops the phases that depend on it.
func (s *Scheduler) discard(t *Task) { s.withdraw(t, s.cancel) }

// withdraw takes a task's result away, closes the phases that depend on it, and calls stop with each of their attempts.
func (s *Scheduler) withdraw(t *Task, stop func(*Attempt)) {
	r := t.Result
	s.Phases[t.ID.Phase].setResult(t, nil)
	s.Phases[t.ID.Phase].hasInputs = false
	for _, ph := range s.Phases {
		ph.Open = ph.Open && s.mayOpen(ph)
	}
	for _, a := range s.Running {
		if !s.Phases[a.Task.Phase].Open {
			stop(a)
		}
	}
	s.decide(Delete{r})
}

func (s *Scheduler) commitEnded(e CommitEnded) {
	s.State = Running
	if e.Damaged == "" || !s.remake(e.Why, e.Damaged) {
		s.end(e.State)
	}
}
