package stages

import (
	"context"
	"fmt"
	"net/rpc"

	"github.com/mrt/mrt/internal/wire"
)

// A Broker gives access to what the tasks of a job share: the limits on its calls, and the processes of its commands.
// Any goroutine may use it.
type Broker interface {
	// Enter waits until a call may start. The permit is held until ctx ends.
	Enter(ctx context.Context, limit wire.CallLimit) error
	// Run sends a batch to one of a command's processes, and returns the reply.
	Run(ctx context.Context, batch wire.CommandBatch) (wire.CommandReply, error)
}

// Broker returns the host's broker, dialling it the first time. A step calls it while it is being connected.
func (p *Pipeline) Broker() Broker {
	if p.Test != nil {
		return p.Test.Broker
	}
	if p.broker == nil {
		client, err := rpc.Dial("unix", string(p.Task.Start().Broker))
		if err != nil {
			p.Fail(nil, fmt.Errorf("%w (%w)", errChanged, err))
			return nil
		}
		p.OnRelease(func() { _ = client.Close() }) // the host then takes back every permit
		p.broker = hostBroker{client}
	}
	return p.broker
}

// A hostBroker is the RPC client of the host's broker. It does not cancel a request when its context ends, since that
// happens only at the end of the task, which closes the connection anyway.
type hostBroker struct{ client *rpc.Client }

func (b hostBroker) Enter(ctx context.Context, limit wire.CallLimit) error {
	var permit uint64
	if err := b.client.Call(wire.BrokerEnter, limit, &permit); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { b.client.Go(wire.BrokerLeave, permit, new(struct{}), nil) })
	return nil
}

func (b hostBroker) Run(_ context.Context, batch wire.CommandBatch) (reply wire.CommandReply, err error) {
	err = b.client.Call(wire.BrokerRun, batch, &reply)
	return reply, err
}
