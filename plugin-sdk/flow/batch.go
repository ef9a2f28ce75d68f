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

// A batch is some rows in their order. The step that is given one may change its rows, and what they lead to, and may
// keep copies of them, but must leave the list as it is. The rows' own memory is used again once that step has returned.
type batch[T any] []item[T]

// A taker takes one batch after another. It passes on whatever it makes of each before it returns.
type taker[T any] = func(batch[T])

// begin notes which row of a batch user code is about to get, so that even a crash names its record.
func (it item[T]) begin(activity *wire.Activity, index int) {
	activity.Position, activity.Row = it.from, uint64(index)
}

// wanted leaves out the rows from a failure on that ends the task. One of those before it may yet fail, and would have the blame.
func (rows batch[T]) wanted(p *stages.Pipeline) batch[T] {
	for len(rows) > 0 && !p.Wants(rows[len(rows)-1].from) {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// each runs a step's loop over a batch. The loop calls begin for each row. If a row fails and its record
// may be skipped, the loop is run again on the rows after it.
func each[T any](p *stages.Pipeline, step *stages.Step, rows batch[T], loop func(batch[T]) error) {
	rows = rows.wanted(p)
	for len(rows) > 0 && !p.Try(step, func() error { return loop(rows) }) && !p.Stopped() {
		rows = rows[p.Activity.Row+1:]
	}
}

// noteEffects comes before a step that cannot take back what it does with the rows.
func noteEffects[T any](p *stages.Pipeline, rows batch[T]) {
	for i := 0; i < len(rows) && p.Task.Start().Skip; i++ {
		p.Task.NoteEffect(rows[i].from)
	}
}

// A buffer gathers the rows that a step makes into batches, which are bounded in rows and in bytes.
type buffer[T any] struct {
	pipeline *stages.Pipeline
	next     taker[T]
	values   []T // zero, after those of the batch
	rows     batch[T]
	bytes    int // that the rows lead to
	pace     stages.Pace
	copier   *own.Copier // nil unless the rows come from user code
}

// newBuffer returns a buffer for rows that mrt has made.
func newBuffer[T any](p *stages.Pipeline, next taker[T]) *buffer[T] {
	const cacheShare = 48 << 10
	most := min(p.MostRows(), max(cacheShare/int(max(unsafe.Sizeof(*new(T)), 1)), 1))
	return &buffer[T]{pipeline: p, next: next, values: make([]T, most), rows: make(batch[T], 0, most), pace: stages.NewPace(most)}
}

// newCopyingBuffer returns a buffer for rows that user code hands over, and may use again.
func newCopyingBuffer[T any](p *stages.Pipeline, next taker[T]) *buffer[T] {
	b := newBuffer(p, next)
	if b.copier = own.NewCopier(reflect.TypeFor[T]()); b.copier.Partial {
		b.pace = stages.NewPace(1)
	}
	return b
}

// slot returns the place of the next row.
func (b *buffer[T]) slot() *T { return &b.values[len(b.rows)] }

// add takes the row in the slot, which leads to so many bytes. It reports whether more are wanted.
func (b *buffer[T]) add(from wire.Position, bytes int) bool {
	b.rows, b.bytes = append(b.rows, item[T]{b.slot(), from}), b.bytes+bytes
	if len(b.rows) < b.pace.Rows && b.bytes < stages.BatchBytes {
		return true
	}
	b.flush()
	return b.pipeline.Wants(from)
}

// addCopy is add for a row from user code.
func (b *buffer[T]) addCopy(from wire.Position) bool {
	return b.add(from, b.copier.Detach(unsafe.Pointer(b.slot())))
}

func (b *buffer[T]) flush() { b.pass(len(b.rows)) }

// pass passes the batch on, for which so many of the values have been used.
func (b *buffer[T]) pass(used int) {
	if len(b.rows) > 0 {
		b.pipeline.Pass(func() { b.next(b.rows) })
	}
	b.pace.Took(used)
	clear(b.values[:used])
	b.rows, b.bytes = b.rows[:0], 0
}
