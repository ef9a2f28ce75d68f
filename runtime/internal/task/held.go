package task

import (
	"sync"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A heldOutput keeps what a section's mapper emits and skips in a temporary file, until the sections before it have ended. The task's
// sinks and its allowance of skips thus see the same sequence as if the sections ran one after another.
type heldOutput struct {
	sink, named batches.Sink
	skip        func(*desc.Failure) error

	mu       sync.Mutex
	queue    *fileQueue[emission]
	released bool
}

// An emission is the head of a held entry: either a skipped record, or the destination of the batch in the entry's body.
type emission struct {
	Skipped *desc.Failure
	Named   bool
}

func (h *heldOutput) takeBatch(batch []byte) error { return h.take(emission{}, batch) }

func (h *heldOutput) takeNamed(batch []byte) error { return h.take(emission{Named: true}, batch) }

func (h *heldOutput) takeSkipped(f *desc.Failure) error { return h.take(emission{Skipped: f}, nil) }

func (h *heldOutput) take(e emission, batch []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return h.pass(e, batch)
	}
	return h.queue.put(e, batch)
}

func (h *heldOutput) pass(e emission, batch []byte) error {
	switch {
	case e.Skipped != nil:
		return h.skip(e.Skipped)
	case e.Named:
		return h.named(batch)
	}
	return h.sink(batch)
}

// release passes on what is held, and lets the rest go straight through. The mapper may go on adding meanwhile.
func (h *heldOutput) release(buffer func() []byte) error {
	for !h.releaseIfEmpty() {
		e, batch, err := h.queue.take(buffer())
		if err != nil {
			return err
		}
		if err := h.pass(e, batch); err != nil {
			return err
		}
	}
	h.queue.remove()
	return nil
}

func (h *heldOutput) releaseIfEmpty() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = h.queue.empty()
	return h.released
}
