package child

import (
	"context"
	"io"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// An instance is a plugin process and the memory that it shares with the host. It serves one run at a time.
type instance struct {
	*connection
	*sharedMemory
	charged time.Duration // how much of its processor time earlier runs have been charged
}

// newInstance starts a plugin.
func newInstance(ctx context.Context, c Config) (*instance, error) {
	conn, err := connect(ctx, c, false)
	if err != nil {
		return nil, err
	}
	memory, err := conn.share(c.Pool.takeSpare())
	if err != nil {
		conn.close()
		return nil, err
	}
	return &instance{connection: conn, sharedMemory: memory}, nil
}

// charge adds to the run's meter what the process has used since the last charge.
func (in *instance) charge(total time.Duration) {
	in.config.Meter.Add(meter.UserCode, max(total-in.charged, 0))
	in.charged = total
}

// suspend ends a run, and leaves the process idle. The run's log gets the rest of the output so far, and nothing after that.
func (in *instance) suspend() {
	in.printTo(nil)
	// These references would keep a whole attempt in memory for as long as the process is idle.
	c := &in.config
	c.Log, c.Named, c.Skip, c.Reject, c.Opened, c.Commands = nil, nil, nil, nil, nil, nil
}

// resume readies the process for another run, and reports whether it still answers.
func (in *instance) resume(ctx context.Context, c Config) bool {
	asking, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	if _, err := in.Describe(asking, nil); err != nil {
		return false
	}
	in.config, *in.mapping.Activity() = c, wire.Activity{}
	in.printTo(c.Log)
	return true
}

func (in *instance) printTo(log io.Writer) {
	in.tail = &proc.Tail{Log: log}
	in.pipe.Redirect(in.tail)
}

// end ends a process that no goroutine is using.
func (in *instance) end() {
	in.close()
	in.unmap()
}
