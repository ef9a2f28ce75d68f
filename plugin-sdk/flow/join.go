package flow

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Join gives a row for each pair of a left and a right row with equal keys. See [Group] for keys.
// A key that is nil, or has a field that is, matches nothing.
//
// If one side fits in pipeline.lookup_size, mrt looks it up in a table, and the other side's rows pass
// by in their order. Otherwise it shuffles both. Either side may have any number of rows with one key.
func Join[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	return join("join", wire.Inner, left, right, leftKey, rightKey, pair)
}

// LeftJoin is [Join], and also pairs each left row that has no match with nil. Only its right side can be looked up.
func LeftJoin[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	return join("leftjoin", wire.Outer, left, right, leftKey, rightKey, pair)
}

// FullJoin is [LeftJoin], and also pairs nil with each right row that has no match. It runs as two joins, one for the
// left rows and one for those others, so it calls the key functions twice for each row.
func FullJoin[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	lefts := join("fulljoin"+halfNames[0], wire.Outer, left, right, leftKey, rightKey, pair)
	rights := join("fulljoin"+halfNames[1], wire.Anti, right, left, rightKey, leftKey, func(r *R, _ *L) Out { return pair(nil, r) })
	out := union("fulljoin", lefts, rights)
	out.halves = []*stages.Step{lefts.step, rights.step}
	return out
}

// halfNames follow a full join's name in those of its two joins.
var halfNames = [...]string{"-left", "-right"}

// SemiJoin keeps the left rows whose key some right row has. Only its right side can be looked up.
func SemiJoin[L, R, K any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K) *Rows[L] {
	return join[L, R, K, L]("semijoin", wire.Semi, left, right, leftKey, rightKey, nil)
}

