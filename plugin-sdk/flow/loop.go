package flow

import (
	"errors"
	"fmt"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

const mostRounds = 10_000

// A Condition ends a [Loop]. [Until] makes one.
type Condition struct{ feed func(loop *stages.Step) }

// Until ends a loop after the round in which done is true of a value.
func Until[S any](value *Value[S], done func(value *S) bool) Condition {
	p, held := value.pipeline, filter(value.rows, "until", done)
	return Condition{func(loop *stages.Step) {
		held.feed(loop, func(port int) taker[S] {
			emit := p.Sink(loop, port, false)
			return toSink(p, loop, func(*S) { emit(nil, nil, nil) })
		})
	}}
}

// Loop repeats some steps until a condition holds, and returns the rows of the last round. If it still
// does not hold after maxRounds, the job fails.
//
// It calls round once, to add the steps. Their rows are those of start in the first round, and later
// the next of the round before. They may also take rows and side inputs from before the loop, which
// are made and shuffled only once.
func Loop[T any](start *Rows[T], maxRounds int, round func(rows *Rows[T]) (next *Rows[T], until Condition)) *Rows[T] {
	p := start.pipeline
	rows := newRows[T](p, "loop", wire.Loop)
	loop := rows.step
	loop.Rounds, loop.Types = maxRounds, "rows "+newValueCodec[T](p, loop).description
	if maxRounds < 1 || maxRounds > mostRounds {
		p.Fail(loop, fmt.Errorf("its limit is %d rounds: give 1 to %d", maxRounds, mostRounds))
	}
	keep := func(port int) taker[T] {
		if loop.Kind != wire.Loop { // the job stops at a step of the first round
			return rows.connect()
		}
		return store[T](p, loop, p.Sink(loop, port, false))
	}
	start.feed(loop, keep)
	if next, until := round(rows); next == nil || until.feed == nil {
		p.Fail(loop, errors.New("its function must return the next round's rows, and a condition from flow.Until"))
	} else {
		next.feed(loop, keep)
		until.feed(loop)
	}
	out := rowsOf[T](p, p.AddExit(loop))
	loop.Enter = func(int) stages.Entry { return restore(p, loop, rows.connect()) }
	out.step.Enter = func(int) stages.Entry { return restore(p, loop, out.connect()) }
	return out
}
