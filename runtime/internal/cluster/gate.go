package cluster

import (
	"context"
	"sync"

	"github.com/mrt/mrt/internal/wire"
)

// A permitRequest asks the driver for the permit for one call. The driver's gate limits the calls of all nodes
// together.
type permitRequest struct {
	Number uint64          // from 1
	Limit  *wire.CallLimit // nil to give the permit back, or to stop waiting for it
}

// A driverGate forwards a node's requests for permits to the driver's gate. It implements throttle.Gate.
type driverGate struct {
	reports *sender[workerReport]

	mu      sync.Mutex
	asked   uint64
	waiting map[uint64]chan struct{}
}

func (g *driverGate) Enter(ctx context.Context, limit wire.CallLimit) error {
	granted := make(chan struct{})
	g.mu.Lock()
	g.asked++
	number := g.asked
	g.waiting[number] = granted
	g.mu.Unlock()
	err := g.reports.send(workerReport{Permit: &permitRequest{number, &limit}})
	context.AfterFunc(ctx, func() {
		g.take(number)
		_ = g.reports.send(workerReport{Permit: &permitRequest{Number: number}}) // if this fails, the driver releases all of the lost node's permits
	})
	if err != nil {
		return err
	}
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// take removes and returns the channel of a request that still waits, or returns nil.
func (g *driverGate) take(number uint64) chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	granted := g.waiting[number]
	delete(g.waiting, number)
	return granted
}

func (g *driverGate) grant(number uint64) {
	if granted := g.take(number); granted != nil {
		close(granted)
	}
}

// servePermit handles a node's permitRequest in the driver.
func (l *workerLink) servePermit(request permitRequest) {
	if request.Limit == nil {
		l.permits.Close(request.Number)
		return
	}
	ctx := l.permits.Open(l.alive, request.Number)
	go func() {
		if l.gate.Enter(ctx, *request.Limit) == nil {
			_ = l.orders.send(workerOrder{Granted: request.Number}) // on failure, the link is lost
		}
	}()
}
