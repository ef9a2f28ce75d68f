package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A ledger collects what goes into a job's manifest, and tells the user what happens.
type ledger struct {
	spec    *spec.Spec
	options Options
	started time.Time
	dir     *store.Job
	graph   *taskGraph
	sched   *sched.Scheduler

	noticing sync.Mutex // needed because a build gives notices from its own goroutine
	log      hclog.Logger

	running       map[*sched.Attempt]*attempt
	begun         map[plan.Task]int // how many attempts each task has begun, not counting failed tries at reuse
	lastEnded     *attempt          // kept for the GiveUp that may follow the attempt's Report
	history       map[plan.Task][]manifest.Attempt
	announced     map[*plan.Phase]int // how many reused tasks of each phase the user has been told of
	reuseNotices  []string            // the notices about stored results that were shown
	loops         map[string]loopState
	forgotten     forgottenRounds
	tables        tableMatches
	badFiles      map[string]bool // by name
	warned        map[string]bool // the kinds of warning from tasks that have been shown
	warnings      []string
	swaps         []manifest.SwapRecord
	swapProblem   string        // why the latest change to watched code was not swapped in
	message       string        // why the job is waiting, or failed
	code          manifest.Code // the code that goes with message
	earlierCode   int           // how many tasks ran earlier code; set at the commit
	workers       int
	peakTempBytes int64
	aligning      time.Duration
	nextSave      time.Time
}

func newLedger(s *spec.Spec, o Options) *ledger {
	return &ledger{
		spec: s, options: o, started: time.Now(), log: hclog.NewNullLogger(),
		running: map[*sched.Attempt]*attempt{}, begun: map[plan.Task]int{}, history: map[plan.Task][]manifest.Attempt{}, announced: map[*plan.Phase]int{}, loops: map[string]loopState{},
		badFiles: map[string]bool{}, warned: map[string]bool{}, tables: tableMatches{},
	}
}

// open starts the driver's log.
func (l *ledger) open(dir *store.Job) (closeLog func(), err error) {
	file, err := dir.FS.Create(dir.Path("logs", "driver.log"))
	if err != nil {
		return nil, err
	}
	l.dir = dir
	if l.options.Trial == 0 {
		l.log = hclog.New(&hclog.LoggerOptions{Name: "mrt", Output: file})
	}
	return file.Release, nil
}

func (l *ledger) close(final *manifest.Manifest) {
	_ = l.dir.SaveManifest(final.JSON()) // no result depends on it
	l.log.Info("ended", "state", final.State)
}

func (l *ledger) notice(format string, args ...any) {
	l.noticing.Lock()
	defer l.noticing.Unlock()
	notice := escape.Printable(fmt.Sprintf(format, args...))
	l.log.Info(notice)
	if l.options.Notice != nil {
		l.options.Notice(notice)
	}
}

func (l *ledger) warn(warning string) {
	if !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
		l.notice("warning: %s", warning)
	}
}

func (l *ledger) tick() {
	l.measureTemporaryFiles(0)
	if time.Now().After(l.nextSave) {
		l.save()
	}
}

// save stores the manifest for the processes that cannot reach the driver. Saves are spaced so that they take at most
// 1% of the time.
func (l *ledger) save() {
	start := time.Now()
	_ = l.dir.SaveManifest(l.manifest().JSON()) // no result depends on it
	l.nextSave = time.Now().Add(max(time.Second, 100*time.Since(start)))
}

// measureTemporaryFiles updates the peak size of spills and runs with their present size plus extra.
func (l *ledger) measureTemporaryFiles(extra int64) {
	now := extra
	for _, ph := range l.sched.Phases {
		now += ph.KeptBytes
	}
	for _, a := range l.running {
		now += a.meter.TempBytes.Load()
	}
	l.peakTempBytes = max(l.peakTempBytes, now)
}

// note handles the decisions that only change the manifest or tell the user something.
func (l *ledger) note(decision sched.Decision) {
	switch d := decision.(type) {
	case sched.Report:
		l.record(d)
	case sched.Retry:
		line, _, _ := strings.Cut(d.Failure.Error(), "\n")
		l.notice("%s, attempt %d of %d: %s; trying again", l.graph.task(d.Task).ID(), d.Failures, l.spec.Runtime.Attempts, line)
	case sched.GiveUp:
		l.giveUp(d.Task, l.lastEnded, d.Failure)
	case sched.LeaveOut:
		line, _, _ := strings.Cut(d.Failure.Error(), "\n")
		l.warn(fmt.Sprintf("node %s is left out, since one task after another fails there; the last: %s", d.Node, line))
	case sched.Remake:
		l.notice("%s is made again: %s", l.graph.task(d.Task).ID(), d.Why)
	case sched.RemakeFreed:
		l.retractReuse(d)
	case sched.ReuseEnded:
		l.announceReuse(l.graph.plan.Phases[d.Phase])
	case sched.SwapEffect:
		l.swaps[len(l.swaps)-1].Effect = describeSwap(d, l.graph, l.forgotten.outdated)
	}
}

// begin records the start of an attempt, and returns its number within its task.
func (l *ledger) begin(scheduled *sched.Attempt, a *attempt) int {
	if scheduled.Speculative {
		l.log.Info("it lags, so a second attempt starts beside it", "task", a.ID, "node", a.worker.Node)
	}
	l.running[scheduled] = a
	t := l.graph.task(scheduled.Task)
	l.begun[t]++
	return l.begun[t]
}

