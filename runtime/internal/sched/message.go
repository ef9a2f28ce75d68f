package sched

import (
	"github.com/mrt/mrt/runtime/internal/desc"
)

// Seconds are a point in time or a duration. The scheduler reads no clock, so it is told the time in these.
type Seconds = float64

// An Event is something that has happened.
type Event interface{ event() }

// The events.
type (
	// WorkersFree adds workers. The scheduler keeps each until an attempt on it fails with [desc.WorkerLost].
	WorkersFree struct {
		Workers []int
		Node    string // the node that they are on
	}
	// Tick gives the time since some fixed start, and how many bytes each running attempt has read. The scheduler uses
	// it to time the pauses before retries, and to find stragglers.
	Tick struct {
		Now  Seconds
		Done func(*Attempt) int64
	}
	// AttemptEnded gives the result or the failure of an attempt.
	AttemptEnded struct {
		Attempt *Attempt
		Result  *desc.Result
		Failure *desc.Failure
	}
	// Swapped says that attempts will run other code from now on. The job must be Running or Waiting.
	Swapped struct {
		Outdated []TaskID // the tasks that ran, are running or would have run the old code
		Redo     bool
		Retire   int // if not 0, the phases from this one on are to be planned anew
	}
	// Planned answers a [Plan] with more phases, or with none if there are no more.
	Planned struct{ Phases []PhaseSpec }
	// Freed replaces the results of some tasks with copies that say which of their files have been deleted.
	Freed map[TaskID]*desc.Result
	// Forgotten lists, in ascending order, the indexes of complete phases whose files are all freed. The scheduler
	// drops them, and renumbers the later phases. No attempt may be running. If a later [Swapped] retires phases, it
	// must retire every phase after the first forgotten one.
	Forgotten []int
	// CommitEnded ends the job in State. If Damaged names a result's directory, that result is made again instead.
	CommitEnded struct {
		State        State
		Damaged, Why string
	}
	// Stopped ends the job as Killed or Failed.
	Stopped struct{ State State }
)

func (WorkersFree) event()  {}
func (Tick) event()         {}
func (AttemptEnded) event() {}
func (Swapped) event()      {}
func (Planned) event()      {}
func (Freed) event()        {}
func (Forgotten) event()    {}
func (CommitEnded) event()  {}
func (Stopped) event()      {}

// A Decision is something to do, or to tell the user.
type Decision interface{ decision() }

// The decisions.
type (
	// Start runs an attempt. An [AttemptEnded] must follow.
	Start struct{ *Attempt }
	// Cancel asks an attempt to stop.
	Cancel struct{ *Attempt }
	// Delete removes the files of a result that nothing may use.
	Delete struct{ Result *desc.Result }
	// Plan asks for the next phases. A [Planned] must follow, unless the job ends.
	Plan struct{}
	// Rewind says that forgotten phases must run again after all. Every phase after the first forgotten one is retired,
	// and must be planned anew.
	Rewind struct{}
	// Commit publishes the output. A [CommitEnded] must follow.
	Commit struct{}
	// Report comes once for each attempt, when it has ended or its twin has won.
	Report struct {
		*Attempt
		Outcome Outcome
		Failure *desc.Failure
	}
	// Retry says that a task will run again, and how often it has failed.
	Retry struct {
		Task     TaskID
		Failures int
		Failure  *desc.Failure
	}
	// GiveUp says that a task has used its attempts, so the job is now Waiting or Failed.
	GiveUp struct {
		*Attempt
		Failure *desc.Failure
	}
	// Remake says that a task lost its result to damage.
	Remake struct {
		Task TaskID
		Why  string
	}
	// RemakeFreed says that some reused tasks must run after all, since their files were freed and the phase Reader
	// has a task that must read them.
	RemakeFreed struct {
		Tasks  []TaskID
		Reader int
	}
	// LeaveOut says that a node gets no more attempts, as long as there are other nodes.
	LeaveOut struct {
		Node    string
		Failure *desc.Failure // the node's last failure
	}
	// ReuseEnded says that a phase has tried all the stored results that it has found so far.
	ReuseEnded struct{ Phase int }
	// SwapEffect counts tasks by what a swap means for them.
	SwapEffect struct {
		Upcoming, Running, Redone, Revived int
		Finished                           []TaskID
	}
)

func (Start) decision()       {}
func (Cancel) decision()      {}
func (Delete) decision()      {}
func (Plan) decision()        {}
func (Rewind) decision()      {}
func (Commit) decision()      {}
func (Report) decision()      {}
func (Retry) decision()       {}
func (GiveUp) decision()      {}
func (Remake) decision()      {}
func (RemakeFreed) decision() {}
func (LeaveOut) decision()    {}
func (ReuseEnded) decision()  {}
func (SwapEffect) decision()  {}

// An Outcome is how an attempt ended. The words are those of the manifest.
type Outcome string

// The outcomes.
const (
	OutcomeSucceeded Outcome = "succeeded"
	OutcomeFailed    Outcome = "failed"
	OutcomeReused    Outcome = "reused"
	OutcomeCancelled Outcome = "cancelled"
	OutcomeRepeated  Outcome = "repeated"   // the task runs again, and this attempt does not count
	OutcomeNotReused Outcome = "not reused" // the manifest leaves these out
)
