package flow

import (
	"sync"
	"sync/atomic"

	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A loader loads something when a task first needs it, which the goroutines of a [Call] step may all do at once. Unlike
// a sync.Once, it counts a load that has panicked as not done, so that no step goes on with half a value.
type loader struct {
	loaded  atomic.Bool
	loading sync.Mutex
}

// ensure runs load unless an earlier run has succeeded. A failure of load is never blamed on a record.
func (l *loader) ensure(p *stages.Pipeline, load func()) {
	if !l.loaded.Load() {
		l.run(p, load)
	}
}

func (l *loader) run(p *stages.Pipeline, load func()) {
	l.loading.Lock()
	defer l.loading.Unlock()
	if !l.loaded.Load() {
		p.Unskippable(load)
		l.loaded.Store(true)
	}
}
