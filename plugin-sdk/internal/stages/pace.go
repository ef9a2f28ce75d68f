package stages

import (
	"runtime/metrics"
	"time"
)

const (
	// BatchBytes is about the most that the rows of a batch lead to, unless it has only one.
	BatchBytes = 1 << 20
	// MostRows is the longest batch. A longer one would leave the processor's cache, and gain nothing.
	MostRows = 1024
	// batchTime is about the longest that a batch takes, unless it has only one row. The row at hand then tells how much is done.
	batchTime = 200 * time.Millisecond
)

// A Pace chooses how many rows to take at once, so that about BatchBytes are allocated for them. Only the allocator can
// tell that, since user code may return a few bytes of something large. No result depends on the choice.
type Pace struct {
	Rows int

	most      int
	look      int // after how many rows to look at the allocator again
	taken     int // since the last look
	looked    time.Time
	allocated [1]metrics.Sample
}

// NewPace returns a pace that starts at one row.
func NewPace(most int) Pace {
	p := Pace{Rows: 1, look: 1, most: most, looked: time.Now()}
	p.allocated[0].Name = "/gc/heap/allocs:bytes"
	metrics.Read(p.allocated[:])
	return p
}

// Took counts some rows. Once they could make a batch it sets Rows anew, and returns how many bytes the process has allocated meanwhile.
func (p *Pace) Took(rows int) (allocated int) {
	const growth = 4
	p.taken += rows
	if p.taken < p.look || p.most == 1 {
		return 0
	}
	before := p.allocated[0].Value.Uint64()
	metrics.Read(p.allocated[:])
	allocated = int(p.allocated[0].Value.Uint64() - before)
	elapsed := max(time.Since(p.looked), 1)
	p.looked = p.looked.Add(elapsed)
	p.look = max(min(p.taken*BatchBytes/max(allocated, 1), int(time.Duration(p.taken)*batchTime/elapsed), growth*p.look, MostRows), 1)
	p.Rows, p.taken = min(p.look, p.most), 0
	return allocated
}
