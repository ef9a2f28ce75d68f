package stages

import (
	"runtime/metrics"
	"time"
)

const (
	// BatchBytes is about the most memory that the rows of a batch may point to, unless it has only one row.
	BatchBytes = 1 << 20
	// MostRows is the longest batch. A longer one would leave the processor's cache, and gain nothing.
	MostRows = 1024
	// batchTime is about the longest that a batch may take, unless it has only one row. With short batches, the current
	// row is a good measure of progress.
	batchTime = 200 * time.Millisecond
)

// A BatchTuner chooses how many rows to take at once, so that about BatchBytes are allocated for them. It asks the
// allocator, since user code may return a small slice that keeps a large buffer alive. No result depends on the choice.
type BatchTuner struct {
	Rows int

	most      int
	interval  int // how many rows may go by between two readings of the allocator's metric
	taken     int // how many rows have gone by since the last reading
	lastRead  time.Time
	allocated [1]metrics.Sample
}

// NewBatchTuner returns a tuner that starts at one row, and never goes above most.
func NewBatchTuner(most int) BatchTuner {
	p := BatchTuner{Rows: 1, interval: 1, most: most, lastRead: time.Now()}
	p.allocated[0].Name = "/gc/heap/allocs:bytes"
	metrics.Read(p.allocated[:])
	return p
}

// Observe counts rows that have been processed. About once for each batch it sets Rows anew, and returns how many bytes
// the process has allocated since the last time. Otherwise it returns 0.
func (p *BatchTuner) Observe(rows int) (allocated int) {
	const growth = 4
	p.taken += rows
	if p.taken < p.interval || p.most == 1 {
		return 0
	}
	before := p.allocated[0].Value.Uint64()
	metrics.Read(p.allocated[:])
	allocated = int(p.allocated[0].Value.Uint64() - before)
	elapsed := max(time.Since(p.lastRead), 1)
	p.lastRead = p.lastRead.Add(elapsed)
	p.interval = max(min(p.taken*BatchBytes/max(allocated, 1), int(time.Duration(p.taken)*batchTime/elapsed), growth*p.interval, MostRows), 1)
	p.Rows, p.taken = min(p.interval, p.most), 0
	return allocated
}
