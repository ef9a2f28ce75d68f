package flow

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/hugepages"
)

// A keyIndex is a hash table with open addressing that numbers keys in the order of their arrival. BenchmarkStations
// measures it.
type keyIndex struct {
	// The number of slots is a power of two, and at most half are in use. A used slot holds an entry's index plus one
	// in its low bits, and the high bits of the key's hash above that.
	slots   []uint32
	entries []indexEntry
	keys    []byte
	mixed   bool // some key is not eight bytes long
	lookups [256]struct {
		keyWords
		hashed uint32
	}
}

// An indexEntry holds enough of its key to compare most keys without reading keyIndex.keys.
type indexEntry struct {
	keyWords
	at, length uint32 // where the key lies in keyIndex.keys
}

// keyWords are a key's first and last bytes. Together with its length, they identify a key of up to shortKey bytes. For
// a longer key they hold its hash.
type keyWords struct{ a, b, c, d uint64 }

// The seed is random, since a fixed one would let an input be made of colliding keys. No result depends on which slot a
// key has.
var (
	seed  = maphash.MakeSeed()
	salts = keyWords{a: maphash.String(seed, "a"), b: maphash.String(seed, "b"), d: maphash.String(seed, "d")}
)

const (
	leastSlots = 16
	shortKey   = 32 // the longest key that keyWords hold entirely
)

func (id keyWords) hash(length int) uint32 {
	hash := mix(id.a^salts.a, id.b^salts.b^uint64(length))
	if length > 16 {
		hash = mix(hash^id.c, id.d^salts.d)
	}
	return uint32(hash * 0x9e3779b97f4a7c15 >> 32)
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func wordsOf(key string) keyWords {
	switch n := len(key); {
	case n > shortKey:
		return keyWords{a: maphash.String(seed, key)}
	case n > 16:
		return keyWords{load64(key, 0), load64(key, 8), load64(key, n-16), load64(key, n-8)}
	case n >= 4:
		return keyWords{a: firstWord(key), b: lastWord(key)}
	case n > 0:
		return keyWords{a: uint64(key[0])<<16 | uint64(key[n/2])<<8 | uint64(key[n-1])}
	}
	return keyWords{}
}

// firstWord and lastWord together cover a key of any length from 4 to 16, with no branch on the length.

func firstWord(key string) uint64 { return load32(key, 0)<<32 | load32(key, (len(key)+8)>>4<<2) }

func lastWord(key string) uint64 {
	return load32(key, len(key)-4)<<32 | load32(key, len(key)-4-(len(key)+8)>>4<<2)
}

// findAll returns the number of each key, reusing the memory of numbers. It adds the keys that are new.
func (x *keyIndex) findAll(numbers []int32, keys []string) []int32 {
	numbers = slices.Grow(numbers[:0], len(keys))[:len(keys)]
	if x.size() > cacheSize {
		for start := 0; start < len(keys); start += len(x.lookups) {
			x.findInLarge(numbers[start:], keys[start:min(start+len(x.lookups), len(keys))])
		}
		return numbers
	}
	for i := 0; i < len(keys); i++ {
		i += x.findInFirstSlots(numbers[i:], keys[i:])
		if i < len(keys) {
			numbers[i] = int32(x.find(keys[i]))
		}
	}
	return numbers
}

// findInLarge is findAll for a table that exceeds the cache. It takes one pass to prefetch the slots and one for the
// entries, so that the misses overlap.
func (x *keyIndex) findInLarge(numbers []int32, keys []string) {
	slots, mask, lookups := x.slots, uint32(len(x.slots)-1), x.lookups[:len(keys)]
	numbers = numbers[:len(keys)]
	for i, key := range keys {
		a := &lookups[i]
		if n := len(key); uint(n-4) <= 12 {
			a.a, a.b, a.c, a.d = firstWord(key), lastWord(key), 0, 0
		} else {
			a.keyWords = wordsOf(key)
		}
		a.hashed = a.hash(len(key))
		numbers[i] = int32(a.hashed & mask)
	}
	touchEach(slots, numbers)
	for i := range lookups {
		hash := lookups[i].hashed
		at := hash & mask
		for slots[at] != 0 && (slots[at]^hash)&^mask != 0 {
			at = (at + 1) & mask
		}
		numbers[i] = max(int32(slots[at]&mask)-1, 0)
	}
	if !x.mixed { // compare the keys themselves, which take a fifth of the memory of the entries
		words := unsafe.Slice((*[8]byte)(x.keys), len(x.entries))
		touchEach(words, numbers)
		for i, key := range keys {
			if len(key) != 8 || binary.LittleEndian.Uint64(words[numbers[i]][:]) != load64(key, 0) {
				numbers[i] = int32(x.findByWords(lookups[i].keyWords, key))
			}
		}
		return
	}
	touchEach(x.entries, numbers)
	for i, key := range keys {
		a, e := &lookups[i], &x.entries[numbers[i]]
		if (e.a^a.a)|(e.b^a.b)|(e.c^a.c)|(e.d^a.d)|uint64(e.length^uint32(len(key))) != 0 || len(key) > shortKey {
			numbers[i] = int32(x.findByWords(a.keyWords, key))
		}
	}
}

// findInFirstSlots looks keys up until one is long, or is not in the first slot of its probe sequence. It returns how
// many it has found. It makes no call, so that its variables stay in registers.
func (x *keyIndex) findInFirstSlots(numbers []int32, keys []string) int {
	slots, entries, mask := x.slots, x.entries, uint32(len(x.slots)-1)
	numbers = numbers[:len(keys)]
	for i, key := range keys {
		var id keyWords
		n := len(key)
		if uint(n-4) <= 12 {
			id.a, id.b = firstWord(key), lastWord(key)
		} else if uint(n-17) < shortKey-16 {
			id = keyWords{load64(key, 0), load64(key, 8), load64(key, n-16), load64(key, n-8)}
		} else if uint(n-1) < 3 {
			id.a = uint64(key[0])<<16 | uint64(key[n/2])<<8 | uint64(key[n-1])
		} else {
			return i
		}
		hash := id.hash(n)
		slot := slots[hash&mask]
		number := uint(slot&mask) - 1
		if (slot^hash)&^mask != 0 || number >= uint(len(entries)) {
			return i
		}
		if e := &entries[number]; (e.a^id.a)|(e.b^id.b)|(e.c^id.c)|(e.d^id.d)|uint64(e.length^uint32(n)) != 0 {
			return i
		}
		numbers[i] = int32(number)
	}
	return len(keys)
}

func (x *keyIndex) find(key string) int { return x.findByWords(wordsOf(key), key) }

func (x *keyIndex) findByWords(id keyWords, key string) int {
	hash, mask := id.hash(len(key)), uint32(len(x.slots)-1)
	for i := hash & mask; x.slots[i] != 0; i = (i + 1) & mask {
		if s := x.slots[i]; (s^hash)&^mask == 0 {
			number := int(s&mask) - 1
			if e := &x.entries[number]; e.keyWords == id && int(e.length) == len(key) && (len(key) <= shortKey || string(x.key(number)) == key) {
				return number
			}
		}
	}
	return x.add(id, key)
}

// load32 and load64 do not check bounds, since that would double the work of finding a key.

func load32(key string, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(key)), at))[:]))
}

