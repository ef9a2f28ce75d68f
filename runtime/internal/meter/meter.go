// Package meter holds the running measurements of one attempt, which the driver reads while it runs.
package meter

import (
	"sync/atomic"
	"time"
)

// A Step is a kind of work whose time is measured.
type Step int

// The steps. UserCode is the processor time of child processes; the others are elapsed time in the host.
const (
	Reading Step = iota
	UserCode
	Sorting
	Spilling
	Merging
	Writing
	Waiting // for user code that used no processor
	Steps   // their number
)

func (s Step) String() string {
	return [Steps]string{"reading", "user_code", "sorting", "spilling", "merging", "writing", "waiting"}[s]
}

// A Meter is safe for concurrent use.
type Meter struct {
	Done    atomic.Int64 // bytes of the attempt's input
	Scratch atomic.Int64 // bytes in its run files
	peak    atomic.Int64
	times   [Steps]atomic.Int64
}

// Add adds time to a step.
func (m *Meter) Add(step Step, d time.Duration) { m.times[step].Add(int64(d)) }

// Since adds the time since start to a step.
func (m *Meter) Since(step Step, start time.Time) { m.Add(step, time.Since(start)) }

// Times returns the time of each step.
func (m *Meter) Times() (times [Steps]time.Duration) {
	for step := range times {
		times[step] = time.Duration(m.times[step].Load())
	}
	return times
}

// AddWaiting counts the part of an attempt's time that no other step accounts for.
func (m *Meter) AddWaiting(elapsed time.Duration) {
	for _, spent := range m.Times() {
		elapsed -= max(spent, 0)
	}
	m.Add(Waiting, max(elapsed, 0))
}

// AddScratch notes that run files grew or, with a negative n, were deleted.
func (m *Meter) AddScratch(n int64) {
	now := m.Scratch.Add(n)
	for peak := m.peak.Load(); now > peak; peak = m.peak.Load() {
		m.peak.CompareAndSwap(peak, now)
	}
}

// PeakScratch returns the most that Scratch has been.
func (m *Meter) PeakScratch() int64 { return m.peak.Load() }

// Outside wraps a sink that is called while step is being timed, and takes the sink's time out of that step.
func (m *Meter) Outside(step Step, sink func([]byte) error) func([]byte) error {
	return func(batch []byte) error {
		start := time.Now()
		err := sink(batch)
		m.Add(step, -time.Since(start))
		return err
	}
}
