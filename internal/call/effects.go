package call

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// Output is never taken back. If a record that is to be skipped has left something in the output or in a
// counter, the host runs the task again without it. Most bad records fail before that, and cost no second run.

// NoteEffect notes that a record may have changed the output or a counter.
func (t *Task) NoteEffect(record wire.Position) {
	if t.config.Start.Skip && (len(t.effects) == 0 || t.effects[len(t.effects)-1] != record) {
		t.effects = append(t.effects, record)
	}
}

// HadEffect reports whether a record may have changed the output or a counter since the last call of ForgetEffects.
func (t *Task) HadEffect(record wire.Position) bool {
	return slices.Contains(t.effects, record) || t.countedElsewhere.Load()
}

// ForgetEffects is called once the records so far can no longer fail.
func (t *Task) ForgetEffects() {
	t.effects = t.effects[:0]
	clear(t.counts)
}

// Emitted returns a number that grows with each record that is emitted.
func (t *Task) Emitted() int { return t.sent + t.used + len(t.named) }

// ClearMisuse clears the error of a call that misused the API, so that the task can skip the record and go on.
func (t *Task) ClearMisuse() {
	t.misuse = nil
	t.setFastLimit()
}