// AntiJoin keeps the left rows whose key no right row has. Only its right side can be looked up.
func AntiJoin[L, R, K any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K) *Rows[L] {
	return join[L, R, K, L]("antijoin", wire.Anti, left, right, leftKey, rightKey, nil)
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

// join gives the left rows as they are if pair is nil. Out must then be L.
func join[L, R, K, Out any](verb string, kind wire.JoinKind, left *Rows[L], right *Rows[R], leftKey func(*L) K, rightKey func(*R) K, pair func(*L, *R) Out) *Rows[Out] {
	p := left.pipeline
	out := newRows[Out](p, verb, wire.Join)
	step, keys := out.step, newKeyCodec[K](p, out.step)
	j := &joiner[L, R, Out]{out: out, lefts: newValueCodec[L](p, step), pair: pair}
	if pair == nil {
		j.pair = any(func(l *L, _ *R) L { return *l }).(func(*L, *R) Out)
	}
	step.Join, step.Spread, step.Types = kind, wire.ByKey, fmt.Sprintf("key %s, left %s", keys.description, j.lefts.description)
	if kind == wire.Inner || kind == wire.Outer {
		j.rights = newValueCodec[R](p, step)
		step.Types += ", right " + j.rights.description
	}
	if keys.isNull != nil {
		step.Types += ", without null keys"
	}
	left.feed(step, func(port int) taker[L] {
		switch {
		case !p.Passes(step):
			return storeSide(p, step, port, keys, leftKey, j.lefts)
		case pair == nil:
			pr, list, next := j.lookUpRight(), listEach(p, step, port, leftKey, keys), any(out).(*Rows[L]).connect()
			return func(rows batch[L]) {
				if kept := pr.find(list(rows)); len(kept) > 0 {
					next(kept)
				}
			}
		}
		return lookUpSide(j, j.lookUpRight(), listEach(p, step, port, leftKey, keys), j.pairLeft)
	})
	right.feed(step, func(port int) taker[R] {
		if !p.Passes(step) {
			return storeSide(p, step, port, keys, rightKey, j.rights)
		}
		return lookUpSide(j, newJoinProber[R](p, step, port), listEach(p, step, port, rightKey, keys), j.pairRight)
	})
	step.Enter = func(port int) stages.Entry {
		j.connect()
		switch {
		case !p.Passes(step):
			return stages.Entry{Reduce: j.reducer(), Flush: j.flush}
		case port == wire.Left:
			return stages.Entry{Map: j.lookUpRight().stored(j.lefts, j.pairLeft), Flush: j.flush}
		}
		return stages.Entry{Map: newJoinProber[R](p, step, port).stored(j.rights, j.pairRight), Flush: j.flush}
	}
	return out
}

// lookUpSide connects a side to the other's table.
func lookUpSide[L, R, Out, T any](j *joiner[L, R, Out], pr *prober[T], list func(batch[T]) (batch[T], []string), pair pairing[T]) taker[T] {
	j.connect()
	return func(rows batch[T]) {
		pr.find(list(rows))
		pr.pairEach(nil, pair)
		j.flush()
	}
}

// storeSide connects a side to its sink. Values is nil if only its keys count.
func storeSide[T, K any](p *stages.Pipeline, step *stages.Step, port int, keys *keyCodec[K], key func(*T) K, values *typedCodec[T]) taker[T] {
	emit, order := p.Sink(step, port, false), []byte{wire.LeftRow}
	if port == wire.Right {
		order[0] = wire.RightRow
	}
	side := &step.Rows.Sides[port]
	var recent *recentKeys
	if values == nil && !p.Work.Sample {
		recent = new(recentKeys)
	}
	store := func(key []byte, row *T) {
		switch {
		case values != nil:
			emit(key, order, values.bytes(row))
		case recent == nil || !recent.repeats(key):
			emit(key, order, nil)
		default:
			side.Merged = true
		}
	}
	if p.HasSieve(step) {
		sieve, list := newProber[T](p, step, wire.SieveOf(step.Name)), listEach(p, step, port, key, keys)
		return func(rows batch[T]) {
			all := sieve.find(list(rows)).wanted(p)
			each(p, step, all, func(rows batch[T]) error {
				hits := sieve.hits[len(all)-len(rows):]
				for i, it := range rows {
					it.begin(p.Activity, i)
					if key := sieve.keys[hits[i].Index]; keys.isNull == nil || key != voidKey { // a side that keeps its unmatched rows has nil in its sieve
						store(bytesOf(key), it.row)
					}
				}
				return nil
			})
		}
	}
	// Once the rows with null keys are gone from all but a side that keeps its unmatched rows, those can match nothing.
	dropsNulls := keys.isNull != nil && (port == wire.Right || step.Join == wire.Inner || step.Join == wire.Semi)
	return toSink(p, step, func(row *T) {
		encoded := keys.bytesOf(key(row))
		if !dropsNulls || !keys.holdsNull() {
			store(encoded, row)
		}
		side.Keyed++
	})
}

func (j *joiner[L, R, Out]) connect() {
	j.results = newCopyingBuffer(j.out.pipeline, j.out.connect())
	j.copyLeft, j.copyRight = own.NewCopier(reflect.TypeFor[L]()), own.NewCopier(reflect.TypeFor[R]())
}

func (j *joiner[L, R, Out]) flush() { j.results.flush() }

func (j *joiner[L, R, Out]) lookUpRight() *prober[L] {
	step := j.out.step
	pr := newJoinProber[L](j.out.pipeline, step, wire.Left)
	pr.keepsMisses, pr.keepsHits = step.Join.KeepsUnmatched(), step.Join != wire.Anti
	return pr
}

func (j *joiner[L, R, Out]) pairLeft(l *L, matches *lookup.Matches) bool {
	return j.match(l, matches.Next, false)
}

func (j *joiner[L, R, Out]) pairRight(r *R, matches *lookup.Matches) bool {
	return pairAll(j.out.pipeline, r, &j.right, j.copyRight, matches.Next, func(value []byte) { j.lefts.read(value, &j.left) },
		func(right *R) bool { return j.emit(&j.left, right) })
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
	if matched && kind == wire.Semi || !matched && !matchedElsewhere && kind.KeepsUnmatched() {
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
			p.Task.NoteEffect(p.Activity.Position)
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
	activity := j.out.pipeline.Activity
	activity.Passed++
	*j.results.slot() = j.pair(l, r)
	return j.results.addCopy(activity.Position)
}
