// Package throttle holds a step's calls to a number in flight and a rate, for all the tasks of a job together.
package throttle

import (
	"context"
	"sync"
	"time"

	"github.com/mrt/mrt/internal/wire"
)

// A Gate gives permits for calls, in the order of asking.
type Gate interface {
	// Enter waits until a call may start. The permit is held until ctx ends, so that none is lost with a task or a node.
	Enter(ctx context.Context, limit wire.CallLimit) error
}

// Local is the gate in the process that counts the calls. Its zero value is ready for use.
type Local struct {
	mu    sync.Mutex
	steps map[wire.CallLimit]*stepCalls
}

type stepCalls struct {
	inFlight chan struct{} // holds one element for each permit
	turn     chan struct{} // a lock, held by the call that is next to start
	next     time.Time
}

// lateness is how much of a late timer's delay the next calls may make up for. Without it, a high rate is never reached.
const lateness = 5 * time.Millisecond

// Enter implements [Gate].
func (g *Local) Enter(ctx context.Context, limit wire.CallLimit) error {
	step := g.callsOf(limit)
	select {
	case step.inFlight <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	context.AfterFunc(ctx, func() { <-step.inFlight })
	if limit.PerSecond == 0 {
		return nil
	}
	return step.awaitStart(ctx, time.Duration(float64(time.Second)/limit.PerSecond))
}

func (g *Local) callsOf(limit wire.CallLimit) *stepCalls {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.steps == nil {
		g.steps = map[wire.CallLimit]*stepCalls{}
	}
	if g.steps[limit] == nil {
		g.steps[limit] = &stepCalls{inFlight: make(chan struct{}, limit.InFlight), turn: make(chan struct{}, 1)}
	}
	return g.steps[limit]
}

// awaitStart spaces the calls evenly, since a service may refuse a burst that its rate for a whole minute allows.
func (s *stepCalls) awaitStart(ctx context.Context, interval time.Duration) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s.turn }()
	select {
	case <-time.After(time.Until(s.next)):
	case <-ctx.Done():
		return ctx.Err()
	}
	if now := time.Now(); now.Sub(s.next) > lateness {
		s.next = now
	}
	s.next = s.next.Add(interval)
	return nil
}
