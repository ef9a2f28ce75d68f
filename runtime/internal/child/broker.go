package child

import (
	"context"
	"io"
	"net"
	"net/rpc"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// A broker answers the requests of one run of a plugin whose steps call a service or a command. See [wire.BrokerName].
type broker struct {
	ctx      context.Context // ends with the run, which gives back all its permits
	gate     throttle.Gate
	commands *CommandLease
	meter    *meter.Meter
	permits  throttle.Permits
	numbered atomic.Uint64

	mu  sync.Mutex
	log io.Writer // nil once the run has ended, since a command may still be working on one of its batches
}

// startBroker returns the path of the socket, which is in the plugin's private directory.
func (p *pluginProcess) startBroker() (string, error) {
	c, path := p.config, filepath.Join(p.socketDir, "broker")
	ctx, cancel := context.WithCancel(p.ctx)
	b := &broker{ctx: ctx, gate: c.Gate, commands: c.Commands, meter: c.Meter, log: c.Log}
	server := rpc.NewServer()
	if err := server.RegisterName(wire.BrokerName, b); err != nil {
		cancel()
		return "", err
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		cancel()
		return "", err
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			context.AfterFunc(b.ctx, func() { _ = conn.Close() })
			server.ServeConn(conn)
		}
	}()
	p.goroutines.Go(func() {
		// The permits are given back as soon as the plugin ends. A plugin that has died is closed only after the
		// search for its bad record, and that search needs the permits.
		select {
		case <-p.done:
		case <-ctx.Done():
		}
		cancel()
		_ = listener.Close()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.log = nil
	})
	return path, nil
}

// Enter serves [wire.BrokerEnter].
func (b *broker) Enter(limit wire.CallLimit, permit *uint64) error {
	*permit = b.numbered.Add(1)
	return b.gate.Enter(b.permits.Open(b.ctx, *permit), limit)
}

// Leave serves [wire.BrokerLeave].
func (b *broker) Leave(permit uint64, _ *struct{}) error {
	b.permits.Close(permit)
	return nil
}

// Run serves [wire.BrokerRun].
func (b *broker) Run(batch wire.CommandBatch, reply *wire.CommandReply) (err error) {
	*reply, err = b.commands.run(b.ctx, batch, b, b.meter)
	return err
}

// Write takes what a command prints while it has one of the run's batches.
func (b *broker) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.log == nil {
		return len(text), nil
	}
	return b.log.Write(text)
}
