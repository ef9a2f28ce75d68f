package child

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// follow looks at the plugin's activity now and then until the run ends, to see which step has the time and how much of the input is done.
// That costs the plugin nothing, where a clock around each step would cost much in small batches.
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
		fed := p.intake.fedSoFar()
		if oldest := wire.Position(atomic.LoadUint64((*uint64)(&activity.Oldest))); oldest != wire.Idle {
			at = oldest
		} else if at == wire.Idle && len(p.inFlight) == 0 {
			p.intake.reachByte(fed)
		}
		p.intake.reach(at)
	}
}

// follow counts what a command has taken from its pipe as done, until it ends.
func (e *execution) follow(running context.Context, stdin *os.File, m *meter.Meter) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for done := int64(0); running.Err() == nil; {
		select {
		case <-running.Done():
		case <-ticker.C:
		}
		taken := max(e.piped.Load()-int64(unreadIn(stdin)), done)
		m.Processed.Add(taken - done)
		done = taken
	}
}

// An intake turns a plugin's position into the bytes that it has dealt with. Without a meter it does nothing.
type intake struct {
	meter *meter.Meter

	mu        sync.Mutex
	batches   []fedBatch // from the one that it is at
	fed, done int64
}

// A fedBatch is one that has been sent to a plugin.
type fedBatch struct {
	start  wire.Position
	before int64 // the bytes of all earlier ones
	blocks []fedBlock
}

type fedBlock struct {
	length int
	span   int // of the offsets in its positions, or 0 if they tell nothing of its bytes
}

// add notes the batch of a number.
func (in *intake) add(number int, b Batch) {
	if in.meter == nil {
		return
	}
	var blocks []fedBlock
	decoded := false
	for _, block := range b.Blocks {
		if block.Source != nil {
			decoded = block.Source.Decoded
		}
		fed := fedBlock{block.Length, block.Length}
		if decoded || block.Form == wire.Columns {
			fed.span = block.Rows
		}
		blocks = append(blocks, fed)
	}
	if blocks == nil { // a reducer's
		blocks = []fedBlock{{len(b.Records), len(b.Records)}}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	const mostBatches = 1 << 12 // that a step's calls may lag behind, and still be followed
	in.batches = append(in.batches[max(len(in.batches)-mostBatches, 0):], fedBatch{wire.At(number, 0), in.fed, blocks})
	in.fed += int64(len(b.Records))
	in.meter.Fed.Add(int64(len(b.Records)))
}

// reach counts all before a record as done, and nothing after it: a quick step runs ahead of a slow one by a batch of rows,
// and may have been seen there. It ignores a position that is of no record.
func (in *intake) reach(at wire.Position) {
	in.mu.Lock()
	defer in.mu.Unlock()
	index := slices.IndexFunc(in.batches, func(b fedBatch) bool { return b.start == at.Batch() })
	if index < 0 {
		return
	}
	in.batches = in.batches[index:]
	b := in.batches[0]
	number, offset := at.InBatch()
	done := b.before
	for i, block := range b.blocks {
		if i < number {
			done += int64(block.length)
		} else if i == number && block.span > 0 {
			done += int64(block.length) * int64(min(offset, block.span)) / int64(block.span)
		}
	}
	in.moveTo(done)
}

func (in *intake) fedSoFar() int64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.fed
}

// reachByte counts so many of the bytes that have been fed as done.
func (in *intake) reachByte(done int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.moveTo(done)
}

// finish counts all as done, whatever position is seen later.
func (in *intake) finish() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.batches = nil
	in.moveTo(in.fed)
}

func (in *intake) moveTo(done int64) {
	if done != in.done {
		in.meter.Processed.Add(done - in.done)
		in.done = done
	}
}
