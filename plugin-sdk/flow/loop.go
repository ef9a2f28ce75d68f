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

// Until returns a condition that ends a [Loop] after the first round in which done is true of the value.
func Until[S any](value *Value[S], done func(value *S) bool) Condition {
	p, held := value.pipeline, filter(value.rows, "until", done)
	return Condition{func(loop *stages.Step) {
		held.feed(loop, func(port int) consumer[S] {
			emit := p.Sink(loop, port, false)
			return toSink(p, loop, func(*S) { emit(nil, nil, nil) })
		})
	}}
}

// Loop repeats some steps until a condition holds, and gives the rows of that last round. If the condition still does
// not hold after maxRounds, which may be from 1 to 10,000, the job fails. To stop after a fixed number of rounds, count
// them in the rows.
//
//	end := flow.Loop(start, 100, func(pages *flow.Rows[page]) (*flow.Rows[page], flow.Condition) {
//		next := rank(pages, links)
//		moved := flow.Total(next, func(sum *agg.Sum[float64], p *page) { sum.Add(p.Moved) })
//		return next, flow.Until(moved, func(sum *agg.Sum[float64]) bool { return sum.Value() < 1e-9 })
//	})
//
// Loop calls round once, to add the steps of a round. They get start in the first round, and then the rows that the
// round before returned as next. They may also take rows and side inputs from before the loop, such as links here.
// Those are made only once, and become a join's table or are shuffled only once, except by a [Sort].
//
// A loop cannot write, or hold another loop. After it, only the rows that it returns can be used. A killed job resumes
// in its round, and the work directory holds the rows of about two rounds.
func Loop[T any](start *Rows[T], maxRounds int, round func(rows *Rows[T]) (next *Rows[T], until Condition)) *Rows[T] {
	p := start.pipeline
	rows := newRows[T](p, "loop", wire.Loop)
	loop := rows.step
	loop.Rounds, loop.Types = maxRounds, "rows "+newValueCodec[T](p, loop).description
	if maxRounds < 1 || maxRounds > mostRounds {
		p.Fail(loop, fmt.Errorf("its limit is %d rounds: give 1 to %d", maxRounds, mostRounds))
	}
	keep := func(port int) consumer[T] {
		if loop.Kind != wire.Loop { // --until has cut the loop down to a part of its first round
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
	loop.Enter = func(int) stages.SegmentInput { return restore(p, loop, rows.connect()) }
	out.step.Enter = func(int) stages.SegmentInput { return restore(p, loop, out.connect()) }
	return out
}
