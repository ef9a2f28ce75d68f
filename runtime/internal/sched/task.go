package sched

import (
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A TaskID is a phase's index and a task's number in it.
type TaskID struct{ Phase, Number int }

// A Phase is the tasks of one kind in one stage.
type Phase struct {
	PhaseSpec
	Tasks     []Task
	Open      bool
	Retired   bool // the phase is not part of the job any more
	Finished  int
	BytesRead int64 // by the finished tasks, to which the next four totals also apply
	RunBytes  int64 // bytes written to runs and tables
	KeptBytes int64 // the part of RunBytes that is not freed
	Skipped   int64 // records skipped
	Parts     int   // output files written

	index     int
	sized     bool    // the phase has opened once, so its number of tasks is final
	hasInputs bool    // every file that its tasks still have to read is known to exist
	cursor    int     // no task before this one is ready to start
	stored    []*Task // tasks that have a stored result to try; they start first
	reusing   int     // how many attempts are trying a stored result
	retries   []*Task // tasks that wait for a retry on another node; the cursor skips them
	timings   phaseTimings

	needsForgotten bool // a phase that it reads was forgotten, so it cannot open again
	feedsForgotten bool // a phase that read it was forgotten
}

// A Task is one task, and what has been done to get its result.
type Task struct {
	ID      TaskID
	Data    desc.Key // valid while the phase is open
	Result  *desc.Result
	Reused  bool // the result is an earlier job's
	Current *Attempt
	Twin    *Attempt // a speculative attempt that runs beside Current
	losses  int      // how often its result was found damaged
	failureState
}

// A failureState is what is known from a task's failures under the current code. A swap clears it.
type failureState struct {
	GaveUp        bool // it has used its attempts
	failures      int  // how many failures count against its attempts
	excluded      []desc.Skip
	badFiles      []desc.BadFile
	searchOutcome *desc.SearchOutcome // the outcome of the last search for a bad record
	avoided       []*node             // the nodes where it failed
	due           Seconds             // when it may run again
}

// An Attempt is one run of a task on a worker.
type Attempt struct {
	Task          TaskID
	Serial        int // among all of the job's attempts, from 1
	Worker        int
	Data          desc.Key
	Reuses        bool // it takes over a stored result, and runs nothing
	MaySkip       int64
	Excluded      []desc.Skip
	BadFiles      []desc.BadFile
	SearchOutcome *desc.SearchOutcome
	Cancelled     bool // its result or failure will be ignored
	Speculative   bool // it was started beside a straggler

	swaps     int // how many swaps the job had had when the attempt started
	slot      int // its index in Scheduler.Running
	started   Seconds
	twinned   bool // it has a twin, or had one that failed
	overtaken bool // its twin has finished first, so the task does not wait for it
	inputLost bool // a result that it reads has been lost since it started
}

// Complete reports whether every task has a result for its present key.
func (ph *Phase) Complete() bool { return ph.Open && ph.Finished == len(ph.Tasks) }

func (ph *Phase) resize(tasks int) {
	if tasks == len(ph.Tasks) {
		return
	}
	ph.Tasks = make([]Task, tasks)
	for number := range ph.Tasks {
		ph.Tasks[number].ID = TaskID{ph.index, number}
	}
}

func (t *Task) ready() bool { return t.Result == nil && t.Current == nil && !t.GaveUp }

func (ph *Phase) nextReady() *Task {
	for len(ph.stored) > 0 {
		t := ph.stored[0]
		ph.stored = ph.stored[1:]
		if t.ready() {
			return t
		}
	}
	for ; ph.cursor < len(ph.Tasks); ph.cursor++ {
		if t := &ph.Tasks[ph.cursor]; t.ready() && t.avoided == nil {
			return t
		}
	}
	return nil
}

// setResult gives a task its result, or with nil puts it back in the queue.
func (ph *Phase) setResult(t *Task, r *desc.Result) {
	ph.count(t.Result, -1)
	ph.count(r, 1)
	t.Result = r
	if r == nil {
		ph.cursor = min(ph.cursor, t.ID.Number)
	}
}

func (ph *Phase) count(r *desc.Result, sign int64) {
	if r != nil {
		ph.Finished += int(sign)
		ph.BytesRead += sign * r.BytesRead()
		made, kept := r.RunBytes()
		ph.RunBytes, ph.KeptBytes = ph.RunBytes+sign*made, ph.KeptBytes+sign*kept
		ph.Skipped += sign * r.Skipped()
		ph.Parts += int(sign) * r.Parts()
	}
}
