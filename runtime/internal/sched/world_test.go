package sched

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A world stands for the driver. It keeps books of its own, and checks each decision against them.
type world struct {
	*Scheduler
	policy   Policy
	stored   map[TaskID]int // results on offer
	free     map[int]bool   // workers
	running  map[*Attempt]bool
	reported map[*Attempt]bool
	made     map[*desc.Result]*Attempt
	deleted  map[*desc.Result]bool
	failures map[TaskID]int   // since the last swap
	code     map[*Attempt]int // how many swaps came before it
	swaps    int
	broken   error // the first invariant that failed

	sizes         map[int]int // by phase: the tasks that it turns out to have
	opened        map[int]bool
	asked         bool // for more phases
	planned       bool // it has said that there are no more
	deterministic bool
}

func newWorld(specs []PhaseSpec, policy Policy) *world {
	w := &world{
		policy: policy, stored: map[TaskID]int{}, free: map[int]bool{}, running: map[*Attempt]bool{}, reported: map[*Attempt]bool{},
		made: map[*desc.Result]*Attempt{}, deleted: map[*desc.Result]bool{}, failures: map[TaskID]int{}, code: map[*Attempt]int{},
		sizes: map[int]int{}, opened: map[int]bool{}, planned: !policy.Grows,
	}
	w.Scheduler = New(specs, policy, w)
	return w
}

func (w *world) require(holds bool, invariant string) {
	if !holds && w.broken == nil {
		w.broken = fmt.Errorf("it does not hold that %s", invariant)
	}
}

// key takes every run of a task to give other bytes, unless the world is deterministic.
func (w *world) key(id TaskID) (key desc.Key, ok bool) {
	sum := uint64(id.Number)
	for _, need := range w.Phases[id.Phase].Needs {
		for i := range w.Phases[need].Tasks {
			r := w.Phases[need].Tasks[i].Result
			if r == nil {
				return key, false
			}
			sum = sum*1_000_003 + binary.LittleEndian.Uint64(r.Data[:]) + 1
			if !w.deterministic {
				sum += uint64(w.made[r].Serial) << 32
			}
		}
	}
	binary.LittleEndian.PutUint64(key[:], sum)
	return key, true
}

func (w *world) Open(phase int) []desc.Key {
	w.require(!w.Phases[phase].Retired, "a retired phase does not open")
	w.opened[phase] = true
	keys := make([]desc.Key, w.TaskCount(phase))
	for i := range keys {
		var ok bool
		keys[i], ok = w.key(TaskID{phase, i})
		w.require(ok, "a phase opens only on complete needs")
	}
	return keys
}

func (w *world) TaskCount(phase int) int {
	if size, resized := w.sizes[phase]; resized && w.opened[phase] {
		return size
	}
	return w.Phases[phase].PhaseSpec.Tasks
}

func (w *world) Missing(phase int) (missing []TaskID) {
	for _, need := range w.Phases[phase].Needs {
		for _, t := range w.Phases[need].Tasks {
			if t.Result != nil && t.Result.Run().Freed {
				missing = append(missing, t.ID)
			}
		}
	}
	return missing
}

// freeing returns the event that frees a phase's runs.
func (w *world) freeing(ph *Phase) Freed {
	freed := Freed{}
	for _, t := range ph.Tasks {
		r := *t.Result
		r.Files = []desc.ResultFile{{Kind: desc.RunFile, Name: desc.SinkFile(0), Size: 1, Freed: true}}
		freed[t.ID], w.made[&r] = &r, w.made[t.Result]
		delete(w.made, t.Result)
	}
	return freed
}

func (w *world) Stored(id TaskID) bool { return w.stored[id] > 0 }

func (w *world) success(a *Attempt, skipped int64) AttemptEnded {
	r := &desc.Result{Keys: desc.Keys{Data: a.Data}, Dir: "/" + strconv.Itoa(a.Serial)}
	r.Files = []desc.ResultFile{{Kind: desc.RunFile, Name: desc.SinkFile(0), Size: 1}}
	if skipped > 0 {
		r.Counters = map[string]int64{wire.MapSkippedRecords: skipped}
	}
	w.made[r] = a
	return AttemptEnded{Attempt: a, Result: r}
}

func (w *world) handle(e Event) []Decision {
	switch e := e.(type) {
	case WorkersFree:
		for _, worker := range e.Workers {
			w.free[worker] = true
		}
	case AttemptEnded:
		delete(w.running, e.Attempt)
		w.free[e.Attempt.Worker] = e.Failure == nil || e.Failure.Cause != desc.WorkerLost
	case Swapped:
		w.swaps++
		clear(w.failures)
		w.planned = w.planned && e.Retire == 0
	case Planned:
		w.asked, w.planned = false, len(e.Phases) == 0
	}
	before := w.State
	decisions := w.Handle(e)
	w.require(!before.Ended() || w.State == before, "an ending is final")
	for _, d := range decisions {
		w.check(d)
	}
	w.checkState()
	return decisions
}

