package flow

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"unsafe"
)

// A table finds the aggregate of a key's bytes, by open addressing. BenchmarkStations measures it.
type table[S any] struct {
	slots   []slot // a power of two of them, at most half taken
	entries []entry[S]
	keys    []byte
}

type slot struct {
	hash   uint32
	number uint32 // of its entry, from 1
}

// An entry keeps the ends of its key, which for most keys are all of it.
type entry[S any] struct {
	head, tail uint64
	at, length uint32 // in keys
	state      S
}

// A fixed seed would let an input be made of colliding keys. No result depends on where a key lies.
var (
	seed         = maphash.MakeSeed()
	salt1, salt2 = maphash.String(seed, "1"), maphash.String(seed, "2")
)

const (
	leastSlots = 16
	shortKey   = 16 // its two ends cover it
)

func newTable[S any]() *table[S] { return &table[S]{slots: make([]slot, leastSlots)} }

// ends returns a key's first and last bytes. With its length, they tell a short key from any other.
func ends(key []byte) (head, tail uint64) {
	n := len(key)
	switch {
	case n > shortKey:
		return maphash.Bytes(seed, key), 0
	case n >= 4:
		// Four loads cover any of these lengths, so no branch depends on it.
		inner := min(n>>3, 1) << 2
		le := binary.LittleEndian
		return uint64(le.Uint32(key))<<32 | uint64(le.Uint32(key[inner:])), uint64(le.Uint32(key[n-4:]))<<32 | uint64(le.Uint32(key[n-4-inner:]))
	case n > 0:
		return uint64(key[0])<<16 | uint64(key[n/2])<<8 | uint64(key[n-1]), 0
	}
	return 0, 0
}

// state returns a key's aggregate, which is valid until the next call.
func (t *table[S]) state(key []byte) *S {
	head, tail := ends(key)
	high, low := bits.Mul64(head^salt1, tail^salt2^uint64(len(key)))
	hash, mask := uint32((high^low)*0x9e3779b97f4a7c15>>32), uint32(len(t.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &t.slots[i]
		if s.number == 0 {
			return t.add(s, hash, key)
		}
		if s.hash != hash {
			continue
		}
		e := &t.entries[s.number-1]
		if e.head == head && e.tail == tail && int(e.length) == len(key) && (len(key) <= shortKey || bytes.Equal(t.keyOf(e), key)) {
			return &e.state
		}
	}
}

func (t *table[S]) keyOf(e *entry[S]) []byte { return t.keys[e.at:][:e.length] }

func (t *table[S]) add(s *slot, hash uint32, key []byte) *S {
	head, tail := ends(key)
	t.entries = append(t.entries, entry[S]{head: head, tail: tail, at: uint32(len(t.keys)), length: uint32(len(key))})
	t.keys = append(t.keys, key...)
	*s = slot{hash, uint32(len(t.entries))}
	// A small table can afford to be sparse, and then seldom needs a second probe.
	if n := len(t.entries); 2*n > len(t.slots) || n > 8 && n < 1024 && 8*n > len(t.slots) {
		t.grow()
	}
	return &t.entries[len(t.entries)-1].state
}

func (t *table[S]) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.number == 0 {
			continue
		}
		i := s.hash & mask
		for t.slots[i].number != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = s
	}
}

// all yields the keys and their aggregates in the order of their arrival.
func (t *table[S]) all(yield func([]byte, *S) bool) {
	for i := range t.entries {
		if e := &t.entries[i]; !yield(t.keyOf(e), &e.state) {
			return
		}
	}
}

// size returns the bytes that the entries need, apart from what their aggregates point to.
func (t *table[S]) size() int {
	return len(t.entries)*int(unsafe.Sizeof(entry[S]{})+4*unsafe.Sizeof(slot{})) + len(t.keys)
}

// clear keeps the memory, unless clearing it would take far longer than filling it did.
func (t *table[S]) clear() {
	if len(t.entries) == 0 {
		return
	}
	if len(t.slots) > 64*len(t.entries) {
		*t = *newTable[S]()
	}
	clear(t.slots)
	clear(t.entries)
	t.entries, t.keys = t.entries[:0], t.keys[:0]
}
