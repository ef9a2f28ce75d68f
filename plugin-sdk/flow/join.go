package flow

import (
	"fmt"
	"iter"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Join gives a row for each pair of a left and a right row with equal keys. See [Group] for keys.
//
// If one side fits in pipeline.lookup_size, mrt looks it up in a table, and the other side's rows pass
// by in their order. Otherwise it shuffles both. Either side may have any number of rows with one key.
func Join[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	return join(wire.Inner, left, right, leftKey, rightKey, pair)
}

// LeftJoin is [Join], and also pairs each left row that has no match with nil. Only its right side can be looked up.
func LeftJoin[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	return join(wire.Outer, left, right, leftKey, rightKey, pair)
}

// SemiJoin keeps the left rows whose key some right row has. Only its right side can be looked up.
func SemiJoin[L, R, K any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K) *Rows[L] {
	return join(wire.Semi, left, right, leftKey, rightKey, func(l *L, _ *R) L { return *l })
}

// AntiJoin keeps the left rows whose key no right row has. Only its right side can be looked up.
func AntiJoin[L, R, K any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K) *Rows[L] {
	return join(wire.Anti, left, right, leftKey, rightKey, func(l *L, _ *R) L { return *l })
}

// A joiner is a join of any kind, however it runs.
type joiner[L, R, Out any] struct {
	out    *Rows[Out]
	lefts  *typedCodec[L]
	rights *typedCodec[R] // nil if only their keys count
	pair   func(*L, *R) Out

	next   taker[Out]
	left   L
	right  R
	result Out
}

func join[L, R, K, Out any](kind wire.JoinKind, left *Rows[L], right *Rows[R], leftKey func(*L) K, rightKey func(*R) K, pair func(*L, *R) Out) *Rows[Out] {
	p := left.pipeline
	verb := map[wire.JoinKind]string{wire.Inner: "join", wire.Outer: "leftjoin", wire.Semi: "semijoin", wire.Anti: "antijoin"}[kind]
	out := newRows[Out](p, verb, wire.Join)
	step, keys := out.step, newKeyCodec[K](p, out.step)
	j := &joiner[L, R, Out]{out: out, lefts: newValueCodec[L](p, step), pair: pair}
	step.Join, step.Spread, step.Types = kind, wire.ByKey, fmt.Sprintf("key %s, left %s", keys.description, j.lefts.description)
	if kind == wire.Inner || kind == wire.Outer {
		j.rights = newValueCodec[R](p, step)
		step.Types += ", right " + j.rights.description
	}
	left.feed(step, joinSide(p, step, keys, leftKey, j.lefts, wire.LeftRow, j.lookUpRight))
	right.feed(step, joinSide(p, step, keys, rightKey, j.rights, wire.RightRow, j.lookUpLeft))
	step.Enter = func(port int) stages.Entry {
		switch {
		case !p.Passes(step):
			return stages.Entry{Reduce: j.reducer()}
		case port == wire.Left:
			return storedSide(p, step, j.lefts, j.lookUpRight())
		}
		return storedSide(p, step, j.rights, j.lookUpLeft())
	}
	return out
}

// joinSide connects one side: to the other's table if the task has that, and else to a sink.
func joinSide[T, K any](p *stages.Pipeline, step *stages.Step, keys *typedCodec[K], key func(*T) K, values *typedCodec[T], side byte, lookUp func() probe[T]) func(int) taker[T] {
	return func(port int) taker[T] {
		if p.Passes(step) {
			take := lookUp()
			return func(row *T) error {
				*p.Running = step.Number
				return take(keys.bytesOf(key(row)), row)
			}
		}
		emit, order := p.Sink(step, port, false), []byte{side}
		return func(row *T) error {
			*p.Running = step.Number
			var value []byte
			if values != nil {
				value = values.bytes(row)
			}
			emit(keys.bytesOf(key(row)), order, value)
			return nil
		}
	}
}

// storedSide takes rows that were stored before the other side's table was made.
func storedSide[T any](p *stages.Pipeline, step *stages.Step, values *typedCodec[T], take probe[T]) stages.Entry {
	row := new(T)
	return stages.Entry{Map: func(r *call.Record) error {
		*p.Running = step.Number
		values.read(r.Value, row)
		return take(r.Key, row)
	}}
}

func (j *joiner[L, R, Out]) lookUpRight() probe[L] {
	return newProbe(j.out.pipeline, j.out.step, func() func(*L, *lookup.Matches) error {
		j.next = j.out.connect()
		return func(l *L, matches *lookup.Matches) error { return j.match(l, matches.Next, false) }
	})
}

func (j *joiner[L, R, Out]) lookUpLeft() probe[R] {
	return newProbe(j.out.pipeline, j.out.step, func() func(*R, *lookup.Matches) error {
		j.next = j.out.connect()
		return func(r *R, matches *lookup.Matches) error {
			for value, ok := matches.Next(); ok; value, ok = matches.Next() {
				j.lefts.read(value, &j.left)
				j.right = *r
				if err := j.emit(&j.left, &j.right); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// match gives the rows that a left row makes with the right rows of its key. Each pair has its own copy of both.
func (j *joiner[L, R, Out]) match(l *L, nextMatch func() ([]byte, bool), matchedElsewhere bool) error {
	kind := j.out.step.Join
	value, ok := nextMatch()
	if ok && kind == wire.Semi || !ok && !matchedElsewhere && (kind == wire.Outer || kind == wire.Anti) {
		return j.emit(l, nil)
	}
	for ; ok && j.rights != nil; value, ok = nextMatch() {
		j.rights.read(value, &j.right)
		j.left = *l
		if err := j.emit(&j.left, &j.right); err != nil {
			return err
		}
	}
	return nil
}

func (j *joiner[L, R, Out]) emit(l *L, r *R) error {
	*j.out.pipeline.Running = j.out.step.Number
	j.result = j.pair(l, r)
	return j.next(&j.result)
}

// reducer keeps a key's right rows, which come first, while its left rows stream by.
func (j *joiner[L, R, Out]) reducer() stages.Reduce {
	p, l := j.out.pipeline, new(L)
	j.next = j.out.connect()
	rights := &spool{dir: string(p.Task.Start().ScratchDir), budget: p.Budget() / 2}
	p.OnEnd(rights.Close)
	nextMatch := rights.next
	return func(_ []byte, values iter.Seq[[]byte]) error {
		rights.reset()
		for value := range values {
			*p.Running = j.out.step.Number
			side := p.Task.Order()[0]
			if side == wire.RightRow {
				rights.add(value)
				continue
			}
			j.lefts.read(value, l)
			rights.rewind()
			if err := j.match(l, nextMatch, side == wire.CopiedLeftRow); err != nil {
				return err
			}
		}
		return nil
	}
}