func (l *ledger) record(d sched.Report) {
	a, result := l.running[d.Attempt], l.sched.Task(d.Task).Result
	delete(l.running, d.Attempt)
	l.lastEnded = a
	if d.Outcome == sched.OutcomeCancelled {
		result = nil // a result that the task has was made by the attempt's twin
	}
	peak := a.meter.PeakTempBytes()
	if result != nil && !d.Reuses {
		_, kept := result.RunBytes()
		peak -= kept // already counted in its phase
	}
	l.measureTemporaryFiles(max(peak, 0))
	t := l.graph.task(d.Task)
	if d.Outcome != sched.OutcomeNotReused {
		l.noteRound(t.Stage, d.Reuses)
		// The list is sorted because a twin may end before the attempt that it was started beside. It is copied because
		// earlier manifests share the old list.
		l.history[t] = byStart(append(slices.Clip(l.history[t]), l.attemptEntry(a, string(d.Outcome), d.Failure)))
	} else {
		l.begun[t]--
		if d.Failure != nil {
			l.log.Info("a stored result is of no use", "task", a.ID, "why", d.Failure.Message)
		}
	}
	// A refused result is worth a notice only if the task has no other to try.
	if a.reuseNotice != "" && (result != nil || !l.graph.Stored(d.Task)) {
		l.noticeReuse(a.reuseNotice)
	}
	if result != nil {
		l.noteResult(a, result)
		l.tables.forget(t.Phase)
	}
	if f := d.Failure; f != nil && f.Cause == desc.RecordsToSkip && len(a.Code.Pipeline.CallingSteps(&a.Segment)) > 0 {
		l.notice("%s makes its calls a second time: %s", a.ID, f.Message)
	}
}

// noteResult reports the unreadable files and the warnings of a result.
func (l *ledger) noteResult(a *attempt, result *desc.Result) {
	if a.Kind == desc.Map {
		l.noteBadFiles(result.BadFiles)
	}
	for _, kind := range slices.Sorted(maps.Keys(result.Warnings)) {
		if !l.warned[kind] {
			l.warned[kind] = true
			l.warn(a.warnings[kind])
		}
	}
}

// noteRound tells the user once in which round a loop resumes.
func (l *ledger) noteRound(s *plan.Stage, reused bool) {
	switch {
	case s.Round() == 0:
	case reused && l.loops[s.Planned.Loop] == notBegun:
		l.loops[s.Planned.Loop] = resuming
	case !reused && l.loops[s.Planned.Loop] == resuming && s.Round() > 1:
		l.notice("%s resumes in round %d, with the work of earlier runs", s.Planned.Loop, s.Round())
		fallthrough
	case !reused:
		l.loops[s.Planned.Loop] = working
	}
}

// A loopState says whether a loop's tasks so far were reused.
type loopState int

const (
	notBegun loopState = iota
	resuming
	working
)

// noticeReuse shows the first few distinct notices about stored results.
func (l *ledger) noticeReuse(text string) {
	const maxShown = 3
	if len(l.reuseNotices) < maxShown && !slices.Contains(l.reuseNotices, text) {
		l.reuseNotices = append(l.reuseNotices, text)
		l.notice("%s", text)
	}
}

func byStart(attempts []manifest.Attempt) []manifest.Attempt {
	slices.SortStableFunc(attempts, func(a, b manifest.Attempt) int { return cmp.Compare(a.Start, b.Start) })
	return attempts
}

func (l *ledger) attemptEntry(a *attempt, outcome string, f *desc.Failure) manifest.Attempt {
	entry := manifest.Attempt{
		Worker: a.worker.Number, Node: a.worker.Node, Outcome: outcome,
		Start: seconds(a.started.Sub(l.started)), End: seconds(time.Since(l.started)),
	}
	if f != nil {
		entry.Failure = describeFailure(a.Description, f)
	}
	return entry
}

func (l *ledger) announceReuse(ph *plan.Phase) {
	reused, otherCode := 0, 0
	current, checker := l.graph.codeOf(ph), l.graph.environment.NewChecker()
	for number, t := range l.sched.Phases[ph.Index].Tasks {
		if t.Result == nil || !t.Reused {
			continue
		}
		reused++
		if l.graph.environment.Differs(t.Result.Code, t.Result.Conditions, plan.Task{Phase: ph, Number: number}, current, checker) {
			otherCode++
		}
	}
	if ph.Kind == desc.Sample || ph.Stage.Round() > 0 || reused <= l.announced[ph] {
		return
	}
	l.announced[ph] = reused
	l.notice("reused %d of %d %s tasks from earlier runs", reused, ph.Tasks, ph.Label())
	if otherCode > 0 {
		l.notice("%d of those were made with other code, params or side files", otherCode)
	}
}

// retractReuse tells the user that tasks which were taken as reused will run after all, and why.
func (l *ledger) retractReuse(d sched.RemakeFreed) {
	counts := map[int]int{} // by phase
	for _, id := range d.Tasks {
		counts[id.Phase]++
	}
	for _, index := range slices.Sorted(maps.Keys(counts)) {
		ph := l.graph.plan.Phases[index]
		if ph.Kind == desc.Sample || ph.Stage.Round() > 0 { // announceReuse leaves these out too
			continue
		}
		var calls string
		if steps := l.graph.described().CallingSteps(ph.Segment()); len(steps) > 0 {
			calls = " with their calls"
		}
		l.notice("%d of %d %s tasks cannot be reused after all, and run again%s: their results were freed, and %s tasks that must run read them; runtime.cache keeps such results",
			counts[index], ph.Tasks, ph.Label(), calls, l.graph.plan.Phases[d.Reader].Label())
	}
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }
