package child

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// follow samples the plugin's activity until the run ends, to learn which step is using the time and how much of the input is done.
// Sampling costs the plugin nothing, whereas timing each step would cost much when batches are small.
func (p *pluginProcess) follow() {
	const leastPause, mostPause, looksPerAge = 2 * time.Millisecond, 20 * time.Millisecond, 16
	activity, m, started := p.mapping.Activity(), p.config.Meter, time.Now()
	timer := time.NewTimer(leastPause)
	defer timer.Stop()
	for last := started; ; timer.Reset(min(max(last.Sub(started)/looksPerAge, leastPause), mostPause)) {
		select {
		case <-p.done:
			return
		case <-p.ctx.Done():
			return
		case <-timer.C:
		}
		elapsed := time.Since(last)
		last = last.Add(elapsed)
		at, step := wire.Position(atomic.LoadUint64((*uint64)(&activity.Position))), int(atomic.LoadUint64(&activity.Step))
		calls := atomic.LoadUint64(&activity.Waiting) != 0
		if step > 0 && step <= len(p.config.Steps) && atomic.LoadUint64(&activity.Blocked) == 0 && (calls || at != wire.Idle) {
			m.AddStepTime(p.config.Steps[step-1].Name, elapsed, calls)
		}
		fed := p.inputProgress.fedSoFar()
		if oldest := wire.Position(atomic.LoadUint64((*uint64)(&activity.Oldest))); oldest != wire.Idle {
			at = oldest
		} else if at == wire.Idle && len(p.inFlight) == 0 {
			p.inputProgress.reachByte(fed)
		}
		p.inputProgress.reach(at)
	}
}

// follow counts the bytes that a command has read from its pipe as processed, until the command ends.
func (e *execution) follow(running context.Context, stdin *os.File, m *meter.Meter) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for done := int64(0); running.Err() == nil; {
		select {
		case <-running.Done():
		case <-ticker.C:
		}
		taken := max(e.piped.Load()-int64(unreadBytes(stdin)), done)
		m.Processed.Add(taken - done)
		done = taken
	}
}