func (w *world) check(d Decision) {
	switch d := d.(type) {
	case Start:
		w.require(!w.State.Ended(), "nothing starts after the end")
		w.require(w.free[d.Worker], "an attempt gets a free worker")
		siblings := 0
		for other := range w.running {
			if other.Task == d.Task && !other.overtaken {
				siblings++
				w.require(w.nodeOf[other.Worker] != w.nodeOf[d.Worker], "a twin runs on another node")
			}
		}
		w.require(siblings == 0 && !d.Speculative || siblings == 1 && d.Speculative, "a task runs once at a time, but for one twin")
		w.require(w.Task(d.Task).Result == nil, "a task runs only without a result")
		w.require(w.failures[d.Task] < w.policy.Attempts, "a task gets no more than its attempts")
		w.require(int64(len(d.Excluded)) <= d.MaySkip, "an attempt is told to skip no more than it may")
		w.require(!w.Phases[d.Task.Phase].Retired, "a retired task does not start")
		w.free[d.Worker], w.running[d.Attempt], w.code[d.Attempt] = false, true, w.swaps
		if d.Reuses {
			w.stored[d.Task]--
		}
	case Cancel:
		w.require(!w.reported[d.Attempt], "an attempt is not cancelled after its report")
	case Report:
		w.require(!w.reported[d.Attempt], "an attempt is reported once")
		w.reported[d.Attempt] = true
		if d.Outcome == OutcomeFailed && w.code[d.Attempt] == w.swaps {
			w.failures[d.Task]++
		}
	case GiveUp:
		hopeless := d.Failure.Cause == desc.BadInput || d.Failure.Cause == desc.BadValue
		w.require(hopeless || w.failures[d.Task] == w.policy.Attempts, "a task gets all its attempts")
	case Delete:
		w.require(!w.deleted[d.Result], "a result is deleted once")
		w.deleted[d.Result] = true
	case Plan:
		w.require(!w.asked && !w.planned, "it asks for phases once at a time, and not after the last")
		w.asked = true
		w.checkComplete()
	case Commit:
		w.require(w.planned, "a job is committed only after its last phase")
		w.checkComplete()
	}
}

func (w *world) checkComplete() {
	var skipped int64
	for t := range w.Tasks {
		key, _ := w.key(t.ID)
		w.require(t.Result != nil && t.Result.Data == key, "a complete job's results were made from one another")
		w.require(len(w.Phases[t.ID.Phase].Tasks) == w.TaskCount(t.ID.Phase), "a phase has its final tasks")
		if t.Result != nil && w.Phases[t.ID.Phase].CountsSkips {
			skipped += t.Result.Skipped()
		}
	}
	w.require(skipped <= w.policy.SkipRecords, "a job skips no more than it may")
	for a := range w.running {
		w.require(a.overtaken && a.Cancelled, "nothing that matters runs while it plans or commits")
	}
	w.require(len(w.reported) == w.started, "every attempt is reported before it plans or commits")
}

func (w *world) checkState() {
	held, stuck, paused := 0, false, false
	for _, ph := range w.Phases {
		var kept int64
		for i := range ph.Tasks {
			t := &ph.Tasks[i]
			stuck, paused = stuck || t.GaveUp, paused || t.due > w.now
			if t.Result != nil {
				held++
				_, bytes := t.Result.RunBytes()
				kept += bytes
				w.require(!w.deleted[t.Result], "a deleted result is not held")
				w.require(!ph.Retired || w.State.Ended(), "a retired task has no result")
			}
			w.require(t.Twin == nil || t.Current != nil && t.Current.Cancelled == t.Twin.Cancelled, "twins are cancelled together")
			if a := t.Current; a != nil && !a.Cancelled && (ph.Open || !a.inputLost) {
				key, ok := w.key(t.ID)
				w.require(ok && key == a.Data && !ph.Retired, "an attempt whose input is gone is cancelled")
				w.require(a.Reuses || a.inputLost || w.Missing(ph.index) == nil, "no task runs whose input is freed")
			}
		}
		w.require(ph.KeptBytes == kept, "a phase counts the bytes that are not freed")
	}
	w.require(held+len(w.deleted) == len(w.made), "every result is held or deleted")
	w.require(w.State != Waiting || stuck, "a job waits only for a stuck task")
	idle := false
	for _, free := range w.free {
		idle = idle || free
	}
	w.require(w.State != Running || len(w.running) > 0 || !idle || w.asked || paused, "a running job with a free worker has an attempt")
}
