package merge

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// A packedKey stands for a run's current record as one 256-bit number: 15 bytes of the key and its length, 8 bytes of the order and
// its length, and the run's rank, which keeps equal records in input order. Most comparisons then need no branch.
type packedKey struct{ key0, key1, order, rest uint64 }

// partial in packedKey.rest marks a record that is too long to be packed whole.
const partial = 1 << 31

// A Source yields the sorted batches of one run, and then nil. Each has [batches.Slack] bytes of capacity past its end.
type Source func() ([]byte, error)

type cursor struct {
	next  Source
	batch []byte
	start int
	span  wire.RecordOffsets
}

// A loserTree is a tournament whose nodes hold the loser of their match. BenchmarkMerge measures it.
type loserTree struct {
	cursors []cursor
	keys    []packedKey
	losers  []int
}

// Sorted merges sources into out by key, then order, then the sources' rank.
func Sorted(sources []Source, out *batches.Builder) error {
	k := len(sources)
	if k == 0 {
		return nil
	}
	t := loserTree{make([]cursor, k), make([]packedKey, k), make([]int, k)}
	for i, next := range sources {
		t.cursors[i].next = next
		if err := t.advance(i); err != nil {
			return err
		}
	}
	for winner := t.build(1); ; winner = t.replay(winner) {
		c := &t.cursors[winner]
		if c.batch == nil {
			return out.Flush()
		}
		packed, span := t.keys[winner], c.span
		if err := t.emit(winner, out); err != nil {
			return err
		}
		// If the winner's next record has the same key and order, it wins too, so all such records are copied
		// without replaying the tree.
		if t.keys[winner] == packed && c.batch != nil && c.start > 0 && c.sameKeyAndOrder(span, c.span) {
			c.takeEquals()
			if err := t.emit(winner, out); err != nil {
				return err
			}
		}
	}
}

func (t *loserTree) emit(i int, out *batches.Builder) error {
	c := &t.cursors[i]
	if err := out.Add(c.batch[c.start:c.span.End]); err != nil {
		return err
	}
	return t.advance(i)
}

func (c *cursor) sameKeyAndOrder(a, b wire.RecordOffsets) bool {
	return a.Order-a.Key == b.Order-b.Key && string(c.batch[a.Key:a.Value]) == string(c.batch[b.Key:b.Value])
}

// takeEquals extends the cursor over the short records after it that have its key and its order.
func (c *cursor) takeEquals() {
	const most = batches.Size / 16 // so that a batch is still nearly filled
	for c.span.End-c.start < most {
		next := wire.CutShort(c.batch, c.span.End)
		if !next.Valid() || !c.sameKeyAndOrder(c.span, next) {
			return
		}
		c.span.End = next.End
	}
}

func (t *loserTree) advance(i int) (err error) {
	c := &t.cursors[i]
	c.start = c.span.End
	if c.start >= len(c.batch) {
		c.batch, err = c.next()
		if c.batch == nil {
			t.keys[i] = packedKey{math.MaxUint64, math.MaxUint64, 0, uint64(i)}
			return err
		}
		c.start = 0
	}
	s := wire.CutShort(c.batch, c.start)
	if !s.Valid() {
		s = wire.Cut(c.batch, c.start)
		if !s.Valid() {
			return wire.ErrMalformed
		}
	}
	c.span = s
	h, keyLength := &t.keys[i], s.Order-s.Key
	h.key0 = word(c.batch, s.Key, keyLength)
	h.key1 = word(c.batch, s.Key+8, max(keyLength, 8)-8)&^0xff | uint64(min(keyLength, 16))
	if keyLength > 15 {
		h.order, h.rest = word(c.batch, s.Key+15, keyLength-15), partial|uint64(i)
		return nil
	}
	orderLength := s.Value - s.Order
	h.order, h.rest = word(c.batch, s.Order, orderLength), uint64(min(orderLength, 9))<<32|uint64(i)
	if orderLength > 8 {
		h.rest |= partial
	}
	return nil
}

func (t *loserTree) build(node int) (winner int) {
	if node >= len(t.keys) {
		return node - len(t.keys)
	}
	winner, loser := t.build(2*node), t.build(2*node+1)
	if t.beats(loser, winner) == 1 {
		winner, loser = loser, winner
	}
	t.losers[node] = loser
	return winner
}

// replay plays the matches on the way up from a run whose record has changed.
func (t *loserTree) replay(winner int) int {
	keys, losers := t.keys, t.losers
	// The winner's key stays in registers, so that no match has to wait for a load that depends on the match before.
	b := keys[winner]
	for node := (winner + len(keys)) >> 1; node > 0; node >>= 1 {
		other := losers[node]
		a := &keys[other]
		_, less := bits.Sub64(a.rest, b.rest, 0)
		_, less = bits.Sub64(a.order, b.order, less)
		_, less = bits.Sub64(a.key1, b.key1, less)
		_, less = bits.Sub64(a.key0, b.key0, less)
		if a.rest&b.rest&partial != 0 && a.key0 == b.key0 && a.key1 == b.key1 && a.order == b.order {
			less = t.beats(other, winner)
		}
		mask := -less
		swap := (other ^ winner) & int(mask)
		losers[node], winner = other^swap, winner^swap
		b = packedKey{b.key0 ^ (a.key0^b.key0)&mask, b.key1 ^ (a.key1^b.key1)&mask, b.order ^ (a.order^b.order)&mask, b.rest ^ (a.rest^b.rest)&mask}
	}
	return winner
}

// beats compares whole records, and returns 1 if run i's goes before run j's.
func (t *loserTree) beats(i, j int) uint64 {
	a, b := &t.cursors[i], &t.cursors[j]
	var order int
	if a.batch == nil || b.batch == nil {
		order = len(b.batch) - len(a.batch)
	} else if order = bytes.Compare(a.batch[a.span.Key:a.span.Order], b.batch[b.span.Key:b.span.Order]); order == 0 {
		order = bytes.Compare(a.batch[a.span.Order:a.span.Value], b.batch[b.span.Order:b.span.Value])
	}
	return uint64(cmp.Or(order, i-j)) >> 63
}
