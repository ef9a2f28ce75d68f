package collect

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

// A keyID identifies a key and order in a hashTable. A short key with no order is stored in it inline, with its length plus one in the
// last byte. For any other, the three words are a hash, the offset of a copy in the table's arena, and longID.
type keyID struct{ a, b, c uint64 }

const (
	shortKey = 23
	longID   = 0xff << 56
)

// A slot is empty while its keyID's last word is zero.
type slot struct {
	keyID
	value int64
}

const slotSize = int(unsafe.Sizeof(slot{}))

// A keyLookup is a decoded record that is about to be looked up in a hashTable. Its home is the first slot to try.
type keyLookup struct {
	keyID
	home           uint32
	at, value, end uint32 // where in the batch the record and its value begin, and where it ends
}

// A hashTable finds the slot of each distinct key and order, by open addressing. It takes records
// a stride at a time, so that the cache misses of their slots overlap. BenchmarkCollect
// measures it.
type hashTable struct {
	bytes   []byte
	memory  []slot // the same memory as bytes
	slots   []slot // a power of two of them, at the start of memory
	taken   int
	arena   []byte
	guard   *tieGuard // or nil
	lookups [stride]keyLookup
}

// keyMasks[n] masks three little-endian words down to their first n bytes.
var keyMasks = func() (masks [32]keyID) {
	for n := range shortKey + 1 {
		var b [24]byte
		copy(b[:n], bytes.Repeat([]byte{0xff}, n))
		masks[n] = idAt(&b)
	}
	return masks
}()

func idAt(b *[24]byte) keyID {
	return keyID{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), binary.LittleEndian.Uint64(b[16:])}
}

// The seed is random, because with a fixed one an input could be made of colliding keys. No result depends on which slot a key gets.
var (
	seed  = maphash.MakeSeed()
	salts = keyID{maphash.String(seed, "a"), maphash.String(seed, "b"), maphash.String(seed, "c")}
)

func (n keyID) hash() uint32 {
	hi, lo := bits.Mul64(n.a^salts.a, n.b^salts.b)
	hi, lo = bits.Mul64(hi^lo, n.c^salts.c)
	return uint32(hi ^ lo)
}

// newHashTable starts with about the wanted number of slots, since a small table is quicker to clear and to walk.
func newHashTable(memory []byte, wanted int) *hashTable {
	const mostSlots = 2 << 20 // more slots would only cause more cache misses
	slots := min(1<<(bits.Len(uint(len(memory)*7/8/slotSize))-1), mostSlots)
	t := &hashTable{bytes: memory, memory: view[slot](memory)[:slots], arena: memory[slots*slotSize:][: 0 : len(memory)-slots*slotSize]}
	t.resize(wanted)
	return t
}

// resize empties the table.
func (t *hashTable) resize(slots int) {
	t.slots = t.memory[:min(1<<bits.Len(uint(max(slots, 16)-1)), len(t.memory))]
	clear(t.slots)
	t.taken, t.arena = 0, t.arena[:0]
	if t.guard != nil {
		t.guard.reset(len(t.slots))
	}
}

// prepare decodes a stride of records from batch[at].
func (t *hashTable) prepare(batch []byte, at int) ([]keyLookup, error) {
	var others [stride]uint32 // where the slots of the records that are not short lie
	left, n := stride, 0
	for {
		left, at = decodeShort(t.lookups[stride-left:], batch, at, t.slots)
		if left == 0 || at == len(batch) {
			break
		}
		p := &t.lookups[stride-left]
		at = p.set(batch, at, uint32(len(t.slots)-1))
		if at == 0 {
			return nil, wire.ErrMalformed
		}
		others[n], n, left = p.home*uint32(slotSize), n+1, left-1
	}
	prefetch(t.bytes, others[:n])
	return t.lookups[:stride-left], nil
}

