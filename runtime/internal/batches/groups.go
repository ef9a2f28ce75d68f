package batches

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/mrt/mrt/internal/wire"
)

// Groups walks the records of a sorted stream, and tells where each group of equal keys begins.
// A group may go on from one batch to the next. The zero value is ready for a stream:
//
//	g.Begin(batch)
//	for g.Next() {
//		key, order, value := g.Fields()
//		if g.First { ... }
//	}
//	return g.Err()
type Groups struct {
	// ByOrder makes a change of order begin a group too.
	ByOrder bool
	// HashLongKeys saves memory: between batches, a key longer than [Size] is kept as its hash, and Previous does not return it.
	HashLongKeys bool

	// First says that the current record begins a group.
	First bool
	// At is where the current record begins in its batch.
	At int

	batch      []byte
	span       wire.RecordOffsets
	open       bool   // a record came before the current one
	key, order []byte // those of the previous record's group; they point into the batch, or into kept between batches
	kept       []byte
	hashed     bool // kept holds the key's hash
	malformed  bool
}

// Begin moves to just before the first record of the stream's next batch.
func (g *Groups) Begin(batch []byte) {
	g.batch, g.span, g.At = batch, wire.RecordOffsets{}, 0
	if !g.hashed || len(batch) == 0 {
		return
	}
	key, _, _ := wire.Cut(batch, 0).Fields(batch)
	hash := sha256.Sum256(key)
	g.open = g.open && bytes.HasPrefix(g.kept, hash[:])
	g.key, g.hashed = key, false
}

// Next moves to the next record. It returns false at the end of the batch, and at a malformed record.
func (g *Groups) Next() bool {
	batch, at := g.batch, g.span.End
	if g.First {
		g.open, g.key = true, batch[g.span.Key:g.span.Order]
		if g.ByOrder {
			g.order = batch[g.span.Order:g.span.Value]
		}
	}
	g.At = at
	s := wire.CutShort(batch, at)
	if !s.Valid() {
		if at < len(batch) {
			s = wire.Cut(batch, at)
		}
		if !s.Valid() {
			g.endBatch()
			return false
		}
	}
	g.span = s
	// Most keys are short, and comparing them as words spares a call.
	key, last := batch[s.Key:s.Order], g.key
	switch n := len(key); {
	case n != len(last) || !g.open:
		g.First = true
	case n <= 8 && cap(key) >= 8 && cap(last) >= 8:
		g.First = (word(key[:8])^word(last[:8]))<<uint(64-8*n) != 0
	case n >= 8 && n <= 16:
		g.First = (word(key)^word(last))|(word(key[n-8:])^word(last[n-8:])) != 0
	default:
		g.First = !bytes.Equal(key, last)
	}
	if g.ByOrder && (s.Value-s.Order)|len(g.order) != 0 && !g.First {
		g.First = !bytes.Equal(batch[s.Order:s.Value], g.order)
	}
	return true
}

// AppendRest is a fast path for long groups. It moves past the short records that continue the current group, and appends them
// to a batch without their keys, for as long as the batch stays under size. It may stop early, and returns how many records it
// took. The current record must not be the first of its group.
func (g *Groups) AppendRest(to []byte, size int) (longer []byte, records int64) {
	const width = 32
	batch, s, key := g.batch, g.span, g.key
	if g.ByOrder || len(key) > 16 || s.Key+16 > len(batch) {
		return to, 0
	}
	mask0, mask1 := uint64(1)<<(8*len(key))-1, uint64(1)<<(8*max(len(key)-8, 0))-1
	key0, key1 := word(batch[s.Key:]), word(batch[s.Key+8:])
	at, used, room := s.End, len(to), to[:min(size, cap(to))]
	for ; at+3+16+width <= len(batch) && used+wire.MaxHeader+width <= len(room); records++ {
		from := (*[3 + 16 + width]byte)(batch[at:])
		rest := int(from[1]) + int(from[2])
		if int(from[0]) != len(key) || rest > width || (word(from[3:])^key0)&mask0|(word(from[11:])^key1)&mask1 != 0 {
			break
		}
		record, fields := (*[3 + width]byte)(room[used:]), (*[width]byte)(from[3+len(key):])
		record[0], record[1], record[2] = 0, from[1], from[2]
		*(*[16]byte)(record[3:]), *(*[16]byte)(record[19:]) = [16]byte(fields[:]), [16]byte(fields[16:])
		g.At, at, used = at, at+3+len(key)+rest, used+3+rest
	}
	if records > 0 {
		g.span = wire.CutShort(batch, g.At)
	}
	return to[:used], records
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// endBatch copies the last group's key and order, because the batch's owner will reuse it.
func (g *Groups) endBatch() {
	g.First, g.malformed, g.batch = false, g.At < len(g.batch), nil
	if g.hashed {
		return
	}
	key := g.key
	if g.HashLongKeys && len(key) > Size {
		hash := sha256.Sum256(key)
		key, g.hashed = hash[:], true
	}
	g.kept = append(append(g.kept[:0], key...), g.order...)
	g.key, g.order = g.kept[:len(key)], g.kept[len(key):]
}

// Err returns an error if Next stopped at a malformed record, and not at the end of the batch.
func (g *Groups) Err() error {
	if g.malformed {
		return wire.ErrMalformed
	}
	return nil
}

// Span returns where the current record's fields lie in its batch.
func (g *Groups) Span() wire.RecordOffsets { return g.span }

// Fields returns the current record's fields, which point into its batch.
func (g *Groups) Fields() (key, order, value []byte) { return g.span.Fields(g.batch) }

// Previous returns the key of the record before the current one or, after a batch, of the last one.
// It returns that record's order only with ByOrder.
func (g *Groups) Previous() (key, order []byte) { return g.key, g.order }

// Reset ends the last group, between two batches, so that the next record begins one whatever its key.
func (g *Groups) Reset() { g.open = false }
