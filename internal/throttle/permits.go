package throttle

import (
	"context"
	"sync"
)

// Permits holds permits on behalf of another process, which knows each by a number. The zero value holds none.
type Permits struct {
	mu   sync.Mutex
	held map[uint64]context.CancelFunc
}

// Open returns the context with which to enter a gate for a number. It ends with [Permits.Close], or with the parent.
func (p *Permits) Open(parent context.Context, number uint64) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held == nil {
		p.held = map[uint64]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(parent)
	p.held[number] = cancel
	return ctx
}

// Close gives a permit back, or stops waiting for it.
func (p *Permits) Close(number uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.held[number]; cancel != nil {
		cancel()
		delete(p.held, number)
	}
}
