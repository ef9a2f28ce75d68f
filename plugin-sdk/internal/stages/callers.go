package stages

import (
	"iter"
	"math"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// A Caller is a step that hands rows to calls, and passes their results on later. Unlike other steps, it keeps rows
// from one of the host's batches to the next. That keeps its calls busy, and makes their batches independent of memory.
type Caller interface {
	// Records yields the position of the record of each row that the step holds, in order.
	Records() iter.Seq[wire.Position]
	// OldestSent returns the record of the first of those rows that it has handed to a call, or wire.Idle.
	OldestSent() wire.Position
	// Drain waits for the results of all those rows that are still wanted, and passes them on.
	Drain()
}

type caller struct {
	Caller
	step *Step
}

// MarkCalling tells the host that a step makes calls: to the spec's command of this name, or to a service if the name
// is empty.
func (p *Pipeline) MarkCalling(s *Step, command string) {
	described := &p.described.Steps[s.Number-1]
	described.Calls, described.Command = true, command
}

// AddCaller registers a step of the task's segment that makes calls.
func (p *Pipeline) AddCaller(s *Step, c Caller) {
	p.callers = append(p.callers, caller{c, s})
	slices.SortStableFunc(p.callers, func(a, b caller) int { return int(a.step.Number) - int(b.step.Number) })
}

// drainCallers drains the callers in the order of their steps, since one may feed a later one.
func (p *Pipeline) drainCallers() {
	for _, c := range p.callers {
		p.Pass(c.Drain)
	}
}

// oldestWithCallers returns the first record of which any caller holds a row, or else a position after all records.
func (p *Pipeline) oldestWithCallers() wire.Position {
	oldest := wire.Position(math.MaxUint64)
	for _, c := range p.callers {
		for record := range c.Records() {
			oldest = min(oldest, record)
			break
		}
	}
	return oldest
}

// NoteOldestSent tells the host which record the calls have reached. That is the task's real progress, since the steps
// before them run far ahead.
func (p *Pipeline) NoteOldestSent() {
	oldest := wire.Idle
	for _, c := range p.callers {
		if record := c.OldestSent(); record != wire.Idle && (oldest == wire.Idle || record < oldest) {
			oldest = record
		}
	}
	p.Activity.Oldest = oldest
}

// unfinishedBatches lists the host's batches that have a record which a caller still holds, or whose failure is yet to
// be reported.
func (p *Pipeline) unfinishedBatches() (batches []wire.Position) {
	for _, c := range p.callers {
		for record := range c.Records() {
			if n := len(batches); n == 0 || batches[n-1] != record.Batch() {
				batches = append(batches, record.Batch())
			}
		}
	}
	for record := range p.skipped {
		batches = append(batches, record.Batch())
	}
	slices.Sort(batches)
	return slices.Compact(batches)
}
