package child

import (
	"context"
	"slices"
	"sync"
)

// A Pool keeps a worker's plugin processes between runs, if they say that they may serve another.
// The zero value keeps none until [Pool.Prepare], and a nil Pool never does.
type Pool struct {
	mu     sync.Mutex
	idle   []*instance   // the longest idle first
	active int           // processes in use, commands too
	limit  int           // the most processes, idle and active together
	spare  *sharedMemory // the memory of a process that has ended, kept for the next new one
}

// Prepare readies the pool for an attempt that may start processes with the given configurations, and at most limit of them at once.
// It ends the idle processes that are of no use to that attempt, such as those of code that has been swapped.
func (p *Pool) Prepare(uses []Config, limit int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = limit
	p.endIdle(func(in *instance) bool { return !slices.ContainsFunc(uses, in.fits) })
	p.trim()
}

// Widen raises the limit by so many processes. A negative number lowers it again.
func (p *Pool) Widen(processes int) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit += processes
	p.trim()
}

// Close ends the idle processes, and frees the spare memory.
func (p *Pool) Close() {
	p.Prepare(nil, 0)
	p.takeSpare().unmap()
}

// keepSpare takes over the memory of a process that has ended.
func (p *Pool) keepSpare(m *sharedMemory) {
	if p != nil && m.inMemory {
		p.mu.Lock()
		defer p.mu.Unlock()
		m, p.spare = p.spare, m
	}
	m.unmap()
}

func (p *Pool) takeSpare() (m *sharedMemory) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		m, p.spare = p.spare, nil
	}
	return m
}

// fits reports whether the process is the same as one that would be started for c. The params and the side files
// must match too, since a plugin may keep what it has made of them.
func (in *instance) fits(c Config) bool {
	own := &in.config
	return c.Command == nil && c.Attach == nil && c.Binary == own.Binary && slices.Equal(c.Env, own.Env) &&
		c.Dir == own.Dir && c.SideDir == own.SideDir && c.Params == own.Params && c.SlotSize == own.SlotSize
}

// take counts one more process as active, until release. It returns an idle one that is ready for c, or else makes room for a new one.
func (p *Pool) take(ctx context.Context, c Config) *instance {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active++
	for {
		i := slices.IndexFunc(p.idle, func(in *instance) bool { return in.fits(c) })
		if i < 0 {
			p.trim()
			return nil
		}
		in := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		if in.resume(ctx, c) {
			return in
		}
		in.end()
	}
}

// release undoes take, and keeps the process unless that is nil.
func (p *Pool) release(in *instance) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active--
	if in != nil {
		p.idle = append(p.idle, in)
		p.trim()
	}
}

// trim ends the processes that have been idle longest, until the pool is within its limit.
func (p *Pool) trim() {
	excess := len(p.idle) + p.active - p.limit
	p.endIdle(func(*instance) bool { excess--; return excess >= 0 })
}

func (p *Pool) endIdle(unwanted func(*instance) bool) {
	var ending sync.WaitGroup
	var kept []*instance
	for _, in := range p.idle {
		if unwanted(in) {
			ending.Go(in.end)
		} else {
			kept = append(kept, in)
		}
	}
	p.idle = kept
	ending.Wait()
}
