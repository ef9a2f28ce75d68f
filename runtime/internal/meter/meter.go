// Package meter holds the running measurements of one attempt, which the driver reads while it runs.
package meter

import (
	"sync"
	"sync/atomic"
	"time"
)

// Work is a kind of work whose time is measured.
type Work int

// The kinds of work. UserCode, Decoding and Encoding are the processor time of child processes. The
// others are elapsed time in the host.
const (
	Reading Work = iota
	UserCode
	Sorting
	Spilling
	Merging
	Writing
	Waiting   // the time in which user code used no processor
	Decoding  // turning records into a pipeline's rows
	Encoding  // turning a pipeline's rows into output
	WorkKinds // the number of kinds
)

func (w Work) String() string {
	return [WorkKinds]string{"reading", "user_code", "sorting", "spilling", "merging", "writing", "waiting", "decoding", "encoding"}[w]
}

// A Meter is safe for concurrent use.
type Meter struct {
	Done atomic.Int64 // how many bytes of its input the attempt has read
	// Fed is the size of the batches that have been made from that input and given to user code. Processed
	// is how much of that the code has dealt with.
	Fed, Processed atomic.Int64
	Buffered       atomic.Int64 // the size of such batches that have yet to be fed
	TempBytes      atomic.Int64 // the size of the attempt's runs and temporary files
	peak           atomic.Int64
	times          [WorkKinds]atomic.Int64

	mu        sync.Mutex
	stepTimes map[string]stepTime // by the name of a pipeline's step
}

// A stepTime is how long a pipeline's step has been running, and how long it has waited for its calls.
type stepTime struct{ running, calling time.Duration }

// Progress returns how many bytes of the input user code has dealt with. Without user code, it returns how many have been read.
func (m *Meter) Progress() int64 {
	done, processed, fed := m.Done.Load(), m.Processed.Load(), m.Fed.Load()
	if fed == 0 {
		return done
	}
	return int64(float64(done) * min(float64(processed)/float64(fed+m.Buffered.Load()), 1))
}

// StartAgain resets the counts of bytes for an attempt that starts over. The times are kept.
func (m *Meter) StartAgain() {
	for _, bytes := range []*atomic.Int64{&m.Done, &m.Fed, &m.Processed, &m.Buffered, &m.TempBytes} {
		bytes.Store(0)
	}
}

// AddStepTime adds elapsed time to one of a pipeline's steps.
func (m *Meter) AddStepTime(step string, d time.Duration, calling bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stepTimes == nil {
		m.stepTimes = map[string]stepTime{}
	}
	spent := m.stepTimes[step]
	if calling {
		spent.calling += d
	} else {
		spent.running += d
	}
	m.stepTimes[step] = spent
}

// StepTimes returns the elapsed time of each of a pipeline's steps that has had any.
func (m *Meter) StepTimes() (times map[string]time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for step, spent := range m.stepTimes {
		if times == nil {
			times = map[string]time.Duration{}
		}
		times[step] = spent.running + spent.calling
	}
	return times
}

// SplitUserCode divides the plugin's processor time among a pipeline's steps, by how long each was seen running. It moves
// each share from UserCode to the kind of work that workOf names for the step.
func (m *Meter) SplitUserCode(workOf func(step string) Work) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var total time.Duration
	for _, spent := range m.stepTimes {
		total += spent.running + spent.calling
	}
	used := m.Times()[UserCode]
	for step, spent := range m.stepTimes {
		share := time.Duration(float64(used) * float64(spent.running) / float64(total))
		m.Add(UserCode, -share)
		m.Add(workOf(step), share)
	}
}

// Add adds time to a kind of work.
func (m *Meter) Add(work Work, d time.Duration) { m.times[work].Add(int64(d)) }

// Since adds the time since start to a kind of work.
func (m *Meter) Since(work Work, start time.Time) { m.Add(work, time.Since(start)) }

// Times returns the time spent on each kind of work.
func (m *Meter) Times() (times [WorkKinds]time.Duration) {
	for work := range times {
		times[work] = time.Duration(m.times[work].Load())
	}
	return times
}

// AddWaiting counts as Waiting the part of an attempt's elapsed time that no other kind of work accounts for.
func (m *Meter) AddWaiting(elapsed time.Duration) {
	for _, spent := range m.Times() {
		elapsed -= max(spent, 0)
	}
	m.Add(Waiting, max(elapsed, 0))
}

// AddTempBytes notes that run files grew or, with a negative n, were deleted.
func (m *Meter) AddTempBytes(n int64) {
	now := m.TempBytes.Add(n)
	for peak := m.peak.Load(); now > peak; peak = m.peak.Load() {
		m.peak.CompareAndSwap(peak, now)
	}
}

// PeakTempBytes returns the most that TempBytes has been.
func (m *Meter) PeakTempBytes() int64 { return m.peak.Load() }

// Outside wraps a sink that is called while some kind of work is being timed, and subtracts the sink's time from that work.
func (m *Meter) Outside(work Work, sink func([]byte) error) func([]byte) error {
	return func(batch []byte) error {
		start := time.Now()
		err := sink(batch)
		m.Add(work, -time.Since(start))
		return err
	}
}
