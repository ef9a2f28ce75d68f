package job

import (
	"context"
	"io"

	"github.com/mrt/mrt/runtime/internal/driver"
)

// ReplayOptions say how [Handle.Replay] runs a failed call.
type ReplayOptions struct {
	// Task chooses among several failed tasks. The default is the first.
	Task string
	// Begin, if set, is called with the stored failure before the call is replayed.
	Begin func(task string, failure *Failure)
	// Emit receives what the call emits; output is the name given to EmitTo, if any. The slices are valid only during the call.
	Emit func(output string, key, order, value []byte)
	// Log receives what the plugin prints, or the stderr of a command.
	Log io.Writer
	// Attach, if set, means that the caller starts the plugin, perhaps in a debugger. It is called with the NAME=value
	// to put in that plugin's environment.
	Attach func(variable string)
	// Notice, if set, is called when a build takes long.
	Notice func(string)
}

// Replay runs only the call of user code that a task failed on, with the code that the spec names now. It returns the
// call's failure, or nil if the call succeeds. An error means that there is nothing to replay, or that the replay could
// not run.
func (h *Handle) Replay(ctx context.Context, o ReplayOptions) (*Failure, error) {
	return driver.Replay(ctx, h.spec, h.job, driver.ReplayOptions(o))
}
