package child

import (
	"context"
	"sync"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// A lazyProcess starts with its first batch, which may come from another goroutine than the one that closes it.
type lazyProcess struct {
	mu      sync.Mutex
	start   func() (Process, error)
	process Process
	err     error // why it has not started, and never will
}

// StartLazily is [Start] for a role that may never be called, and then costs no process.
func StartLazily(ctx context.Context, c Config, sink batches.Sink) Process {
	return &lazyProcess{start: func() (Process, error) { return Start(ctx, c, sink) }}
}

func (l *lazyProcess) get(start bool) (Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if start && l.process == nil && l.err == nil {
		l.process, l.err = l.start()
	}
	return l.process, l.err
}

func (l *lazyProcess) Room() ([]byte, error) {
	p, err := l.get(true)
	if err != nil {
		return nil, err
	}
	return p.Room()
}

func (l *lazyProcess) Feed(b Batch) error {
	p, err := l.get(true)
	if err != nil {
		return err
	}
	return p.Feed(b)
}

func (l *lazyProcess) Sync() error {
	p, err := l.get(false)
	if p == nil {
		return err
	}
	return p.Sync()
}

func (l *lazyProcess) Finish() (wire.Done, error) {
	p, err := l.get(false)
	if p == nil {
		return wire.Done{}, err
	}
	return p.Finish()
}

func (l *lazyProcess) Close() {
	l.mu.Lock()
	p := l.process
	l.err = context.Canceled
	l.mu.Unlock()
	if p != nil {
		p.Close()
	}
}
