package driver

import (
	"slices"
	"time"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/findings"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
)

func (l *ledger) state() manifest.State {
	return [...]manifest.State{
		sched.Running: manifest.Running, sched.Waiting: manifest.Waiting, sched.Committing: manifest.Running,
		sched.Succeeded: manifest.Succeeded, sched.Failed: manifest.Failed, sched.Killed: manifest.Killed,
	}[l.sched.State]
}

func (l *ledger) manifest() *manifest.Manifest {
	p := l.graph.plan
	m := &manifest.Manifest{
		Version: manifest.Version, ID: l.dir.ID, Name: l.spec.Name, State: l.state(), Warnings: slices.Clone(l.warnings),
		Spec: l.spec.Path, Output: l.spec.Output.Path, Started: l.started, Seconds: seconds(time.Since(l.started)),
		Workers: l.workers, Memory: l.graph.budget.Memory, AlignSeconds: l.aligning.Round(time.Millisecond).Seconds(), PeakScratch: l.peakTempBytes, Swaps: slices.Clip(l.swaps),
		Counters: map[string]int64{}, Steps: map[string]float64{}, Pipeline: pipelineOf(l.graph.described(), p), RedoFrom: l.options.RedoFrom,
		Until: l.spec.StopsAt(), EarlierCodeTasks: l.earlierCode,
	}
	switch m.State {
	case manifest.Waiting, manifest.Failed:
		m.Error, m.Code = l.message, l.code
	case manifest.Killed:
		m.Code = manifest.Interrupted
	default:
	}
	total := 0
	for _, ph := range p.Phases {
		total += ph.Tasks
	}
	m.Tasks = make([]manifest.Task, 0, total)
	for _, stage := range p.Listed {
		m.InputBytes += stage.Bytes
	}
	for _, name := range wire.EngineCounters {
		m.Counters[name] = 0
	}
	m.InputFormats = l.inputFormats()
	workTimes, totals := l.forgotten.workTimes, l.forgotten.totals.clone()
	for ph := range p.Current {
		if ph.Kind != desc.Sample {
			m.Phases = append(m.Phases, l.phaseEntry(ph, &workTimes, totals))
			for i := range l.sched.Phases[ph.Index].Tasks {
				m.Tasks = append(m.Tasks, l.taskEntry(&l.sched.Phases[ph.Index].Tasks[i]))
			}
		}
	}
	m.Phases = mergeRounds(append(m.Phases, l.forgotten.phases...))
	for _, entry := range m.Phases {
		for name, count := range entry.Counters {
			m.Counters[name] += count
		}
	}
	var tables tableMatches
	if l.sched.State == sched.Committing {
		tables = l.tables
	}
	if m.Pipeline != nil {
		totals.fill(m.Pipeline, p.Planner.Rounds, tables)
	}
	if l.swapProblem != "" && !l.sched.State.Ended() {
		m.Warnings = append(m.Warnings, l.swapProblem)
	}
	for work, spent := range workTimes {
		m.Steps[meter.Work(work).String()] = seconds(max(spent, 0))
	}
	m.Findings = findings.Of(m)
	return m
}

// inputFormats lists the formats of the job's files, each with its compression.
func (l *ledger) inputFormats() (formats []string) {
	for _, stage := range l.graph.plan.Listed {
		for i, files := range stage.Files {
			seen := map[filetype.Type]bool{}
			for _, f := range files {
				format := string(stage.Inputs[i].Format)
				if seen[f.Content] {
					continue
				} else if f.Content.Compressed() {
					format += "." + f.Content.String()
				}
				formats, seen[f.Content] = append(formats, format), true
			}
		}
	}
	slices.Sort(formats)
	return slices.Compact(formats)
}

// phaseEntry describes a phase with its counters. It also adds the time of the tasks that were not reused to workTimes,
// and the rows of the pipeline's steps to totals.
func (l *ledger) phaseEntry(ph *plan.Phase, workTimes *[meter.WorkKinds]time.Duration, totals stepTotals) manifest.Phase {
	state, entry := l.sched.Phases[ph.Index], l.progressOf(ph)
	entry.Counters, entry.HeaviestKeys = map[string]int64{}, heaviestKeys(ph, state.Tasks)
	if l.spec.Pipeline.Plugin != "" {
		totals.addPhase(l.graph.described(), ph, state.Tasks)
	}
	for number, t := range state.Tasks {
		if t.Result == nil {
			continue
		}
		if entry.ReadsFiles && len(ph.Stage.Maps[number].Splits) == 0 {
			entry.FromStages.Add(manifest.Amount{Records: t.Result.Counters[wire.MapInputRecords], Bytes: t.Result.Counters[wire.BytesRead]})
		}
		for _, f := range t.Result.Files {
			if f.Kind == desc.PartFile || f.Kind == desc.CreatedFile {
				entry.Written.Add(manifest.Amount{Records: f.Records, Bytes: f.Size})
			}
		}
		for name, count := range t.Result.Counters {
			entry.Counters[name] += count
		}
		for work, spent := range t.Result.Times {
			if !t.Reused {
				workTimes[work] += spent
			}
		}
	}
	return entry
}

