package flow

import (
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/scratch"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Join gives a row for each pair of a left and a right row with equal keys. See [Group] for keys.
// A key that is nil, or has a field that is, matches nothing.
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

	// These are set in a task that makes the pairs. Each pair has its own copy of both rows.
	results             *buffer[Out]
	copyLeft, copyRight *own.Copier
	left                L
	right               R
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
	if keys.isNull != nil {
		step.Types += ", without null keys"
	}
	left.feed(step, joinSide(j, keys, leftKey, j.lefts, wire.LeftRow, j.lookUpRight))
	right.feed(step, joinSide(j, keys, rightKey, j.rights, wire.RightRow, j.lookUpLeft))
	step.Enter = func(port int) stages.Entry {
		switch {
		case !p.Passes(step):
			return stages.Entry{Reduce: j.reducer(), Flush: j.flush}
		case port == wire.Left:
			return j.lookUpRight().stored(j.lefts, j.flush)
		}
		return j.lookUpLeft().stored(j.rights, j.flush)
	}
	return out
}

// joinSide connects one side: to the other's table if the task has that, and else to a sink.
func joinSide[L, R, Out, T, K any](j *joiner[L, R, Out], keys *keyCodec[K], key func(*T) K, values *typedCodec[T], side byte, lookUp func() *prober[T]) func(int) taker[T] {
	p, step := j.out.pipeline, j.out.step
	return func(port int) taker[T] {
		if p.Passes(step) {
			prober, encodedKey := lookUp(), func(row *T) []byte { return keys.bytesOf(key(row)) }
			return func(rows batch[T]) {
				prober.take(rows, encodedKey)
				j.flush()
			}
		}
		emit, order := p.Sink(step, port, false), []byte{side}
		// Once the rows with null keys are gone from all but a side that keeps its unmatched rows, those can match nothing.
		dropsNulls := keys.isNull != nil && (side == wire.RightRow || step.Join == wire.Inner || step.Join == wire.Semi)
		return toSink(p, step, func(row *T) {
			var value []byte
			if values != nil {
				value = values.bytes(row)
			}
			if encoded := keys.bytesOf(key(row)); !dropsNulls || !keys.isNull(unsafe.Pointer(&keys.value)) {
				emit(encoded, order, value)
			}
		})
	}
}

func (j *joiner[L, R, Out]) connect() {
	j.results = newCopyingBuffer(j.out.pipeline, j.out.connect())
	j.copyLeft, j.copyRight = own.NewCopier(reflect.TypeFor[L]()), own.NewCopier(reflect.TypeFor[R]())
}

func (j *joiner[L, R, Out]) flush() { j.results.flush() }

func (j *joiner[L, R, Out]) lookUpRight() *prober[L] {
	j.connect()
	return newProber(j.out.pipeline, j.out.step, func(l item[L], matches *lookup.Matches) bool { return j.match(l.row, matches.Next, false) })
}

func (j *joiner[L, R, Out]) lookUpLeft() *prober[R] {
	j.connect()
	return newProber(j.out.pipeline, j.out.step, func(r item[R], matches *lookup.Matches) bool {
		return pairAll(j.out.pipeline, r.row, &j.right, j.copyRight, matches.Next, func(value []byte) { j.lefts.read(value, &j.left) },
			func(right *R) bool { return j.emit(&j.left, right) })
	})
}

// match makes the rows of a left row and the right rows of its key, and reports whether more are wanted.
func (j *joiner[L, R, Out]) match(l *L, nextMatch func() ([]byte, bool), matchedElsewhere bool) bool {
	kind, matched, wanted := j.out.step.Join, false, true
	if j.rights == nil {
		_, matched = nextMatch()
	} else {
		wanted = pairAll(j.out.pipeline, l, &j.left, j.copyLeft, nextMatch, func(value []byte) { matched = true; j.rights.read(value, &j.right) },
			func(left *L) bool { return j.emit(left, &j.right) })
	}
	if matched && kind == wire.Semi || !matched && !matchedElsewhere && (kind == wire.Outer || kind == wire.Anti) {
		return j.emit(l, nil)
	}
	return wanted
}

// pairAll decodes each match of a row, and then calls pair with the row. For each match but the last, that is a deep copy in spare.
func pairAll[T any](p *stages.Pipeline, row, spare *T, copier *own.Copier, nextMatch func() ([]byte, bool), decode func([]byte), pair func(*T) bool) bool {
	for value, more := nextMatch(); more; {
		decode(value)
		given := row
		if value, more = nextMatch(); more {
			p.Task.NoteEffect(p.Pulse.Position)
			*spare, given = *row, spare
			copier.Detach(unsafe.Pointer(spare))
		}
		if !pair(given) {
			return false
		}
	}
	return true
}

func (j *joiner[L, R, Out]) emit(l *L, r *R) bool {
	pulse := j.out.pipeline.Pulse
	pulse.Passed++
	*j.results.slot() = j.pair(l, r)
	return j.results.addCopy(pulse.Position)
}

// reducer keeps a key's right rows, which come first, while its left rows stream by.
func (j *joiner[L, R, Out]) reducer() stages.Reduce {
	p, l := j.out.pipeline, new(L)
	j.connect()
	rights := &spool{file: scratch.File{Dir: string(p.Task.Start().ScratchDir)}, budget: p.Budget() / 2}
	p.OnEnd(rights.file.Close)
	nextMatch := rights.next
	return func(_ []byte, values iter.Seq[[]byte]) error {
		p.Pulse.Step = j.out.step.Number
		rights.reset()
		for value := range values {
			side := p.Task.Order()[0]
			if side == wire.RightRow {
				rights.add(value)
				continue
			}
			j.lefts.read(value, l)
			rights.rewind()
			if !j.match(l, nextMatch, side == wire.CopiedLeftRow) {
				break
			}
		}
		return nil
	}
}
