// Package child starts, feeds and ends the processes that run user code.
package child

import (
	"context"
	"io"
	"time"

	"github.com/mrt/mrt/internal/throttle"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/opened"
)

// Config describes one role's process.
type Config struct {
	Role       wire.Role
	Binary     string
	Command    *desc.Command // if set, takes the place of Binary
	Keyed      bool          // a command that maps is given the keys as well as the values
	Entry      string
	SideDir    string
	Outputs    []string     // the names of the named outputs
	Named      batches.Sink // takes the batches for the named outputs
	Params     string
	FilesDir   string // for the files that user code creates
	TempDir    string
	Files      disk.FS
	Work       *wire.Work  // nil unless the plugin is a pipeline
	Steps      []wire.Step // the pipeline's steps, for naming the one that fails
	Memory     int64       // the process's share of runtime.memory
	Env        []string    // added to the host's environment
	Dir        string
	SocketDir  string // a private directory, whose path is short enough for a socket's
	Timeout    time.Duration
	SlotSize   int
	MaxRecord  int
	Partitions int
	Profile    string
	Log        io.Writer
	Meter      *meter.Meter
	Pool       *Pool // nil if no process is to be reused
	// TakesInput says that the role is fed the task's input, so that its progress is the task's progress.
	TakesInput bool
	// Gate and Commands are set if a pipeline's steps call a service or a command.
	Gate     throttle.Gate
	Commands *CommandLease
	// If Traced is set, the files that the process opens within that scope are logged. Finish gives the log to Opened.
	Traced *desc.FileScope
	Opened func(*opened.Log)

	// Skip, if set, is told of each map record that fails, and the mapper goes on unless it returns an error.
	Skip func(*desc.Failure) error
	// Reject is told of each file that a step cannot decode, and the mapper goes on unless it returns an error.
	Reject func(*desc.Failure) error
	// Excluded returns why an earlier attempt has excluded a record.
	Excluded func(desc.RecordPosition) desc.Skip
	Attach   Attach // if set, takes the place of Binary
}

func (c *Config) report(log *opened.Log) {
	if c.Opened != nil {
		c.Opened(log)
	}
}

// An Attach waits for a plugin that someone else starts, and returns its output.
type Attach func(context.Context, wire.Attachment) (io.ReadCloser, error)

// A Batch is input for user code, laid out as package wire says for the role.
type Batch struct {
	Records []byte
	Blocks  []wire.Block // how Records divides into blocks; only for a mapper
	// OpenKey says that the values of the last key go on in the next batch.
	OpenKey bool
}

// A Process runs one role. Its output reaches its sink on another goroutine, one batch at a time.
type Process interface {
	// Room waits for memory in which to build the next batch. Feed need not copy one that is built there.
	Room() ([]byte, error)
	// Feed sends a batch, which must stay as it is until wire.Slots more are fed or Sync returns.
	Feed(Batch) error
	// Sync returns when the sink has had the output of all that was fed.
	Sync() error
	// Finish ends the input, waits for the rest of the output and returns the role's summary, with its counters.
	Finish() (wire.Done, error)
	// Close ends the process and all that it started, or leaves it to its pool. It is called once. The sink is not called afterwards.
	Close()
}

// Start starts a role's process.
func Start(ctx context.Context, c Config, sink batches.Sink) (p Process, err error) {
	idle := c.Pool.take(ctx, c)
	if c.Command != nil {
		p, err = startCommand(ctx, c, sink)
	} else {
		p, err = startPlugin(ctx, c, sink, idle)
	}
	if err != nil {
		c.Pool.release(nil)
		return nil, err
	}
	return p, nil
}
