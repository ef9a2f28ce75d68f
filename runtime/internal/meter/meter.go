// Package meter holds the running measurements of one attempt, which the driver reads while it runs.
package meter

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Step is a kind of work whose time is measured.
type Step int

// The steps. UserCode, Decoding and Encoding are the processor time of child processes; the others are elapsed time in the host.
const (
	Reading Step = iota
	UserCode
	Sorting
	Spilling
	Merging
	Writing
	Waiting  // for user code that used no processor
	Decoding // records into a pipeline's rows
	Encoding // its rows for an output
	Steps    // their number
)

func (s Step) String() string {
	return [Steps]string{"reading", "user_code", "sorting", "spilling", "merging", "writing", "waiting", "decoding", "encoding"}[s]
}

// A Meter is safe for concurrent use.
type Meter struct {
	Done atomic.Int64 // bytes of the attempt's input that it has read
	// Fed is the bytes of the batches that were made of those for user code, and Processed how many of them it has dealt with.
	Fed, Processed atomic.Int64
	Buffered       atomic.Int64 // bytes that were made of them likewise, and have yet to be fed
	Scratch        atomic.Int64 // bytes in its run files
	peak           atomic.Int64
	times          [Steps]atomic.Int64

	mu        sync.Mutex
	stepTimes map[string]stepTime // by the name of a pipeline's step
}

// A stepTime is the elapsed time in which a step has run, and that in which it has waited for its calls.
type stepTime struct{ running, calling time.Duration }

// Progress returns how many bytes of the input are through user code, or are read if there is none.
func (m *Meter) Progress() int64 {
	done, processed, fed := m.Done.Load(), m.Processed.Load(), m.Fed.Load()
	if fed == 0 {
		return done
	}
	return int64(float64(done) * min(float64(processed)/float64(fed+m.Buffered.Load()), 1))
}

// StartAgain forgets what a run has read and stored, though not its time.
func (m *Meter) StartAgain() {
	for _, bytes := range []*atomic.Int64{&m.Done, &m.Fed, &m.Processed, &m.Buffered, &m.Scratch} {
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

// SplitUserCode gives each of a pipeline's steps its share of the plugin's processor time, as the kind of work that it does.
func (m *Meter) SplitUserCode(workOf func(step string) Step) {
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
