package lookup

import (
	"bytes"
	"runtime"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/internal/wire"
)

// A KeySet tells new keys from repeated ones, in about the memory of a table of them. Its zero value is empty.
type KeySet struct {
	slots  []uint32 // offsets in keys; the length is a power of two, and at most three quarters are in use
	tags   []byte   // for each slot, a byte of the hash that is never 0, or 0 if the slot is empty
	keys   []byte   // the keys, as a batch of records
	count  int
	spans  []wire.RecordOffsets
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
	var sum byte
	for _, hash := range s.hashes { // reading all tags first makes their cache misses overlap
		sum += s.tags[hash&uint64(len(s.tags)-1)]
	}
	runtime.KeepAlive(sum)
	for i, span := range s.spans {
		key := batch[span.Key:span.Order]
		slot := s.find(key, s.hashes[i])
		if s.tags[slot] != 0 {
			continue
		}
		s.slots[slot], s.tags[slot] = uint32(len(s.keys)), tagOf(s.hashes[i])
		s.keys, s.count = wire.Append(hugepages.Grow(s.keys, wire.MaxHeader+len(key)), key, nil, nil), s.count+1
		if err := fresh(key); err != nil {
			return err
		}
	}
	return nil
}

func tagOf(hash uint64) byte { return byte(hash>>56) | 1 }

// find returns a key's slot, or the empty one where it belongs.
func (s *KeySet) find(key []byte, hash uint64) uint64 {
	mask := uint64(len(s.slots) - 1)
	slot := hash & mask
	for ; s.tags[slot] != 0; slot = (slot + 1) & mask {
		if s.tags[slot] != tagOf(hash) {
			continue
		}
		if held := wire.Cut(s.keys, int(s.slots[slot])); bytes.Equal(s.keys[held.Key:held.Order], key) {
			break
		}
	}
	return slot
}

func (s *KeySet) reserve(keys int) {
	size := max(len(s.slots), 1024)
	for 4*keys > 3*size {
		size *= 2
	}
	if size == len(s.slots) {
		return
	}
	s.slots, s.tags = make([]uint32, size), make([]byte, size)
	for at := 0; at < len(s.keys); {
		span := wire.Cut(s.keys, at)
		key := s.keys[span.Key:span.Order]
		hash := Hash(key)
		slot := s.find(key, hash)
		s.slots[slot], s.tags[slot], at = uint32(at), tagOf(hash), span.End
	}
}

// Release empties the set, and returns how many bytes it held.
func (s *KeySet) Release() (size int) {
	size, *s = 5*len(s.slots)+cap(s.keys), KeySet{}
	return size
}
