package flow

import (
	"fmt"
	"unsafe"

	"github.com/mrt/mrt/internal/asof"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// AsOfJoin pairs each left row with the last right row at or before it, or with nil if there is none. A row's place is
// a time, a number, a netip.Addr or any other key of [Sort]; with [Desc], the match is the nearest row at or after it.
// Of several right rows at one place, the last in the input counts. A place that is nil matches nothing.
//
// If the right side fits in pipeline.lookup_size, mrt looks it up in a table, and the left rows pass by in their
// order. Otherwise it sorts both sides into ranges. Neither side need be sorted, and either may be of any size.
func AsOfJoin[L, R, T, Out any](left *Rows[L], right *Rows[R], leftAt func(row *L) T, rightAt func(row *R) T, pair func(l *L, r *R) Out) *Rows[Out] {
	return AsOfJoinBy(left, right, noKey[L], noKey[R], leftAt, rightAt, pair)
}

func noKey[T any](*T) struct{} { return struct{}{} }

// AsOfJoinBy is [AsOfJoin] among the rows that have equal keys, as in a [Join].
func AsOfJoinBy[L, R, K, T, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K,
	leftAt func(row *L) T, rightAt func(row *R) T, pair func(l *L, r *R) Out,
) *Rows[Out] {
	p := left.pipeline
	out := newRows[Out](p, "asofjoin", wire.Join)
	step := out.step
	j := &joiner[L, R, Out]{out: out, lefts: newValueCodec[L](p, step), rights: newValueCodec[R](p, step), pair: pair}
	m := &moment[K, T]{keys: newLeadingCodec[K](p, step), times: newLeadingCodec[T](p, step)}
	p.Fail(step, m.times.unordered)
	step.Join, step.Spread = wire.AsOf, wire.ByRange
	step.Types = fmt.Sprintf("key %s, as of %s, left %s, right %s", m.keys.description, m.times.description, j.lefts.description, j.rights.description)
	left.feed(step, func(port int) taker[L] {
		if p.Passes(step) {
			j.connect()
			return newAsOfProber(j).passing(func(row *L) (key, order []byte) {
				m.set(asof.Left, leftKey(row), leftAt(row))
				return m.key, m.order
			})
		}
		emit, turn := p.Sink(step, port, false), byte(0)
		return toSink(p, step, func(row *L) {
			m.set(asof.Left, leftKey(row), leftAt(row))
			value := j.lefts.bytes(row) // first, so that a row which fails there takes no turn
			m.key, turn = append(m.key, turn), turn+1
			emit(m.key, m.order, value)
			step.Rows.Sides[port].Keyed++
		})
	})
	right.feed(step, func(port int) taker[R] {
		emit := p.Sink(step, port, false)
		return toSink(p, step, func(row *R) {
			if m.set(asof.Right, rightKey(row), rightAt(row)) {
				emit(m.key, m.order, j.rights.bytes(row))
			}
			step.Rows.Sides[port].Keyed++
		})
	})
	step.Enter = func(int) stages.Entry {
		j.connect()
		if p.Passes(step) {
			return stages.Entry{Map: newAsOfProber(j).stored, Flush: j.flush}
		}
		return stages.Entry{Reduce: j.reducer(), Flush: j.flush}
	}
	return out
}

// A moment is a row's key and time, as package asof lays them out.
type moment[K, T any] struct {
	keys       *keyCodec[K]
	times      *keyCodec[T]
	key, order []byte
}

// set reports whether the row can have a match.
func (m *moment[K, T]) set(kind asof.Kind, key K, at T) bool {
	m.keys.value, m.times.value = key, at
	m.key = m.keys.Append(m.key[:0], unsafe.Pointer(&m.keys.value))
	keyLength := len(m.key)
	m.key = m.times.Append(m.key, unsafe.Pointer(&m.times.value))
	if m.keys.holdsNull() || m.times.holdsNull() {
		kind = asof.NullLeft
	}
	m.order = asof.AppendOrder(m.order[:0], kind, keyLength)
	return kind != asof.NullLeft
}
