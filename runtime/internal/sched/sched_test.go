package sched

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A step is an event and the decisions that it must bring. Tasks are named m0, m1 and r0, and those planned later x0, then y0.
type step struct{ event, want string }

func TestDecisions(t *testing.T) {
	const started = "start m0, start m1"
	mapped := []step{{"workers 0 1", started}, {"ok m0", "m0 succeeded"}, {"ok m1", "m1 succeeded, start r0"}}
	cluster := Policy{Attempts: 4, Pause: 1, Speculate: true}
	grown := append(mapped[:3:3], step{"ok r0", "r0 succeeded, plan"}, step{"planned r0", "start x0"})
	for name, c := range map[string]struct {
		policy Policy
		stored []string
		sizes  map[int]int
		steps  []step
		end    State
	}{
		"all goes well": {steps: append(mapped[:3:3], step{"ok r0", "r0 succeeded, commit"}, step{"committed", ""}), end: Succeeded},
		"a failure is retried until the attempts are used": {policy: Policy{Attempts: 2}, end: Failed, steps: []step{
			{"workers 0 1", started}, {"fail m0", "m0 failed, retry m0, start m0"}, {"fail m0", "m0 failed, cancel m1, give up m0"},
			{"ok m1", "m1 succeeded"},
		}},
		"bad input is not retried, and waits for no fix": {policy: Policy{Attempts: 4, WaitForFix: true}, end: Failed, steps: []step{
			{"workers 0", "start m0"}, {"bad-input m0", "m0 failed, give up m0"},
		}},
		"a lost worker costs no attempt, and is not used again": {end: Running, steps: []step{
			{"workers 0 1", started}, {"lost m0", "m0 repeated"}, {"ok m1", "m1 succeeded, start m0"},
		}},
		"records to skip cost no attempt": {policy: Policy{SkipRecords: 1}, end: Running, steps: []step{
			{"workers 0", "start m0"}, {"exclude m0", "m0 repeated, start m0 without 1"},
		}},
		"two tasks cannot share one allowance": {policy: Policy{SkipRecords: 1}, end: Running, steps: []step{
			{"workers 0 1", started}, {"skipped m0", "m0 succeeded"}, {"skipped m1", "delete m1, m1 repeated, start m1"},
		}},
		"a swap revives a task that waits": {policy: Policy{WaitForFix: true}, end: Running, steps: []step{
			{"workers 0", "start m0"}, {"fail m0", "m0 failed, give up m0, start m1"}, {"ok m1", "m1 succeeded"},
			{"swap m0 m1", "swapped: 1 upcoming 0 running 1 finished 0 redone 1 revived, start m0"},
		}},
		"old code's failure does not count against the new": {end: Running, steps: []step{
			{"workers 0", "start m0"}, {"swap m0 m1", "swapped: 1 upcoming 1 running 0 finished 0 redone 0 revived"}, {"fail m0", "m0 failed, start m0"},
		}},
		"redo drops old work and what stands on it": {end: Running, steps: append(mapped[:3:3],
			step{"redo m0", "cancel r0, delete m0, swapped: 0 upcoming 0 running 0 finished 1 redone 0 revived, start m0"},
			step{"ok r0", "delete r0, r0 cancelled"}, step{"ok m0", "m0 succeeded, start r0"},
		)},
		"a damaged run is made again at no cost to its reader": {end: Running, steps: append(mapped[:3:3],
			step{"damaged r0 m1", "remake m1, delete m1, r0 repeated, start m1"}, step{"ok m1", "m1 succeeded, start r0"},
		)},
		"a part damaged at the commit is made again": {end: Running, steps: append(mapped[:3:3],
			step{"ok r0", "r0 succeeded, commit"}, step{"commit-damaged r0", "remake r0, delete r0, start r0"},
		)},
		"lost results are made again together, and their readers run on": {sizes: map[int]int{1: 2}, end: Committing, steps: append(mapped[:2:2],
			step{"ok m1", "m1 succeeded, start r0, start r1"}, step{"damaged r0 m0 m1", "remake m0, delete m0, remake m1, delete m1, r0 repeated, start m0"},
			step{"ok r1", "r1 succeeded, start m1"}, step{"ok m0", "m0 succeeded"}, step{"ok m1", "m1 succeeded, start r0"}, step{"ok r0", "r0 succeeded, commit"},
		)},
		"a retry waits, and then for another node": {policy: cluster, end: Running, steps: []step{
			{"node 0", "start m0"}, {"node 1", "start m1"}, {"fail m0", "m0 failed, retry m0"}, {"tick 1", ""},
			{"fail m1", "m1 failed, retry m1, start m0"}, {"tick 1.9", ""}, {"tick 2", "start m1"},
			{"fail m1", "m1 failed, retry m1"}, {"tick 3.9", ""}, {"tick 4", "start m1"},
		}},
		"a node that keeps failing is left out": {policy: cluster, sizes: map[int]int{0: 5}, end: Running, steps: []step{
			{"node 0", "start m0"}, {"node 1", "start m1"}, {"fail m0", "m0 failed, retry m0, start m2"}, {"fail m2", "m2 failed, retry m2, start m3"},
			{"fail m3", "m3 failed, retry m3, leave out 0"}, {"lost m1", "m1 repeated, start m1"},
		}},
		"a straggler's twin wins, and its node is then taken last": {policy: cluster, end: Running, steps: []step{
			{"node 0", "start m0"}, {"node 1", "start m1"}, {"tick 2", ""}, {"ok m1", "m1 succeeded"}, {"tick 3", ""}, {"tick 4", "start m0"}, {"tick 9", ""},
			{"ok twin m0", "cancel m0, m0 cancelled, m0 succeeded, start r0"}, {"ok overtaken m0", "delete m0"}, {"tick 60", ""},
		}},
		"a twin's failure costs no attempt": {policy: Policy{Pause: 1, Speculate: true}, end: Running, steps: []step{
			{"node 0", "start m0"}, {"node 1", "start m1"}, {"ok m1", "m1 succeeded"}, {"tick 4", "start m0"},
			{"fail twin m0", "m0 repeated"}, {"tick 9", ""}, {"ok m0", "m0 succeeded, start r0"},
		}},
		"without speculation a straggler runs alone": {policy: Policy{Pause: 1}, end: Running, steps: []step{
			{"node 0", "start m0"}, {"node 1", "start m1"}, {"ok m1", "m1 succeeded"}, {"tick 60", ""},
		}},
		"a kill waits for the commit": {end: Succeeded, steps: append(mapped[:3:3],
			step{"ok r0", "r0 succeeded, commit"}, step{"kill", ""}, step{"committed", ""},
		)},
		"a swap in the queue opens no phase": {end: Running, steps: []step{
			{"swap m0 m1", "swapped: 2 upcoming 0 running 0 finished 0 redone 0 revived"}, {"workers 0", "start m0"},
		}},
		"a second stored result is tried before reuse ends": {stored: []string{"m1", "m1"}, end: Running, steps: []step{
			{"workers 0", "reuse m1"}, {"fail m1", "m1 not reused, reuse m1"}, {"ok m1", "m1 reused, reuse ended, start m0"},
		}},
		"stored results go first, and a useless one costs no attempt": {stored: []string{"m1"}, end: Running, steps: []step{
			{"workers 0", "reuse m1"}, {"fail m1", "m1 not reused, reuse ended, start m0"}, {"ok m0", "m0 succeeded, start m1"},
		}},
		"a plan grows until it says that it is whole": {policy: Policy{Grows: true}, end: Committing, steps: append(grown[:5:5],
			step{"ok x0", "x0 succeeded, plan"}, step{"workers 2", ""}, step{"planned", "commit"},
		)},
		"a phase gets its tasks when it opens": {sizes: map[int]int{1: 2}, end: Running, steps: append(mapped[:2:2],
			step{"ok m1", "m1 succeeded, start r0, start r1"}, step{"ok r0", "r0 succeeded"},
		)},
		"what was freed is made again for a damaged result": {policy: Policy{Grows: true}, end: Running, steps: append(grown[:5:5],
			step{"free m0", ""}, step{"damaged x0 r0", "remake r0, delete r0, x0 repeated, delete m0, delete m1, start m0, start m1"},
			step{"ok m0", "m0 succeeded"}, step{"ok m1", "m1 succeeded, start r0"}, step{"ok r0", "r0 succeeded, start x0"},
		)},
		"a stored result needs no input": {stored: []string{"m0", "m1", "r0"}, end: Committing, steps: []step{
			{"workers 0", "reuse m0"}, {"freed m0", "m0 reused, reuse m1"}, {"freed m1", "m1 reused, reuse ended, reuse r0"},
			{"ok r0", "r0 reused, reuse ended, commit"},
		}},
		"a task that must run has only its freed input made again": {stored: []string{"m0", "m1"}, end: Running, steps: []step{
			{"workers 0", "reuse m0"}, {"ok m0", "m0 reused, reuse m1"}, {"freed m1", "m1 reused, reuse ended, delete m1, remake freed m1, start m1"},
			{"ok m1", "m1 succeeded, start r0"},
		}},
		"a retired phase stops, and another is planned": {policy: Policy{Grows: true}, end: Running, steps: append(grown[:5:5],
			step{"retire r0", "cancel x0, delete r0, swapped: 0 upcoming 0 running 0 finished 1 redone 0 revived, start r0"},
			step{"ok r0", "r0 succeeded"}, step{"ok x0", "delete x0, x0 cancelled, plan"}, step{"planned r0", "start y0"},
		)},
	} {
		t.Run(name, func(t *testing.T) {
			c.policy.Attempts = max(c.policy.Attempts, 1)
			w := newWorld([]PhaseSpec{{Tasks: 2, CountsSkips: true}, {Tasks: 1, Needs: []int{0}}}, c.policy)
			maps.Copy(w.sizes, c.sizes)
			w.deterministic = true
			for _, name := range c.stored {
				w.stored[taskNamed(name)]++
			}
			for _, step := range c.steps {
				var got []string
				for _, d := range w.handle(w.parse(step.event)) {
					got = append(got, w.describe(d))
				}
				if got := strings.Join(got, ", "); got != step.want {
					t.Fatalf("after %q: got %q, want %q", step.event, got, step.want)
				}
			}
			if w.State != c.end || w.broken != nil {
				t.Errorf("the state is %d, want %d; broken: %v", w.State, c.end, w.broken)
			}
		})
	}
}

