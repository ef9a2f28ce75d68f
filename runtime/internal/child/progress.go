package child

import (
	"slices"
	"sync"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// An inputProgress turns a plugin's position in its input into a count of processed bytes on a meter. Without a meter it does nothing.
type inputProgress struct {
	meter *meter.Meter

	mu        sync.Mutex
	batches   []fedBatch // from the batch that the plugin is at, to the latest
	fed, done int64
}

// A fedBatch is a batch that has been sent to a plugin.
type fedBatch struct {
	start  wire.Position
	before int64 // the bytes of all earlier ones
	blocks []fedBlock
}

type fedBlock struct {
	length int
	span   int // the range of the offsets that positions in the block have, or 0 if they say nothing about progress
}

// add notes a batch that has been sent, with its number.
func (p *inputProgress) add(number int, b Batch) {
	if p.meter == nil {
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
	if blocks == nil { // a reducer's batch has no blocks
		blocks = []fedBlock{{len(b.Records), len(b.Records)}}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// This is how far a step's calls may lag behind the input, and still show in the progress.
	const mostBatches = 1 << 12
	p.batches = append(p.batches[max(len(p.batches)-mostBatches, 0):], fedBatch{wire.At(number, 0), p.fed, blocks})
	p.fed += int64(len(b.Records))
	p.meter.Fed.Add(int64(len(b.Records)))
}

// reach counts all the input before a position as done, and nothing after it. The count may thus go back: a quick step runs a batch of
// rows ahead of a slow one, and the last sample may have caught the quick one. A position that names no record is ignored.
func (p *inputProgress) reach(at wire.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	index := slices.IndexFunc(p.batches, func(b fedBatch) bool { return b.start == at.Batch() })
	if index < 0 {
		return
	}
	p.batches = p.batches[index:]
	b := p.batches[0]
	number, offset := at.InBatch()
	done := b.before
	for i, block := range b.blocks {
		if i < number {
			done += int64(block.length)
		} else if i == number && block.span > 0 {
			done += int64(block.length) * int64(min(offset, block.span)) / int64(block.span)
		}
	}
	p.moveTo(done)
}

func (p *inputProgress) fedSoFar() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fed
}

// reachByte counts so many of the bytes that have been fed as done.
func (p *inputProgress) reachByte(done int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.moveTo(done)
}

// finish counts all as done, whatever position is seen later.
func (p *inputProgress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batches = nil
	p.moveTo(p.fed)
}

func (p *inputProgress) moveTo(done int64) {
	if done != p.done {
		p.meter.Processed.Add(done - p.done)
		p.done = done
	}
}
