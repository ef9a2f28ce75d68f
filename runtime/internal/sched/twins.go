package sched

import (
	"slices"
)

// An attempt is a straggler once it has run lagFactor times as long as the median attempt of its phase, and has also
// read lagFactor times more slowly than the median. So a task that is merely large is no straggler. Before leastLag has
// passed, a twin would cost more than it saves.
const (
	lagFactor = 1.5
	leastLag  = Seconds(1)
)

// A phaseTimings holds the durations and the read rates of a phase's finished attempts.
type phaseTimings struct {
	seconds, rates []float64 // each is sorted
}

func (p *phaseTimings) add(took Seconds, bytes int64) {
	insert := func(sorted []float64, value float64) []float64 {
		at, _ := slices.BinarySearch(sorted, value)
		return slices.Insert(sorted, at, value)
	}
	const enough = 1000
	if seconds := max(took, 0.001); len(p.seconds) < enough {
		p.seconds, p.rates = insert(p.seconds, seconds), insert(p.rates, float64(bytes)/seconds)
	}
}

func (p *phaseTimings) lags(running Seconds, done int64) bool {
	median := (len(p.seconds) - 1) / 2
	return len(p.seconds) > 0 && running >= leastLag && running > lagFactor*p.seconds[median] && lagFactor*float64(done)/running <= p.rates[median]
}

// startTwins gives each straggler a twin: a speculative second attempt on another node. It uses only the workers that
// no waiting task has taken.
func (s *Scheduler) startTwins(done func(*Attempt) int64) {
	for i, running := 0, len(s.Running); i < running && len(s.idle) > 0; i++ {
		a := s.Running[i]
		own, ph := s.nodeOf[a.Worker], s.Phases[a.Task.Phase]
		if a.started == s.now || a.Cancelled || a.Reuses || a.twinned || a.swaps < s.swaps || !ph.Open || !ph.hasInputs {
			continue
		}
		if !own.slow && !ph.timings.lags(s.now-a.started, done(a)) {
			continue
		}
		if at := s.find(func(n *node) bool { return n != own && !n.leftOut && !n.slow }); at >= 0 {
			t := s.Task(a.Task)
			t.Twin = s.newAttempt(t, at, false)
			a.twinned, t.Twin.twinned, t.Twin.Speculative = true, true, true
			s.decide(Start{t.Twin})
		}
	}
}

// overtake cancels the attempt whose twin has finished first. Nothing waits for it to stop, not even the commit, so it
// is reported at once.
func (s *Scheduler) overtake(t *Task) {
	a := t.Current
	t.Current, a.overtaken, s.overtaken = nil, true, s.overtaken+1
	if !a.Speculative {
		s.nodeOf[a.Worker].slow = true
	}
	s.cancel(a)
	s.decide(Report{a, OutcomeCancelled, nil})
}

// cancelTask cancels a task's attempts.
func (s *Scheduler) cancelTask(t *Task) {
	for _, a := range []*Attempt{t.Current, t.Twin} {
		if a != nil {
			s.cancel(a)
		}
	}
}
