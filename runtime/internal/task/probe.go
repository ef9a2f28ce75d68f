package task

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// sideAttempt returns an attempt of the same task whose output, counters, log and skips go nowhere. The caller closes it.
func (a *attempt) sideAttempt(name string) *attempt {
	d, phase := *a.Description, *a.Phase
	d.Phase, d.Dir, phase.ProfileDir = &phase, filepath.Join(a.scratch.Dir, name), ""
	b := &attempt{
		Description: &d, files: a.files, meter: new(meter.Meter), log: io.Discard, socketDir: a.socketDir, isSide: true, sideDir: a.sideDir, stagesDir: a.stagesDir,
		tablePaths: a.tablePaths, uncut: a.uncut, gate: a.gate, commands: a.commands,
		source: a.source, bad: badFiles{names: maps.Clone(a.bad.names), replaced: maps.Clone(a.bad.replaced)},
		scratch: merge.Scratch{Dir: d.Dir}, result: &desc.Result{Counters: map[string]int64{}, WarningLines: map[string]desc.Line{}},
	}
	b.ctx, b.cancel = context.WithCancel(a.ctx)
	b.onClose(b.skips.release)
	return b
}

func discard([]byte) error { return nil }

// A prober runs a mapper on chosen records of one read, to see whether it fails. After an error of
// the host's own it runs nothing more, and every probe passes.
type prober struct {
	attempt *attempt
	read    desc.Read
	spool   *spool
	bad     map[int64]bool // the records that probes leave out
	skipped bool           // the last probe passed over some record
	err     error

	neverSkips bool // an error or a panic ends a probe too
}

func (p *prober) keepError(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *prober) reach(n int64) int64 {
	n, err := p.spool.reach(n)
	p.keepError(err)
	return n
}

// probe runs the mapper on the spans, one after another.
func (p *prober) probe(timeout time.Duration, spans ...span) *desc.Failure {
	if p.err != nil {
		return nil
	}
	a := p.attempt.sideAttempt("probe")
	defer a.close()
	a.reading, a.Limits.Timeout, a.neverSkips = p.read, timeout, p.neverSkips
	err := a.mapRecords(a.Code.Maps[p.read.Input], discard, func(add func(*desc.Record) error) error {
		for _, s := range spans {
			if err := p.spool.each(s, func(n int64, r *desc.Record) error {
				if p.bad[n] {
					return nil
				}
				return add(r)
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		p.skipped = a.skips.spent > 0
	}
	if f, ok := codeFailure(err); ok {
		return f
	}
	p.keepError(err)
	return nil
}

// mapRecords runs a mapper on the records that feed adds.
func (a *attempt) mapRecords(code desc.Role, sink func([]byte) error, feed func(add func(*desc.Record) error) error) error {
	feeder := sectionFeeder{attempt: a, code: code, sink: sink}
	if err := feeder.begin(); err != nil {
		return err
	}
	if err := feed(feeder.add); err != nil {
		return err
	}
	return feeder.end()
}