func load64(key string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(key)), at))[:])
}

func (x *keyIndex) key(number int) []byte {
	e := &x.entries[number]
	return x.keys[e.at:][:e.length]
}

func (x *keyIndex) add(id keyWords, key string) int {
	x.entries, x.keys = hugepages.Grow(x.entries, 1), hugepages.Grow(x.keys, len(key))
	x.entries = append(x.entries, indexEntry{id, uint32(len(x.keys)), uint32(len(key))})
	x.keys, x.mixed = append(x.keys, key...), x.mixed || len(key) != 8
	n := len(x.entries)
	// A small table can afford to be sparse, and then seldom needs a second probe.
	if 2*n > len(x.slots) || n > 8 && n < 4096 && 8*n > len(x.slots) {
		x.slots = make([]uint32, 2*len(x.slots))
		for number := range n - 1 {
			x.insertSlot(number)
		}
	}
	x.insertSlot(n - 1)
	return n - 1
}

func (x *keyIndex) insertSlot(number int) {
	e := &x.entries[number]
	hash, mask := e.hash(int(e.length)), uint32(len(x.slots)-1)
	i := hash & mask
	for x.slots[i] != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = hash&^mask | uint32(number+1)
}

func (x *keyIndex) size() int {
	return len(x.entries)*int(unsafe.Sizeof(indexEntry{})+16) + len(x.keys)
}

// reset empties the index. It keeps the memory, unless clearing it would take far longer than filling it did.
func (x *keyIndex) reset() {
	if len(x.slots) == 0 || len(x.slots) > 64*len(x.entries) {
		*x = keyIndex{slots: make([]uint32, leastSlots)}
	}
	clear(x.slots)
	x.entries, x.keys, x.mixed = x.entries[:0], x.keys[:0], false
}
