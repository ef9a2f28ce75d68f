package stages

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
)

// A row that fails drops out of its batch, and its failure is noted. The order in which the steps meet a batch's
// failures depends on the batch's size, so the failures are sorted before they are reported. If records may be skipped,
// all are reported. Otherwise only the rows before the first failure go on, since one of them may still fail in a later
// step.

// run connects the steps of the task's segment, and passes all its input through them.
func (p *Pipeline) run(s *serve.Session) error {
	p.session = s
	defer p.release()
	role := p.Task.Start().Role
	entry, err := p.connect(role)
	if err != nil {
		return err
	}
	if len(p.callers) > 0 {
		s.Unfinished = p.unfinishedBatches
		p.Task.BeginCalls()
	}
	endBatch := func() error {
		if entry.Flush != nil {
			entry.Flush()
		}
		return p.report()
	}
	if role == wire.Map {
		err = s.EachBlock(false, func(c *block.Cutter, _ []byte) (err error) {
			for err == nil && entry.Map(c) {
				err = endBatch()
			}
			return err
		})
	} else {
		err = s.EachGroup(false, func(key []byte, values call.ValueStream) error {
			err := entry.Reduce(key, values)
			if !p.Stopped() {
				return err
			}
			p.drainCallers()
			return p.stop
		}, endBatch)
	}
	if err != nil {
		return err
	}

	p.Activity.Position = wire.InCleanup
	if entry.Finish != nil {
		entry.Finish()
	}
	if err := endBatch(); err != nil {
		return err
	}
	p.drainCallers()
	if err := p.report(); err != nil {
		return err
	}
	for _, flush := range p.holders {
		flush()
	}
	for _, end := range slices.Backward(p.endings) {
		err = errors.Join(err, end())
	}
	if err := cmp.Or(p.report(), err); err != nil || role == wire.Combine {
		return err
	}
	return p.reportCounts()
}

func (p *Pipeline) release() {
	for _, release := range p.releases {
		release()
	}
}

// Try runs some calls of a step, and reports whether they all succeeded. Otherwise it notes the failure, at the row
// that p.Activity names.
func (p *Pipeline) Try(s *Step, calls func() error) bool {
	p.Activity.Step = s.Number
	failure := p.session.Try(calls)
	if failure != nil {
		p.note(failure)
	}
	return failure == nil
}

// Drop notes the failure of a record that has made no row.
func (p *Pipeline) Drop(s *Step, record wire.Position, err error) {
	p.Activity.Position, p.Activity.Step = record, s.Number
	p.note(p.Task.Failure(err))
}

func (p *Pipeline) note(f *wire.Failure) {
	// A record's rows may fail in several steps. The earliest step's failure is the one to report.
	switch noted := p.skipped[f.Position]; {
	case !p.session.MaySkip(f) || p.Task.Err() != nil:
		if p.stop == nil || f.Position < p.stop.Position || f.Position == p.stop.Position && f.Step < p.stop.Step {
			p.stop = f
		}
	case noted == nil || f.Step < noted.Step:
		f.Leaked = noted != nil && noted.Leaked
		if p.skipped == nil {
			p.skipped = map[wire.Position]*wire.Failure{}
		}
		p.skipped[f.Position] = f
	}
}

// Pass runs the later steps on a batch, from inside the step that made it, and then restores that step's activity.
// Those steps catch their rows' failures, so a failure that reaches Pass is not blamed on a record.
func (p *Pipeline) Pass(take func()) {
	position, row, step := p.Activity.Position, p.Activity.Row, p.Activity.Step
	if failure := p.session.Try(func() error { take(); return nil }); failure != nil && p.stop == nil {
		failure.Blameless, p.stop = true, failure
	}
	p.Activity.Position, p.Activity.Row, p.Activity.Step = position, row, step
}

// Stopped reports whether a failure will end the task.
func (p *Pipeline) Stopped() bool { return p.stop != nil }

// Wants reports whether a record's rows should still go on.
func (p *Pipeline) Wants(record wire.Position) bool { return p.stop == nil || record < p.stop.Position }

// Misuse fails the task because a step's code has misused the API. Any goroutine may call it.
func (p *Pipeline) Misuse(s *Step, err error) {
	p.misuse.CompareAndSwap(nil, &wire.Failure{Err: err, Message: err.Error(), Step: int(s.Number), Blameless: true, Lasting: true})
}

// NoteMisuse stops the task at the current record if Misuse has been called.
func (p *Pipeline) NoteMisuse() {
	if f := p.misuse.Load(); f != nil && p.stop == nil {
		f.Position, p.stop = p.Activity.Position, f
	}
}

// report tells the host of the failures of the records that have passed through all steps.
func (p *Pipeline) report() error {
	p.NoteMisuse()
	if p.stop != nil {
		p.drainCallers()
		return p.stop
	}
	if len(p.skipped) > 0 {
		if err := p.reportSkipped(); err != nil {
			return err
		}
	}
	p.Task.ForgetEffects()
	return nil
}

// reportSkipped reports skipped records in the order of the input. So a record waits while a caller still holds a row
// of it, or of an earlier record.
func (p *Pipeline) reportSkipped() error {
	oldest := p.oldestWithCallers()
	for _, record := range slices.Sorted(maps.Keys(p.skipped)) {
		f := p.skipped[record]
		p.Task.Uncount(record)
		if record >= oldest {
			f.Leaked = f.Leaked || p.Task.HadEffect(record)
			continue
		}
		delete(p.skipped, record)
		if err := p.session.Skip(f); err != nil {
			return err
		}
	}
	return nil
}

// Unskippable runs code whose failure must not be blamed on the current record. Any goroutine may call it.
func (p *Pipeline) Unskippable(run func()) {
	defer func() {
		reason := recover()
		if reason == nil {
			return
		}
		failure := call.Recovered(reason)
		failure.Err = call.Blameless(failure.Err)
		if !p.Task.Concurrent { // the task fails even if user code recovers
			p.Task.Fail(failure.Err)
		}
		panic(call.Abort{Err: failure})
	}()
	run()
}
