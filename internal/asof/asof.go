// Package asof is the layout of an as-of join's records, and the two passes that let a shuffle by ranges join them.
//
// A record's key is the join's key and then the time, both in forms that sort and of which none begins with another.
// A left record's key ends in one more byte of any value. It therefore sorts after the right records of its time,
// and the left rows of one moment can be shared among tasks.
//
// Its order is a kind, and then the length of the join's key as a uvarint.
package asof

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
)

// A Kind says what a record is.
type Kind byte

// The kinds.
const (
	// carried is a copy of a right record, at the start of a later range. The rest of its order is that record's key.
	carried Kind = iota
	Right
	Left
	// NullLeft is a left record whose key or time is nil.
	NullLeft
)

// AppendOrder appends the order of a record whose key starts with a join's key of some length.
func AppendOrder(b []byte, kind Kind, keyLength int) []byte {
	return binary.AppendUvarint(append(b, byte(kind)), uint64(keyLength))
}

func is(kind Kind, order []byte) bool { return len(order) > 0 && Kind(order[0]) == kind }

func joinKey(key, order []byte) []byte {
	length, _ := binary.Uvarint(order[1:])
	return key[:min(length, uint64(len(key)))]
}

// Matches reports whether a left record belongs to the last right one before it, given the key of that.
func Matches(key, order, rightKey []byte) bool {
	return is(Left, order) && bytes.HasPrefix(rightKey, joinKey(key, order))
}

// An Emit takes a record, which is valid only during the call.
type Emit = func(key, order, value []byte) error

// A kept is a copy of a right record.
type kept struct {
	key, value []byte
	keyLength  int // of the join's key
	found      bool
}

func (k *kept) set(key, value []byte) {
	k.key, k.value, k.found = append(k.key[:0], key...), append(k.value[:0], value...), true
}

// A Carrier watches a map task's records. A left row's match may lie in an earlier range, so each range
// that begins inside a join's key gets a copy of the task's last right record before it.
type Carrier struct {
	boundaries [][]byte
	last       []kept // of the range that ends at each boundary
}

// NewCarrier returns a Carrier for the ranges between some sorted boundaries.
func NewCarrier(boundaries [][]byte) *Carrier {
	boundaries = slices.CompactFunc(slices.Clone(boundaries), bytes.Equal)
	return &Carrier{boundaries, make([]kept, len(boundaries))}
}

// Note takes the task's next record.
func (c *Carrier) Note(key, order, value []byte) error {
	if !is(Right, order) {
		return nil
	}
	next := sort.Search(len(c.boundaries), func(i int) bool { return bytes.Compare(c.boundaries[i], key) > 0 })
	prefix := joinKey(key, order)
	if next < len(c.boundaries) && bytes.HasPrefix(c.boundaries[next], prefix) && bytes.Compare(key, c.last[next].key) >= 0 {
		c.last[next].set(key, value)
		c.last[next].keyLength = len(prefix)
	}
	return nil
}

// Finish emits the copies. Each has a boundary as its key, which puts it first in its range.
func (c *Carrier) Finish(emit Emit) error {
	var last kept
	for i, boundary := range c.boundaries {
		if c.last[i].found {
			last = c.last[i]
		}
		if !last.found || !bytes.HasPrefix(boundary, last.key[:last.keyLength]) {
			continue
		}
		if err := emit(boundary, append([]byte{byte(carried)}, last.key...), last.value); err != nil {
			return err
		}
	}
	return nil
}

// A Pairer turns the sorted records of one range into the groups of a left join: a right row and then the left rows
// that it matches, or else left rows alone. No group depends on another, so any one can be replayed.
type Pairer struct {
	// Rights counts the right rows that have found a match, once Finish has been called.
	Rights wire.SideRows

	right kept
	open  bool // the latest group is that of the right record
	// isCopy says that the right record was carried here, and matched that it has had a group.
	isCopy, matched bool
}

var rightOrder, leftOrder = []byte{wire.RightRow}, []byte{wire.LeftRow}

// Add takes the next record.
func (p *Pairer) Add(key, order, value []byte, emit Emit) error {
	if is(carried, order) {
		key = order[1:]
	}
	if is(carried, order) || is(Right, order) {
		p.countRight(p.isCopy)
		p.right.set(key, value)
		p.open, p.isCopy, p.matched = false, is(carried, order), false
		return nil
	}
	if !p.right.found || !Matches(key, order, p.right.key) {
		p.open = false
		return emit(key, leftOrder, value)
	}
	if !p.open {
		if err := emit(p.right.key, rightOrder, p.right.value); err != nil {
			return err
		}
		p.open, p.matched = true, true
	}
	return emit(p.right.key, leftOrder, value)
}

// Finish follows the range's last record. Later ranges may have a copy of its last right one.
func (p *Pairer) Finish() { p.countRight(true) }

func (p *Pairer) countRight(shared bool) {
	switch {
	case !p.matched:
	case shared:
		p.Rights.Share(lookup.Hash(p.right.key), 1)
	default:
		p.Rights.Matched++
	}
}
