package lookup

import (
	"bytes"
	"runtime"

	"github.com/mrt/mrt/internal/wire"
)

// A KeySet tells new keys from repeated ones, in about the memory of a table of them. Its zero value is empty.
type KeySet struct {
	slots  []uint32 // a power of two of them, at most three quarters taken: a place in keys, from 1
	keys   []byte   // a batch
	count  int
	spans  []wire.Span
	hashes []uint64
}

// AddAll adds the keys of a batch, and calls fresh with each that is new.
func (s *KeySet) AddAll(batch []byte, fresh func(key []byte) error) error {
	s.spans, s.hashes = s.spans[:0], s.hashes[:0]
	for at := 0; at < len(batch); {
		span := wire.Cut(batch, at)
		if !span.Valid() {
			return wire.ErrMalformed
		}
		s.spans, s.hashes, at = append(s.spans, span), append(s.hashes, Hash(batch[span.Key:span.Order])), span.End
	}
	s.reserve(s.count + len(s.spans))
	var sum uint32
	for _, hash := range s.hashes { // so that the cache misses overlap
		sum += s.slots[hash&uint64(len(s.slots)-1)]
	}
	runtime.KeepAlive(sum)
	for i, span := range s.spans {
		key := batch[span.Key:span.Order]
		slot := s.find(key, s.hashes[i])
		if *slot != 0 {
			continue
		}
		*slot, s.keys, s.count = uint32(len(s.keys)+1), wire.Append(s.keys, key, nil, nil), s.count+1
		if err := fresh(key); err != nil {
			return err
		}
	}
	return nil
}

// find returns a key's slot, or the empty one where it belongs.
func (s *KeySet) find(key []byte, hash uint64) *uint32 {
	for mask := uint64(len(s.slots) - 1); ; hash++ {
		slot := &s.slots[hash&mask]
		if *slot == 0 {
			return slot
		}
		if held := wire.Cut(s.keys, int(*slot-1)); bytes.Equal(s.keys[held.Key:held.Order], key) {
			return slot
		}
	}
}

func (s *KeySet) reserve(keys int) {
	size := max(len(s.slots), 1024)
	for 4*keys > 3*size {
		size *= 2
	}
	if size == len(s.slots) {
		return
	}
	s.slots = make([]uint32, size)
	for at := 0; at < len(s.keys); {
		span := wire.Cut(s.keys, at)
		slot := Hash(s.keys[span.Key:span.Order]) & uint64(size-1)
		for s.slots[slot] != 0 {
			slot = (slot + 1) & uint64(size-1)
		}
		s.slots[slot], at = uint32(at+1), span.End
	}
}

// Release empties the set, and returns how many bytes it held.
func (s *KeySet) Release() (size int) {
	size, *s = 4*len(s.slots)+cap(s.keys), KeySet{}
	return size
}
