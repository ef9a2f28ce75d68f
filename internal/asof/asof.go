// Package asof is the layout of an as-of join's records, and the two passes that let a shuffle by ranges join them.
//
// A record's key is the join's key followed by the time. Both are encoded so that their bytes sort as their values do, and so that
// no encoding is a prefix of another. A left record's key ends in one more byte, of any value. It therefore sorts after the right
// records of the same time, and the left rows of one moment can be shared among tasks.
//
// A record's order is a [Kind], followed by the length of the join's key as a uvarint.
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
	// carried marks a copy of a right record that is placed at the start of a later range. The rest of its order is the original's key.
	carried Kind = iota
	Right
	Left
	// NullLeft is a left record whose key or time is nil.
	NullLeft
)

// AppendOrder appends the order of a record whose key starts with a join key of keyLength bytes.
func AppendOrder(b []byte, kind Kind, keyLength int) []byte {
	return binary.AppendUvarint(append(b, byte(kind)), uint64(keyLength))
}

func is(kind Kind, order []byte) bool { return len(order) > 0 && Kind(order[0]) == kind }

func joinKey(key, order []byte) []byte {
	length, _ := binary.Uvarint(order[1:])
	return key[:min(length, uint64(len(key)))]
}

// Matches reports whether a left record has the same join key as rightKey, which is the key of the last right record before it.
func Matches(key, order, rightKey []byte) bool {
	return is(Left, order) && bytes.HasPrefix(rightKey, joinKey(key, order))
}

// An Emit takes a record, which is valid only during the call.
type Emit = func(key, order, value []byte) error

// A rightCopy is a right record in memory of its own.
type rightCopy struct {
	key, value []byte
	keyLength  int // the length of the join's key at the start of key
	found      bool
}

func (k *rightCopy) set(key, value []byte) {
	k.key, k.value, k.found = append(k.key[:0], key...), append(k.value[:0], value...), true
}

// A Carrier watches a map task's records. A left row's match may lie in an earlier range, so each range
// that begins inside a join's key gets a copy of the task's last right record before it.
type Carrier struct {
	boundaries [][]byte
	last       []rightCopy // for each boundary, the last right record of the range that ends there
}

// NewCarrier returns a Carrier for the ranges between some sorted boundaries.
func NewCarrier(boundaries [][]byte) *Carrier {
	boundaries = slices.CompactFunc(slices.Clone(boundaries), bytes.Equal)
	return &Carrier{boundaries, make([]rightCopy, len(boundaries))}
}

// Note is called with each record of the task, and remembers the last right record before each boundary.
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
	var last rightCopy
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

	right rightCopy
	open  bool // the latest group is that of the right record
	// isCopy says that the right record was carried here from an earlier range, and matched says that a left record has matched it.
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

// Finish must be called after the range's last record. It counts the last right record as shared, since later ranges may have a copy of it.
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