func (l *ledger) taskEntry(state *sched.Task) manifest.Task {
	t := l.graph.task(state.ID)
	entry := manifest.Task{
		ID: t.ID(), Stage: t.Stage.Name, Round: t.Stage.Round(), Kind: string(t.Kind), State: manifest.Pending,
		Attempts: l.attempts(state.ID), History: slices.Clip(l.history[t]),
	}
	if t.Kind == desc.Map {
		entry.Bytes = t.Stage.Maps[t.Number].Bytes
	}
	r, a := state.Result, l.running[state.Current]
	switch {
	case r != nil:
		entry.State, entry.Binaries, entry.Reused = manifest.Succeeded, r.Binaries, state.Reused
		entry.Bytes = r.Counters[wire.BytesRead] + r.Counters[wire.ReduceInputBytes]
	case a != nil && !state.Current.Reuses:
		entry.State, entry.Binaries = manifest.Running, a.Provenance.Binaries
		entry.Attempts++
		entry.History = append(entry.History, l.attemptEntry(a, string(manifest.Running), nil))
		if twin := l.running[state.Twin]; twin != nil {
			entry.History = append(entry.History, l.attemptEntry(twin, string(manifest.Running), nil))
		}
	default:
		entry.Binaries = l.graph.binaries(t)
		if state.GaveUp {
			entry.State = manifest.Failed
		} else if l.sched.State.Ended() && len(entry.History) > 0 {
			entry.State = manifest.Killed
		}
	}
	if entry.Binaries == nil {
		entry.Binaries = map[string]string{}
	}
	return entry
}

// attempts counts a task's attempts that count against runtime.attempts: those that succeeded or failed.
func (l *ledger) attempts(id sched.TaskID) (count int) {
	for _, a := range l.history[l.graph.task(id)] {
		if outcome := sched.Outcome(a.Outcome); outcome == sched.OutcomeSucceeded || outcome == sched.OutcomeFailed {
			count++
		}
	}
	return count
}

func (l *ledger) progress() (phases []manifest.Phase) {
	for ph := range l.graph.plan.Current {
		if ph.Kind != desc.Sample {
			phases = append(phases, l.progressOf(ph))
		}
	}
	for _, entry := range l.forgotten.phases {
		entry.Counters = nil
		phases = append(phases, entry)
	}
	return mergeRounds(phases)
}

// mergeRounds sums the entries of each phase of a loop over its rounds.
func mergeRounds(phases []manifest.Phase) (merged []manifest.Phase) {
	for _, p := range phases {
		at := slices.IndexFunc(merged, func(m manifest.Phase) bool {
			return p.Round > 0 && m.Round > 0 && m.Stage == p.Stage && m.Kind == p.Kind
		})
		if at < 0 {
			merged = append(merged, p)
			continue
		}
		m := &merged[at]
		m.Round, m.Tasks, m.Finished, m.Running = max(m.Round, p.Round), m.Tasks+p.Tasks, m.Finished+p.Finished, m.Running+p.Running
		m.Bytes, m.BytesDone = m.Bytes+p.Bytes, m.BytesDone+p.BytesDone
		m.Unlisted, m.UnlistedReused = m.Unlisted+p.Unlisted, m.UnlistedReused+p.UnlistedReused
		m.Written.Add(p.Written)
		for name, count := range p.Counters {
			m.Counters[name] += count
		}
	}
	return merged
}

func (l *ledger) progressOf(ph *plan.Phase) manifest.Phase {
	state := l.sched.Phases[ph.Index]
	p := manifest.Phase{Stage: ph.Stage.Name, Kind: string(ph.Kind), Round: ph.Stage.Round(), Tasks: ph.Tasks, Finished: state.Finished, BytesDone: state.BytesRead}
	if ph.Kind != desc.Reduce {
		p.Bytes, p.ReadsFiles = ph.Stage.Bytes, readsFiles(ph)
		if len(ph.Stage.Inputs) > 1 && ph.Stage.Declared() {
			p.Inputs = len(ph.Stage.Inputs)
		}
	}
	if l.spec.Pipeline.Plugin != "" {
		p.Steps = stepsOf(l.graph.described(), ph.Segment())
	}
	p.Bytes += l.runBytes(ph)
	for scheduled, a := range l.running {
		if scheduled.Task.Phase == ph.Index {
			p.Running++
			p.BytesDone += a.meter.Progress()
		}
	}
	p.BytesDone = min(p.BytesDone, p.Bytes)
	if state.Complete() {
		p.BytesDone = p.Bytes // Bytes includes the runs' indexes, which tasks do not count as read
	}
	return p
}

// runBytes returns the size of the runs that a phase reads, as far as they have been made.
func (l *ledger) runBytes(ph *plan.Phase) (bytes int64) {
	if noted := l.graph.phases[ph.Index].runBytes; noted > 0 {
		return noted
	}
	outputs := slices.Concat(ph.Stage.Sources...)
	if ph.Kind == desc.Reduce {
		outputs = ph.Stage.Shuffled()
	}
	for _, o := range outputs {
		if o.Stage.Forgotten {
			// A stage that was forgotten before its size was noted wrote nothing.
			continue
		}
		state := l.sched.Phases[o.Index]
		if len(o.Segment().Sinks) == 1 {
			bytes += state.RunBytes
			continue
		}
		for _, t := range state.Tasks {
			if t.Result != nil {
				bytes += t.Result.Sink(o.Sink).Size
			}
		}
	}
	return bytes
}

func readsFiles(ph *plan.Phase) bool {
	return slices.ContainsFunc(ph.Stage.Files, func(files []desc.InputFile) bool { return len(files) > 0 })
}
