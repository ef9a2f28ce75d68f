package flow

import (
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// An item is a row, and the position of the record that it came from.
type item[T any] struct {
	row  *T
	from wire.Position
}

// A batch is a list of rows in their order. The step that gets one may change the rows and whatever they point to, and
// may keep copies of them, but must not change the list. The rows' own memory is reused once that step has returned.
type batch[T any] []item[T]

// A consumer takes one batch after another. It passes on whatever it makes of a batch before it returns.
type consumer[T any] = func(batch[T])

// begin notes in shared memory which row of a batch user code is about to get, so that the host can name its record
// even after a crash.
func (it item[T]) begin(activity *wire.Activity, index int) {
	activity.Position, activity.Row = it.from, uint64(index)
}

// beforeFailure drops the rows at and after a failure that will end the task. The earlier rows still go on, since one
// of them may fail in a later step, and would then be the failure to report.
func (rows batch[T]) beforeFailure(p *stages.Pipeline) batch[T] {
	for len(rows) > 0 && !p.Wants(rows[len(rows)-1].from) {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// tryRows runs a step's loop over a batch. The loop must call begin for each row. If a row fails and its record may be
// skipped, the loop is run again on the rows after it.
func tryRows[T any](p *stages.Pipeline, step *stages.Step, rows batch[T], loop func(batch[T]) error) {
	rows = rows.beforeFailure(p)
	for len(rows) > 0 && !p.Try(step, func() error { return loop(rows) }) && !p.Stopped() {
		rows = rows[p.Activity.Row+1:]
	}
}

// noteEffects is called before a step that cannot undo what it does with the rows. If one of their records is later
// skipped, the task then runs again without it.
func noteEffects[T any](p *stages.Pipeline, rows batch[T]) {
	for i := 0; i < len(rows) && p.Task.Start().Skip; i++ {
		p.Task.NoteEffect(rows[i].from)
	}
}

// A rowBuffer gathers the rows that a step makes into batches, which are bounded in rows and in bytes.
type rowBuffer[T any] struct {
	pipeline *stages.Pipeline
	next     consumer[T]
	values   []T // the memory of the rows; those beyond the current batch are zero
	rows     batch[T]
	bytes    int // how much memory the rows point to
	tuner    stages.BatchTuner
	copier   *own.Copier // nil unless the rows come from user code
}

// newBuffer returns a buffer for rows that mrt itself has made, and so need no copy.
func newBuffer[T any](p *stages.Pipeline, next consumer[T]) *rowBuffer[T] {
	const cacheShare = 48 << 10
	most := min(p.MostRows(), max(cacheShare/int(max(unsafe.Sizeof(*new(T)), 1)), 1))
	return &rowBuffer[T]{pipeline: p, next: next, values: make([]T, most), rows: make(batch[T], 0, most), tuner: stages.NewBatchTuner(most)}
}

// newCopyingBuffer returns a buffer that deeply copies its rows, since user code may reuse their memory.
func newCopyingBuffer[T any](p *stages.Pipeline, next consumer[T]) *rowBuffer[T] {
	b := newBuffer(p, next)
	if b.copier = own.NewCopier(reflect.TypeFor[T]()); b.copier.HasHandles {
		b.tuner = stages.NewBatchTuner(1)
	}
	return b
}

// slot returns the memory in which the caller is to put the next row.
func (b *rowBuffer[T]) slot() *T { return &b.values[len(b.rows)] }

// add appends the row in the slot to the batch, given how many bytes it points to. It reports whether more rows are
// wanted.
func (b *rowBuffer[T]) add(from wire.Position, bytes int) bool {
	b.rows, b.bytes = append(b.rows, item[T]{b.slot(), from}), b.bytes+bytes
	if len(b.rows) < b.tuner.Rows && b.bytes < stages.BatchBytes {
		return true
	}
	b.flush()
	return b.pipeline.Wants(from)
}

// addCopy is like add, but first copies whatever the row points to.
func (b *rowBuffer[T]) addCopy(from wire.Position) bool {
	return b.add(from, b.copier.Detach(unsafe.Pointer(b.slot())))
}

func (b *rowBuffer[T]) flush() { b.pass(len(b.rows)) }

// pass passes the batch on, and zeroes the first used values. Those can be more than the rows, if some were dropped.
func (b *rowBuffer[T]) pass(used int) {
	if len(b.rows) > 0 {
		b.pipeline.Pass(func() { b.next(b.rows) })
	}
	b.tuner.Observe(used)
	clear(b.values[:used])
	b.rows, b.bytes = b.rows[:0], 0
}
