package call

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/wire"
)

// A Pipeline is the mapper of a job that stands for all the stages of a typed job.
type Pipeline interface {
	DescribePipeline(t *Task) wire.Pipeline
	// MapStride maps some of the first lines of a block, which starts at a position. It returns the
	// bytes that it took, which may be none. Such lines are never skipped, and r is only their source.
	MapStride(r *Record, block []byte, position uint64) (int, error)
	// EndBatch comes after the last record of a batch, while a failure can still name any of them.
	EndBatch() error
}

// IdleTask returns a task that has params and counters, and runs nothing.
func IdleTask(start *wire.Start) *Task {
	return NewTask(Config{Start: start, Context: context.Background(), Logger: hclog.NewNullLogger(), Pulse: &wire.Pulse{}})
}

// Start returns what the host said of the task.
func (t *Task) Start() *wire.Start { return t.config.Start }

// Step returns where a pipeline notes the number of its running step.
func (t *Task) Step() *uint64 { return &t.pulse.Step }

// Position returns where the current record is noted.
func (t *Task) Position() *uint64 { return &t.pulse.Position }

// Running reports whether a pipeline has started its first step.
func (t *Task) Running() bool { return t.pulse.Step != 0 }

// Fail fails the current call, whatever that returns.
func (t *Task) Fail(err error) { t.fail(err) }

// Keep runs emit, whose records are those of earlier calls, and so must outlast an [Task.Undo] of this one.
func (t *Task) Keep(emit func()) {
	leaked := t.leaked || t.used > t.mark // what this call has emitted is now buried
	emit()
	t.mark, t.leaked = t.used, leaked
}
