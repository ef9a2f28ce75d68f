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
	// Begin, if set, is told which failure is replayed.
	Begin func(task string, failure *Failure)
	// Emit receives what the call emits; output is the name given to EmitTo, if any. The slices are valid only during the call.
	Emit func(output string, key, order, value []byte)
	// Log receives what the plugin prints, or the stderr of a command.
	Log io.Writer
	// Attach, if set, means that the caller starts the plugin, perhaps in a debugger. It is given
	// the NAME=value to put in that plugin's environment.
	Attach func(variable string)
	// Notice, if set, is told of a long build.
	Notice func(string)
}

// Replay runs the call that a task failed on, alone, with the code that the spec names now.
// It returns how the call fails, or nil if it no longer does.
func (h *Handle) Replay(ctx context.Context, o ReplayOptions) (*Failure, error) {
	return driver.Replay(ctx, h.spec, h.job, driver.ReplayOptions(o))
}