// decodeShortPortably fills lookups from batch[at] for as long as the records have a short key, no order
// and a short value, and fetches their slots. It returns how many lookups are left, and where it stopped.
func decodeShortPortably(lookups []keyLookup, batch []byte, at int, slots []slot) (left, next int) {
	n, mask := 0, uint32(len(slots)-1)
	for ; n < len(lookups) && at+3+24 <= len(batch); n++ {
		record := (*[3 + 24]byte)(batch[at:])
		keyLength, valueLength := record[0], record[2]
		value := at + 3 + int(keyLength)
		end := value + int(valueLength)
		if keyLength > shortKey || record[1] != 0 || valueLength >= 0x80 || end > len(batch) {
			break
		}
		key, kept := idAt((*[24]byte)(record[3:])), &keyMasks[keyLength&31]
		key = keyID{key.a & kept.a, key.b & kept.b, key.c&kept.c | uint64(keyLength+1)<<56}
		lookups[n] = keyLookup{key, key.hash() & mask, uint32(at), uint32(value), uint32(end)}
		at = end
	}
	var sum uint64
	for i := range lookups[:n] {
		sum += slots[lookups[i].home].c
	}
	runtime.KeepAlive(sum)
	return len(lookups) - n, at
}

// set is the general case of prepare. It returns where the record ends, or 0 if it is malformed.
func (p *keyLookup) set(batch []byte, at int, mask uint32) int {
	s := wire.Cut(batch, at)
	if !s.Valid() {
		return 0
	}
	if length := s.Order - s.Key; length <= shortKey && s.Order == s.Value {
		var spelled [24]byte
		copy(spelled[:], batch[s.Key:s.Order])
		spelled[shortKey] = byte(length + 1)
		p.keyID = idAt(&spelled)
	} else {
		p.keyID = keyID{a: maphash.Bytes(seed, batch[s.Key:s.Value]), c: longID}
	}
	p.home, p.at, p.value, p.end = p.hash()&mask, uint32(at), uint32(s.Value), uint32(s.End)
	return s.End
}

// find returns the lookup's slot and whether it is new, or nil if there is no room for a new one.
func (t *hashTable) find(p *keyLookup, batch []byte) (s *slot, isNew bool) {
	for i := int(p.home); ; i = (i + 1) & (len(t.slots) - 1) {
		s = &t.slots[i]
		if s.c == 0 {
			break
		}
		if s.a == p.a && s.c == p.c && (p.c != longID && s.b == p.b || p.c == longID && t.holds(s, batch, p)) {
			return s, false
		}
	}
	if t.taken >= len(t.slots)/8*5 || t.guard != nil && !t.guard.admit(batch, int(p.at)) {
		return nil, false
	}
	if p.c == longID {
		span := wire.Cut(batch, int(p.at))
		if !span.Valid() || len(t.arena)+wire.MaxHeader+span.Value-span.Key > cap(t.arena) {
			return nil, false
		}
		key, order, _ := span.Fields(batch)
		p.b = uint64(len(t.arena))
		t.arena = wire.Append(t.arena, key, order, nil)
	}
	s.keyID = p.keyID
	t.taken++
	return s, true
}

func (t *hashTable) holds(s *slot, batch []byte, p *keyLookup) bool {
	key, order := t.key(s)
	wantKey, wantOrder, _ := wire.Cut(batch, int(p.at)).Fields(batch)
	return bytes.Equal(key, wantKey) && bytes.Equal(order, wantOrder)
}

// key returns the key and order of a slot that is taken.
func (t *hashTable) key(s *slot) (key, order []byte) {
	if s.c == longID {
		key, order, _ = wire.Cut(t.arena, int(s.b)).Fields(t.arena)
		return key, order
	}
	// Every system that mrt runs on is little-endian.
	return (*[24]byte)(unsafe.Pointer(s))[:s.c>>56-1], nil
}

// each visits the slots that are taken.
func (t *hashTable) each(visit func(*slot) error) error {
	for start := 0; start < len(t.slots); start += stride {
		// Listing the taken slots first avoids an unpredictable branch for each slot.
		var taken [stride]uint8
		window, n := t.slots[start:min(start+stride, len(t.slots))], 0
		for i := range window {
			taken[n%stride] = uint8(i)
			n += int((window[i].c>>56 + 0xff) >> 8)
		}
		for _, i := range taken[:n] {
			if err := visit(&window[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
