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

// Join is an inner join: it calls pair with each left and right row that have equal keys, and gives the results. The
// package comment says what a key may be. Either side may have any number of rows with one key.
//
//	sales := flow.Join(orders, customers,
//		func(o *order) string { return o.Customer },
//		func(c *customer) string { return c.ID },
//		func(o *order, c *customer) sale { return sale{o.ID, c.Name} })
//
// Like SQL's NULL, a key that is nil, or has a field that is, matches nothing. So does a type's own null, as in
// decimal.NullDecimal. A missing value in a field that is not a pointer is an ordinary zero, and does match.
//
// If either side fits in pipeline.lookup_size (64 MiB by default), it becomes a table that all tasks on a machine
// share. The other side is then not shuffled, and its rows keep their order. Otherwise both sides are shuffled, and may
// be of any size; a very common key is spread over several tasks. If a side is too large for a table but its keys would
// fit, those keys first drop the other side's rows that have no match. A side's size is its keys and rows in binary
// form, plus 8 bytes for each row, so [Map] it to the fields that you need.
//
// The choice depends on the data and on that setting, never on the machine. Both methods give the same rows, but in
// another order and in other parts. Add [Sort] if the order matters.
func Join[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	return join("join", wire.Inner, left, right, leftKey, rightKey, pair)
}

// LeftJoin is like [Join], and also calls pair(l, nil) for each left row that has no match. Only its right side can
// become a table.
func LeftJoin[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	return join("leftjoin", wire.Outer, left, right, leftKey, rightKey, pair)
}

// FullJoin is like [LeftJoin], and also calls pair(nil, r) for each right row that has no match. A row with a nil key
// is one that has no match.
//
// It runs as two joins, each of which chooses its own method: fulljoin-left is a LeftJoin, and fulljoin-right an
// [AntiJoin] that finds the unmatched right rows. So it calls the key functions twice for each row.
func FullJoin[L, R, K, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K, pair func(l *L, r *R) Out) *Rows[Out] {
	lefts := join("fulljoin"+halfNames[0], wire.Outer, left, right, leftKey, rightKey, pair)
	rights := join("fulljoin"+halfNames[1], wire.Anti, right, left, rightKey, leftKey, func(r *R, _ *L) Out { return pair(nil, r) })
	out := union("fulljoin", lefts, rights)
	out.halves = []*stages.Step{lefts.step, rights.step}
	return out
}

// halfNames are the suffixes that turn a full join's name into the names of its two joins.
var halfNames = [...]string{"-left", "-right"}

// SemiJoin keeps each left row whose key some right row has, once however many have it. Keys match as in [Join]. Only
// the right side can become a table, and only its distinct keys count towards its size.
func SemiJoin[L, R, K any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K) *Rows[L] {
	return join[L, R, K, L]("semijoin", wire.Semi, left, right, leftKey, rightKey, nil)
}

// AntiJoin keeps each left row whose key no right row has, including those with a nil key. Keys match as in [Join].
// Only the right side can become a table, and only its distinct keys count towards its size.
func AntiJoin[L, R, K any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K) *Rows[L] {
	return join[L, R, K, L]("antijoin", wire.Anti, left, right, leftKey, rightKey, nil)
}

// A joiner makes the output rows of a join of any kind, whether it runs by lookup or after a shuffle.
type joiner[L, R, Out any] struct {
	out    *Rows[Out]
	lefts  *typedCodec[L]
	rights *typedCodec[R] // nil in a semi-join or an anti-join, which needs only the right keys
	pair   func(*L, *R) Out

	// These are set in a task that makes the pairs. Each pair has its own copy of both rows.
	results             *rowBuffer[Out]
	copyLeft, copyRight *own.Copier
	left                L
	right               R
}

// join adds a join of any kind but as-of. If pair is nil, it gives the left rows unchanged, and Out must be L.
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
	left.feed(step, func(port int) consumer[L] {
		switch {
		case !p.PassesThrough(step):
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
	right.feed(step, func(port int) consumer[R] {
		if !p.PassesThrough(step) {
			return storeSide(p, step, port, keys, rightKey, j.rights)
		}
		return lookUpSide(j, newJoinProber[R](p, step, port), listEach(p, step, port, rightKey, keys), j.pairRight)
	})
	step.Enter = func(port int) stages.SegmentInput {
		j.connect()
		switch {
		case !p.PassesThrough(step):
			return stages.SegmentInput{Reduce: j.reducer(), Flush: j.flush}
		case port == wire.Left:
			return stages.SegmentInput{Map: j.lookUpRight().stored(j.lefts, j.pairLeft), Flush: j.flush}
		}
		return stages.SegmentInput{Map: newJoinProber[R](p, step, port).stored(j.rights, j.pairRight), Flush: j.flush}
	}
	return out
}

// lookUpSide returns a consumer that probes the other side's table with each row, and pairs it with its matches.
func lookUpSide[L, R, Out, T any](j *joiner[L, R, Out], pr *prober[T], list func(batch[T]) (batch[T], []string), pair pairing[T]) consumer[T] {
	j.connect()
	return func(rows batch[T]) {
		pr.find(list(rows))
		pr.pairEach(nil, pair)
		j.flush()
	}
}

// storeSide returns a consumer that emits one side's rows for a shuffle or a table. If values is nil, it emits only
// their keys.
func storeSide[T, K any](p *stages.Pipeline, step *stages.Step, port int, keys *keyCodec[K], key func(*T) K, values *typedCodec[T]) consumer[T] {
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
	if p.HasKeyFilter(step) {
		keyFilter, list := newProber[T](p, step, wire.KeyFilterOf(step.Name)), listEach(p, step, port, key, keys)
		return func(rows batch[T]) {
			all := keyFilter.find(list(rows)).beforeFailure(p)
			tryRows(p, step, all, func(rows batch[T]) error {
				hits := keyFilter.hits[len(all)-len(rows):]
				for i, it := range rows {
					it.begin(p.Activity, i)
					// The key filter of a side that keeps its unmatched rows may hold the null key, which must still match
					// nothing.
					if key := keyFilter.keys[hits[i].Index]; keys.isNull == nil || key != nullKey {
						store(bytesOf(key), it.row)
					}
				}
				return nil
			})
		}
	}
	// Rows with null keys are dropped, except on a side that keeps its unmatched rows. There they find no match, since
	// the other side has dropped its own.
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

// match makes the output rows for one left row and the right rows of its key. It reports whether more rows are wanted.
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

// pairAll decodes each match of a row, and then calls pair with the row. Since pair may change it, every call but the
// last gets a deep copy, which is made in spare.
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