func taskNamed(name string) TaskID {
	return TaskID{strings.IndexByte("mrxy", name[0]), int(name[1] - '0')}
}

func (id TaskID) name() string { return fmt.Sprintf("%c%d", "mrxy"[id.Phase], id.Number) }

func (w *world) parse(text string) Event {
	words := strings.Fields(text)
	verb, rest := words[0], words[1:]
	switch verb {
	case "workers":
		var e WorkersFree
		for _, word := range rest {
			worker, _ := strconv.Atoi(word)
			e.Workers = append(e.Workers, worker)
		}
		return e
	case "node": // of one worker
		worker, _ := strconv.Atoi(rest[0])
		return WorkersFree{[]int{worker}, rest[0]}
	case "tick":
		now, _ := strconv.ParseFloat(rest[0], 64)
		return Tick{now, func(*Attempt) int64 { return 0 }}
	case "planned": // a task that reads the named one's phase
		var e Planned
		for _, word := range rest {
			e.Phases = append(e.Phases, PhaseSpec{Tasks: 1, Needs: []int{taskNamed(word).Phase}})
		}
		return e
	case "free": // all of the named task's phase
		return w.freeing(w.Phases[taskNamed(rest[0]).Phase])
	case "swap", "redo", "retire":
		e := Swapped{Redo: verb != "swap"}
		if verb == "retire" {
			e.Retire = taskNamed(rest[0]).Phase + 1
		}
		for _, word := range rest {
			e.Outdated = append(e.Outdated, taskNamed(word))
		}
		return e
	case "kill":
		return Stopped{Killed}
	case "committed":
		return CommitEnded{State: Succeeded}
	case "commit-damaged":
		return CommitEnded{State: Failed, Damaged: w.Task(taskNamed(rest[0])).Result.Dir}
	}
	var a *Attempt
	switch rest[0] {
	case "twin":
		a = w.Task(taskNamed(rest[1])).Twin
	case "overtaken":
		a = w.Running[slices.IndexFunc(w.Running, func(a *Attempt) bool { return a.overtaken })]
	default:
		a = w.Task(taskNamed(rest[0])).Current
	}
	switch verb {
	case "ok", "skipped":
		return w.success(a, int64(slices.Index([]string{"ok", "skipped"}, verb)))
	case "freed":
		e := w.success(a, 0)
		e.Result.Files[0].Freed = true
		return e
	case "damaged":
		f := &desc.Failure{Cause: desc.DamagedRun, Run: w.Task(taskNamed(rest[1])).Result.Dir + "/run"}
		for _, name := range rest[2:] {
			f.AlsoLost = append(f.AlsoLost, w.Task(taskNamed(name)).Result.Dir)
		}
		return AttemptEnded{Attempt: a, Failure: f}
	}
	cause := map[string]desc.Cause{"fail": desc.Transient, "bad-input": desc.BadInput, "lost": desc.WorkerLost, "exclude": desc.RecordsToSkip}[verb]
	return AttemptEnded{Attempt: a, Failure: &desc.Failure{Cause: cause, Exclude: make([]desc.Skip, 1)}}
}

func (w *world) describe(d Decision) string {
	switch d := d.(type) {
	case Start:
		if d.Reuses {
			return "reuse " + d.Task.name()
		} else if len(d.Excluded) > 0 {
			return fmt.Sprint("start ", d.Task.name(), " without ", len(d.Excluded))
		}
		return "start " + d.Task.name()
	case Cancel:
		return "cancel " + d.Task.name()
	case Delete:
		return "delete " + w.made[d.Result].Task.name()
	case Report:
		return d.Task.name() + " " + string(d.Outcome)
	case Retry:
		return "retry " + d.Task.name()
	case GiveUp:
		return "give up " + d.Task.name()
	case LeaveOut:
		return "leave out " + d.Node
	case Remake:
		return "remake " + d.Task.name()
	case RemakeFreed:
		return "remake freed " + d.Tasks[0].name()
	case Plan:
		return "plan"
	case ReuseEnded:
		return "reuse ended"
	case SwapEffect:
		return fmt.Sprintf("swapped: %d upcoming %d running %d finished %d redone %d revived", d.Upcoming, d.Running, len(d.Finished), d.Redone, d.Revived)
	}
	return "commit"
}
