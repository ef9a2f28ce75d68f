package flow

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/hugepages"
)

// An index numbers keys in the order of their arrival, by open addressing. BenchmarkStations measures it.
type index struct {
	slots   []uint32 // a power of two of them, at most half taken: an entry's number from 1, below some bits of its hash
	entries []entry
	keys    []byte
	mixed   bool // not all keys are of eight bytes
	asked   [256]struct {
		ends
		hashed uint32
	}
}

// An entry keeps the ends of its key, which for most keys are all of it.
type entry struct {
	ends
	at, length uint32 // in keys
}

// ends are a key's first and last bytes. With its length, they tell a short key from any other. A long key has its hash there.
type ends struct{ a, b, c, d uint64 }

// A fixed seed would let an input be made of colliding keys. No result depends on where a key lies.
var (
	seed  = maphash.MakeSeed()
	salts = ends{a: maphash.String(seed, "a"), b: maphash.String(seed, "b"), d: maphash.String(seed, "d")}
)

const (
	leastSlots = 16
	shortKey   = 32 // its ends cover it
)

func (id ends) hash(length int) uint32 {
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

func endsOf(key string) ends {
	switch n := len(key); {
	case n > shortKey:
		return ends{a: maphash.String(seed, key)}
	case n > 16:
		return ends{load64(key, 0), load64(key, 8), load64(key, n-16), load64(key, n-8)}
	case n >= 4:
		return ends{a: firstWord(key), b: lastWord(key)}
	case n > 0:
		return ends{a: uint64(key[0])<<16 | uint64(key[n/2])<<8 | uint64(key[n-1])}
	}
	return ends{}
}

// These cover a key of any length from 4 to 16, so no branch depends on it.

func firstWord(key string) uint64 { return load32(key, 0)<<32 | load32(key, (len(key)+8)>>4<<2) }

func lastWord(key string) uint64 {
	return load32(key, len(key)-4)<<32 | load32(key, len(key)-4-(len(key)+8)>>4<<2)
}

// findAll returns the number of each key, in the memory of numbers. It adds those that are new.
func (x *index) findAll(numbers []int32, keys []string) []int32 {
	numbers = slices.Grow(numbers[:0], len(keys))[:len(keys)]
	if x.size() > cacheSize {
		for start := 0; start < len(keys); start += len(x.asked) {
			x.findInLarge(numbers[start:], keys[start:min(start+len(x.asked), len(keys))])
		}
		return numbers
	}
	for i := 0; i < len(keys); i++ {
		i += x.findAtHome(numbers[i:], keys[i:])
		if i < len(keys) {
			numbers[i] = int32(x.find(keys[i]))
		}
	}
	return numbers
}

// findInLarge takes a pass for each step that misses the cache: to the slot, and then to the entry.
func (x *index) findInLarge(numbers []int32, keys []string) {
	slots, mask, asked := x.slots, uint32(len(x.slots)-1), x.asked[:len(keys)]
	numbers = numbers[:len(keys)]
	for i, key := range keys {
		a := &asked[i]
		if n := len(key); uint(n-4) <= 12 {
			a.a, a.b, a.c, a.d = firstWord(key), lastWord(key), 0, 0
		} else {
			a.ends = endsOf(key)
		}
		a.hashed = a.hash(len(key))
		numbers[i] = int32(a.hashed & mask)
	}
	touchEach(slots, numbers)
	for i := range asked {
		hash := asked[i].hashed
		at := hash & mask
		for slots[at] != 0 && (slots[at]^hash)&^mask != 0 {
			at = (at + 1) & mask
		}
		numbers[i] = max(int32(slots[at]&mask)-1, 0)
	}
	if !x.mixed { // the keys themselves take a fifth of the entries' room
		words := unsafe.Slice((*[8]byte)(x.keys), len(x.entries))
		touchEach(words, numbers)
		for i, key := range keys {
			if len(key) != 8 || binary.LittleEndian.Uint64(words[numbers[i]][:]) != load64(key, 0) {
				numbers[i] = int32(x.findEnds(asked[i].ends, key))
			}
		}
		return
	}
	touchEach(x.entries, numbers)
	for i, key := range keys {
		a, e := &asked[i], &x.entries[numbers[i]]
		if (e.a^a.a)|(e.b^a.b)|(e.c^a.c)|(e.d^a.d)|uint64(e.length^uint32(len(key))) != 0 || len(key) > shortKey {
			numbers[i] = int32(x.findEnds(a.ends, key))
		}
	}
}

// findAtHome goes on for as long as keys are short and in the first slot that it tries, and returns how
// many that is. It makes no call, so that its values stay in registers.
func (x *index) findAtHome(numbers []int32, keys []string) int {
	slots, entries, mask := x.slots, x.entries, uint32(len(x.slots)-1)
	numbers = numbers[:len(keys)]
	for i, key := range keys {
		var id ends
		n := len(key)
		if uint(n-4) <= 12 {
			id.a, id.b = firstWord(key), lastWord(key)
		} else if uint(n-17) < shortKey-16 {
			id = ends{load64(key, 0), load64(key, 8), load64(key, n-16), load64(key, n-8)}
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

func (x *index) find(key string) int { return x.findEnds(endsOf(key), key) }

func (x *index) findEnds(id ends, key string) int {
	hash, mask := id.hash(len(key)), uint32(len(x.slots)-1)
	for i := hash & mask; x.slots[i] != 0; i = (i + 1) & mask {
		if s := x.slots[i]; (s^hash)&^mask == 0 {
			number := int(s&mask) - 1
			if e := &x.entries[number]; e.ends == id && int(e.length) == len(key) && (len(key) <= shortKey || string(x.key(number)) == key) {
				return number
			}
		}
	}
	return x.add(id, key)
}

// These leave the bounds to their caller, since checking them would double the work of finding a key.

func load32(key string, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(key)), at))[:]))
}

func load64(key string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(key)), at))[:])
}

func (x *index) key(number int) []byte {
	e := &x.entries[number]
	return x.keys[e.at:][:e.length]
}

func (x *index) add(id ends, key string) int {
	x.entries, x.keys = hugepages.Grow(x.entries, 1), hugepages.Grow(x.keys, len(key))
	x.entries = append(x.entries, entry{id, uint32(len(x.keys)), uint32(len(key))})
	x.keys, x.mixed = append(x.keys, key...), x.mixed || len(key) != 8
	n := len(x.entries)
	// A small table can afford to be sparse, and then seldom needs a second probe.
	if 2*n > len(x.slots) || n > 8 && n < 4096 && 8*n > len(x.slots) {
		x.slots = make([]uint32, 2*len(x.slots))
		for number := range n - 1 {
			x.place(number)
		}
	}
	x.place(n - 1)
	return n - 1
}

func (x *index) place(number int) {
	e := &x.entries[number]
	hash, mask := e.hash(int(e.length)), uint32(len(x.slots)-1)
	i := hash & mask
	for x.slots[i] != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = hash&^mask | uint32(number+1)
}

func (x *index) size() int {
	return len(x.entries)*int(unsafe.Sizeof(entry{})+16) + len(x.keys)
}

// reset keeps the memory, unless clearing it would take far longer than filling it did.
func (x *index) reset() {
	if len(x.slots) == 0 || len(x.slots) > 64*len(x.entries) {
		*x = index{slots: make([]uint32, leastSlots)}
	}
	clear(x.slots)
	x.entries, x.keys, x.mixed = x.entries[:0], x.keys[:0], false
}
