package flow

import (
	"fmt"
	"unsafe"

	"github.com/mrt/mrt/internal/asof"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// AsOfJoin pairs each left row with the last right row at or before it, such as a sale with the price then in force.
// Each left row gives exactly one row: if no right row lies at or before it, pair gets nil.
//
// The functions leftAt and rightAt return a time, a number, a netip.Addr or any other key of [Sort]. Times compare as
// instants, and all IPv4 addresses sort before those of IPv6. With [Desc], the match is the nearest row at or after the
// left one. Of several right rows with one such value, the last in the input counts. A nil value matches nothing. To
// look up ranges that do not overlap, join on their starts, and check the end in pair.
//
// Neither side need be sorted, and either may be of any size. If the right side fits in pipeline.lookup_size, it
// becomes a sorted table, and the left rows keep their order and are not shuffled. Otherwise both sides are sorted into
// ranges, of which each reduce task takes one and holds only one right row at a time.
func AsOfJoin[L, R, T, Out any](left *Rows[L], right *Rows[R], leftAt func(row *L) T, rightAt func(row *R) T, pair func(l *L, r *R) Out) *Rows[Out] {
	return AsOfJoinBy(left, right, noKey[L], noKey[R], leftAt, rightAt, pair)
}

func noKey[T any](*T) struct{} { return struct{}{} }

// AsOfJoinBy is like [AsOfJoin], but looks only among the right rows whose key equals that of the left row. A nil key
// matches nothing. The rows of one key may be spread over several tasks.
func AsOfJoinBy[L, R, K, T, Out any](left *Rows[L], right *Rows[R], leftKey func(row *L) K, rightKey func(row *R) K,
	leftAt func(row *L) T, rightAt func(row *R) T, pair func(l *L, r *R) Out,
) *Rows[Out] {
	p := left.pipeline
	out := newRows[Out](p, "asofjoin", wire.Join)
	step := out.step
	j := &joiner[L, R, Out]{out: out, lefts: newValueCodec[L](p, step), rights: newValueCodec[R](p, step), pair: pair}
	m := &asOfKey[K, T]{keys: newLeadingCodec[K](p, step), times: newLeadingCodec[T](p, step)}
	p.Fail(step, m.times.unordered)
	step.Join, step.Spread = wire.AsOf, wire.ByRange
	step.Types = fmt.Sprintf("key %s, as of %s, left %s, right %s", m.keys.description, m.times.description, j.lefts.description, j.rights.description)
	left.feed(step, func(port int) consumer[L] {
		if p.PassesThrough(step) {
			j.connect()
			return newAsOfProber(j).passing(func(row *L) (key, order []byte) {
				m.set(asof.Left, leftKey(row), leftAt(row))
				return m.key, m.order
			})
		}
		emit, counter := p.Sink(step, port, false), byte(0)
		return toSink(p, step, func(row *L) {
			m.set(asof.Left, leftKey(row), leftAt(row))
			value := j.lefts.bytes(row) // encoded first, so that a row which fails to encode does not advance the counter
			m.key, counter = append(m.key, counter), counter+1
			emit(m.key, m.order, value)
			step.Rows.Sides[port].Keyed++
		})
	})
	right.feed(step, func(port int) consumer[R] {
		emit := p.Sink(step, port, false)
		return toSink(p, step, func(row *R) {
			if m.set(asof.Right, rightKey(row), rightAt(row)) {
				emit(m.key, m.order, j.rights.bytes(row))
			}
			step.Rows.Sides[port].Keyed++
		})
	})
	step.Enter = func(int) stages.SegmentInput {
		j.connect()
		if p.PassesThrough(step) {
			return stages.SegmentInput{Map: newAsOfProber(j).stored, Flush: j.flush}
		}
		return stages.SegmentInput{Reduce: j.reducer(), Flush: j.flush}
	}
	return out
}

// An asOfKey encodes a row's key and time in the layout of package asof.
type asOfKey[K, T any] struct {
	keys       *keyCodec[K]
	times      *keyCodec[T]
	key, order []byte
}

// set encodes a key and a time. It reports whether the row can have a match, which it cannot if either is nil.
func (m *asOfKey[K, T]) set(kind asof.Kind, key K, at T) bool {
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
